#pragma once

#include <concepts>
#include <string>
#include <vector>

#include "weft/frontend/tensor.h"
#include "weft/ir/graph/report.h"

namespace weft {

/// Computes the tensors into memory, in one program. For a view, that is its base. Under `jit`,
/// the end of the call does so instead.
void eval(const std::vector<Tensor>& tensors);
void eval(const Tensor& tensor);
template <std::derived_from<Tensor>... Rest>
void eval(const Tensor& first, const Tensor& second, const Rest&... rest) {
  eval(std::vector<Tensor>{first, second, rest...});
}

struct Update {
  Tensor target;
  Tensor next;
};

/// Sets each target to its next value, in one program that may overwrite the old values. The
/// targets' gradients, the loss that they came from, and this thread's pending in-place writes are
/// computed in it too. If it throws, no target has changed.
void eval_updates(const std::vector<Update>& updates);

/// The kernels that computing these tensors takes, and why each one ends where it does.
Explanation explain(const std::vector<Tensor>& tensors);
inline Explanation explain(const Tensor& tensor) { return explain(std::vector{tensor}); }

/// Those kernels as PTX for a GPU architecture such as "sm_90". This needs no GPU.
std::string emit_ptx(const std::vector<Tensor>& tensors, const std::string& architecture);

CompileStats compile_stats();

}  // namespace weft
