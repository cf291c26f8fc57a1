#include <algorithm>

#include "weft/frontend/onnx/ops/common.h"

namespace weft::onnx {
namespace {

/// Keeps the axes, of which there is at least one.
using Formula = Tensor (*)(const Tensor& x, const IntList& axes);

auto reduction(Formula formula) {
  return [formula](const Call& call) {
    const Tensor& x = call[0];
    IntList axes = axes_of(x, call.integers("axes", 1));
    if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = axis_range(x.dim());
    // Over no axis, the steps before and after the reduction still apply.
    if (axes.empty()) return formula(widened(x).unsqueeze(0), {0}).squeeze(0).type_as(x);
    const Tensor result = formula(widened(x), axes).type_as(x);
    return call.flag("keepdims", true) ? result : result.squeeze(axes);
  };
}

Tensor total(const Tensor& x, const IntList& axes) { return x.sum(axes, true); }

Tensor average(const Tensor& x, const IntList& axes) {
  return (x.is_floating_point() ? x : x.to(kFloat64)).mean(axes, true);
}

/// Of no elements, it is the far end of the dtype's range.
template <bool IsMax>
Tensor extreme(const Tensor& x, const IntList& axes) {
  if (element_count(x.sym_sizes()) != 0) {
    return Tensor(detail::reduce(x.value(), IsMax ? Reducer::kMax : Reducer::kMin, axes))
        .reshape_as(total(x, axes));
  }
  const auto [lowest, highest] = range_of(x.dtype());
  return constant(IsMax ? lowest : highest, x.dtype()).expand_as(total(x, axes));
}

auto position_of(Tensor (*first)(const Tensor&, std::optional<int64_t>, bool)) {
  return [first](const Call& call) {
    const Tensor& x = call[0];
    const int64_t axis = call.axis(0);
    const bool keeps = call.flag("keepdims", true);
    if (!call.flag("select_last_index")) return first(x, axis, keeps);
    return size_scalar(x.sym_size(axis) - 1).sub(first(x.flip(axis), axis, keeps));
  };
}

auto running(Tensor (*scan)(const Tensor&, int64_t, std::optional<DType>), int identity) {
  return [=](const Call& call) {
    const int64_t axis = axis_of(call[0], known_integer(call[1]));
    const auto in_order = [&](const Tensor& x) { return call.flag("reverse") ? x.flip(axis) : x; };
    Tensor terms = in_order(call[0]);
    if (call.flag("exclusive")) terms = padded(terms, axis, 1, -1, identity);
    return in_order(scan(terms, axis, terms.dtype()));
  };
}

}  // namespace

Operators reduction_operators() {
  return {
      {"ArgMax", position_of(argmax)},
      {"ArgMin", position_of(argmin)},
      {"CumProd", running(cumprod, 1)},
      {"CumSum", running(cumsum, 0)},
      {"ReduceL1", reduction([](auto& x, auto& axes) { return total(x.abs(), axes); })},
      {"ReduceL2", reduction([](auto& x, auto& axes) { return total(x.square(), axes).sqrt(); })},
      {"ReduceLogSum", reduction([](auto& x, auto& axes) { return total(x, axes).log(); })},
      {"ReduceLogSumExp", reduction([](auto& x, auto& axes) { return x.logsumexp(axes, true); })},
      {"ReduceMax", reduction(extreme<true>)},
      {"ReduceMean", reduction(average)},
      {"ReduceMin", reduction(extreme<false>)},
      {"ReduceProd", reduction([](auto& x, auto& axes) { return x.prod(axes, true); })},
      {"ReduceSum", reduction(total)},
      {"ReduceSumSquare", reduction([](auto& x, auto& axes) { return total(x.square(), axes); })},
  };
}

}  // namespace weft::onnx
