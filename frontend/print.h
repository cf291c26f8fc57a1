#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weft {

/// The arguments of `torch.set_printoptions`, with the defaults in parentheses.
struct PrintOptions {
  std::optional<int64_t> precision{};    ///< Digits after the point (4).
  std::optional<int64_t> threshold{};    ///< A tensor with more elements is summarised (1000).
  std::optional<int64_t> edgeitems{};    ///< What a summary shows at each end of a dimension (3).
  std::optional<int64_t> linewidth{};    ///< Where rows wrap (80).
  std::optional<std::string> profile{};  ///< "default", "short" or "full": a base for those four.
  std::optional<bool> sci_mode{};        ///< Unless it is given, the values decide.
};

/// Sets how `<<` prints tensors, on every thread. A number that is not given stays as it was.
void set_printoptions(const PrintOptions& options);
PrintOptions get_printoptions();

}  // namespace weft
