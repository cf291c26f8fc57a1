#pragma once

#include <string>
#include <vector>

#include "weft/ir/graph/shape.h"
#include "weft/runtime/core/schedule.h"
#include "weft/runtime/dtype.h"

namespace weft::codegen::aot {

struct PortDescription {
  std::string name;
  Shape shape;
  DType dtype;
};

/// `text` as a C identifier: each other character becomes an underscore.
std::string identifier(const std::string& text);

/// The C header of the model whose entry is `<name>_model`.
std::string write_header(const std::string& name, const std::vector<PortDescription>& inputs,
                         const std::vector<PortDescription>& outputs,
                         const core::Schedule& schedule, bool needs_openblas);

}  // namespace weft::codegen::aot
