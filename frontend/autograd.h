#pragma once

#include <optional>
#include <vector>

#include "weft/frontend/tensor.h"

namespace weft {

/// Whether ops on this thread record what their gradients need.
bool is_grad_enabled();

/// Sets the grad mode of this thread for a scope.
class AutoGradMode {
 public:
  explicit AutoGradMode(bool enabled);
  ~AutoGradMode();
  AutoGradMode(const AutoGradMode&) = delete;
  AutoGradMode& operator=(const AutoGradMode&) = delete;

 private:
  bool previous_;
};

struct NoGradGuard : AutoGradMode {
  NoGradGuard() : AutoGradMode(false) {}
};

/// Weft has no cheaper mode than that.
struct InferenceMode : AutoGradMode {
  explicit InferenceMode(bool enabled = true) : AutoGradMode(!enabled) {}
};

struct GradMode {
  static bool is_enabled() { return is_grad_enabled(); }
  static void set_enabled(bool enabled);
};

namespace autograd {

using Variable = Tensor;
using variable_list = std::vector<Tensor>;  // NOLINT(readability-identifier-naming)
using tensor_list = variable_list;          // NOLINT(readability-identifier-naming)

/// Adds to the `grad()` of the leaves behind `outputs`, or of `inputs` alone if there are any.
void backward(const variable_list& outputs, const variable_list& grad_outputs = {},
              std::optional<bool> retain_graph = {}, bool create_graph = false,
              const variable_list& inputs = {});

/// The gradients of `inputs`, with no `grad()` changed. With `create_graph`, they can be
/// differentiated in turn. With `allow_unused`, an input that no output depends on gets an
/// undefined one.
variable_list grad(const variable_list& outputs, const variable_list& inputs,
                   const variable_list& grad_outputs = {}, std::optional<bool> retain_graph = {},
                   bool create_graph = false, bool allow_unused = false);

}  // namespace autograd

using autograd::grad;

}  // namespace weft
