#pragma once

#include <cstdint>
#include <vector>

#include "weft/frontend/value.h"
#include "weft/ir/graph/size_condition.h"

namespace weft::detail {

/// For as long as it lives, this thread is recording a function of placeholders: the model given to
/// `compile`, or the body of a loop.
class Trace {
 public:
  enum class Kind : uint8_t { kModel, kLoop };

  explicit Trace(Kind kind);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// Null outside any trace.
  static Trace* current();
  /// Different for each trace, and zero outside any.
  static uint64_t current_id() { return current() != nullptr ? current()->id_ : 0; }

  /// Throws if no sizes meet the condition. If only some do, the compiled model gets to check it.
  static void require(graph::SizeCondition condition);

  /// The bit of `graph::Node::scopes` that the placeholders set.
  int64_t scope() const { return scope_; }
  Value add_placeholder(DType dtype, const Shape& shape);

  /// The placeholders, then the nodes that give symbols their values.
  std::vector<graph::NodeRef> roots;
  /// Of a model. Those from its loops and branches count too: memory is planned for all of them.
  std::vector<graph::SizeCondition> conditions;

 private:
  Trace* outer_;
  uint64_t id_;
  int64_t scope_;
};

/// A 0-d int64 of at most `bound`, as a size. Lazy code evaluates it; under `compile` it becomes a
/// symbol that the program sets as it runs.
SymInt read_size(const Value& count, const SymInt& bound);

}  // namespace weft::detail
