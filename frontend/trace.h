#pragma once

#include <cstdint>
#include <vector>

#include "weft/frontend/value.h"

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

  /// The bit of `graph::Node::scopes` that the placeholders set.
  int64_t scope() const { return scope_; }
  Value add_placeholder(DType dtype, const Shape& shape);

  /// The placeholders, then the nodes that give symbols their values.
  std::vector<graph::NodeRef> roots;

 private:
  Trace* outer_;
  uint64_t id_;
  int64_t scope_;
};

/// A 0-d int64 of at most `bound`, as a size. Lazy code evaluates it; under `compile` it becomes a
/// symbol that the program sets as it runs.
SymInt read_size(const Value& count, const SymInt& bound);

}  // namespace weft::detail
