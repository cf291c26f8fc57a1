#pragma once

#include "weft/codegen/aot/data.h"
#include "weft/codegen/compiler.h"
#include "weft/codegen/platform.h"

namespace weft::codegen::aot {

struct PortDescription {
  std::string name;
  Shape shape;
  DType dtype;
};

struct CompiledEntry {
  std::string name;
  std::vector<PortDescription> inputs, outputs;
  /// As in `core::Bindings`.
  std::vector<int64_t> read, written, weights;
  /// One for each platform.
  std::deque<Plan> plans;
};

/// All that goes into an artifact.
struct Contents {
  /// The best first. The passes run for that one, so that all share its weights.
  std::vector<Platform> platforms;
  std::deque<CompiledEntry> entries;
  std::vector<std::string> dimensions;
  /// The offset and the size of each.
  std::vector<int64_t> states;
  Data data;
};

}  // namespace weft::codegen::aot
