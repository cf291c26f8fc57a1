#pragma once

#include <functional>
#include <vector>

#include "weft/frontend/tensor.h"

namespace weft {

/// Runs `body` on the carried tensors while `condition` gives true, inside one program. Both are
/// called only to build the graph. Shapes and dtypes must not change, and there is no gradient.
std::vector<Tensor> while_loop(
    const std::function<Tensor(const std::vector<Tensor>&)>& condition,
    const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& body,
    const std::vector<Tensor>& carried);

}  // namespace weft
