#pragma once

#include "weft/frontend/trace.h"
#include "weft/ir/graph/sym_algebra.h"
#include "weft/runtime/check.h"

/// Checks of sizes that may be named. They throw at once where that is decided, and otherwise make
/// each call of the compiled model check.
namespace weft::detail {

inline SymInt distance(const SymInt& a, const SymInt& b) { return sym::max(a - b, b - a); }

template <class... Parts>
void check_at_most(const SymInt& size, const SymInt& limit, const Parts&... complaint) {
  const SymInt slack = limit - size;
  if (slack.is_constant() && slack.constant() >= 0) return;
  Trace::require({slack, concat(complaint...)});
}

template <class... Parts>
void check_differs(const SymInt& size, const SymInt& other, const Parts&... complaint) {
  if (size.is_constant() && other.is_constant()) return WEFT_CHECK(size != other, complaint...);
  check_at_most(1, distance(size, other), complaint...);
}

}  // namespace weft::detail
