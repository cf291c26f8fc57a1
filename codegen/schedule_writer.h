#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/ir/graph/shape.h"
#include "weft/ir/graph/size_condition.h"
#include "weft/ir/graph/sym_algebra.h"
#include "weft/runtime/core/schedule.h"

namespace weft::codegen {

/// Builds the block of memory that `core::Schedule` describes.
class ScheduleWriter {
 public:
  /// The first `input_symbols` of `symbols` are set by the caller.
  ScheduleWriter(const std::vector<std::string>& symbols, size_t input_symbols);

  /// Adds the rules that compute `value`.
  core::Size size(const SymInt& value);
  core::Range sizes(const Shape& shape);
  core::Range arguments(const std::vector<core::Argument>& list);
  core::Range texts(const std::vector<std::string>& list);
  /// Unless it is about a size that the program turned out not to need.
  void add_condition(const graph::SizeCondition& condition);

  std::vector<core::Step> steps;
  std::vector<core::Port> inputs, outputs;

  std::vector<int64_t> finish(const SymInt& arena_bytes, const SymInt& workspace_bytes,
                              const SymInt& scratch_bytes) &&;

 private:
  core::Size rule(core::SizeRule::Op op, core::Size lhs, core::Size rhs);
  core::Size compute(const SymInt& value);

  int64_t input_symbols_;
  std::map<SymInt, core::Size, sym::Less> known_;
  std::vector<int64_t> symbols_, texts_;
  std::vector<core::SizeRule> rules_;
  std::vector<core::Condition> conditions_;
  std::vector<core::Argument> arguments_;
  std::vector<core::Size> sizes_;
  std::vector<char> characters_;
};

}  // namespace weft::codegen
