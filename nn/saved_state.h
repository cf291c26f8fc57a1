#pragma once

#include <string>
#include <utility>

#include "weft/frontend/files/files.h"
#include "weft/runtime/check.h"

namespace weft::detail {

/// Hands out the entries of a `state_dict`, each checked. Loaders read all of them before they
/// change anything.
class SavedState {
 public:
  SavedState(std::string owner, TensorMap entries)
      : owner_(std::move(owner)), entries_(std::move(entries)) {}

  bool has(const std::string& name) const { return entries_.contains(name); }

  Tensor take(const std::string& name, const Shape& shape) {
    const auto entry = entries_.extract(name);
    if (entry.empty()) refuse("'", name, "' is missing");
    if (entry.mapped().sym_sizes() != shape)
      refuse("'", name, "' has shape ", entry.mapped().sym_sizes(), " instead of ", shape);
    return entry.mapped();
  }

  int64_t take_count(const std::string& name) {
    const auto count = take(name, {}).item<int64_t>();
    if (count < 0) refuse("'", name, "' is negative");
    return count;
  }

  void check_all_taken() const {
    if (!entries_.empty()) refuse("'", entries_.begin()->first, "' is unexpected");
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    fail(owner_, ": cannot load this state: ", cause...);
  }

 private:
  std::string owner_;
  TensorMap entries_;
};

}  // namespace weft::detail
