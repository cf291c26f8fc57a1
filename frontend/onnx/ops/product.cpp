// Matrix products and convolutions.

#include <map>
#include <ranges>

#include "weft/frontend/onnx/ops/common.h"
#include "weft/frontend/onnx/ops/window.h"
#include "weft/frontend/ops/activations.h"
#include "weft/frontend/ops/spatial.h"

namespace weft::onnx {
namespace {

Tensor gemm(const Call& call) {
  const auto operand = [&](int position, const char* transposes) {
    const Tensor matrix = widened(position == 0 ? call[0] : call.of_rank(1, 2));
    return call.flag(transposes) && matrix.dim() > 1 ? matrix.mT() : matrix;
  };
  const auto scaled = [&](const Tensor& term, const char* factor) {
    return call.real(factor, 1) == 1 ? term : term.mul(literal(call.real(factor)));
  };
  Tensor result = scaled(product(operand(0, "transA"), operand(1, "transB")), "alpha");
  if (call.has(2) && call.real("beta", 1) != 0) {
    const Tensors both = broadcastable({result, scaled(widened(call[2]), "beta")});
    result = both[0] + both[1];
  }
  return result.type_as(call[0]);
}

Tensor contraction(const Call& call) {
  auto equation = call.get<std::string>("equation");
  std::erase(equation, ' ');
  Tensors operands = as_tensors(call.inputs);
  // Axes that share a letter may have named their sizes differently.
  std::map<char, SymInt> sizes;
  const std::string terms = equation.substr(0, equation.find("->"));
  for (auto&& [x, term] : std::views::zip(operands, std::views::split(terms, ','))) {
    const std::string_view letters(term);
    const size_t dots = letters.find('.');
    for (size_t i = 0; i < letters.size(); ++i) {
      const auto axis = static_cast<int64_t>(i < dots ? i : x.dim() + i - letters.size());
      if (letters[i] == '.' || axis < 0 || axis >= x.dim() || x.sym_size(axis) == 1) continue;
      x = with_equal_size(x, axis, sizes.try_emplace(letters[i], x.sym_size(axis)).first->second);
    }
  }
  return einsum(equation, operands).type_as(call[0]);
}

/// Computes the whole result, and then crops it.
Tensor transposed_convolution(const Call& call) {
  const Tensor& x = call.of_rank(0, 3, kMaxRank);
  const Tensor& filter = call.of_rank(1, x.dim());
  const int64_t rank = x.dim() - 2;
  Sweeps sweeps = sweeps_of(call, filter.sym_sizes().slice(2));
  Tensor result =
      detail::conv_transpose(rank, x, filter, {},
                             {each_of(sweeps, &Sweep::stride), 0, each_of(sweeps, &Sweep::dilation),
                              call.count("group", 1)},
                             0);

  const IntList extra = per_axis(call, "output_padding", rank, 0);
  const IntList wanted = per_axis(call, "output_shape", rank, 0);
  for (const auto& [i, sweep] : std::views::enumerate(sweeps)) {
    if (call.has("output_shape") || auto_pad(call).starts_with("SAME")) {
      const SymInt size = call.has("output_shape") ? wanted[i] : x.sym_size(2 + i) * sweep.stride;
      const SymInt excess = result.sym_size(2 + i) + extra[i] - size;
      sweep.share_padding(sym::max(excess, 0), auto_pad(call) == "SAME_UPPER");
      sweep.high += sym::min(excess, 0);
    }
    result = padded(result, 2 + i, -sweep.low, extra[i] - sweep.high);
  }
  return call.has(2) ? result.add(along_axis(call[2], 1, x.dim())) : result;
}

/// One filter for each channel, over what earlier calls left and then the input.
Tensors causal_convolution(const Call& call) {
  const Tensor& x = call.of_rank(0, 3);
  const Tensor& filter = call.of_rank(1, 3);
  const int64_t dilation = call.count("dilation", 1);
  const int64_t history = (filter.size(2) - 1) * dilation;
  const Tensor all = call.has(3) ? joined({with_equal_size(call.of_rank(3, 3), 2, history), x}, 2)
                                 : padded(x, 2, history, 0);
  const Tensor result = conv1d(all, filter, call.optional(2), 1, 0, dilation, filter.size(0));
  const bool is_plain = call.choice("activation", {"none", "silu", "swish"}) == "none";
  return {is_plain ? result : silu(result), sliced(all, 2, x.sym_size(2), history)};
}

}  // namespace

Operators product_operators() {
  return {
      {"CausalConvWithState", causal_convolution},
      {"Conv", [](const Call& call) { return convolve(call, call[0], call[1], call.optional(2)); }},
      {"ConvTranspose", transposed_convolution},
      {"Det", [](const Call& call) { return linalg_det(widened(call[0])).type_as(call[0]); }},
      {"Einsum", contraction},
      {"Gemm", gemm},
      {"MatMul", [](const Call& call) { return product(call[0], call[1]); }},
  };
}

}  // namespace weft::onnx
