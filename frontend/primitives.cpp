#include "weft/frontend/primitives.h"

#include <bit>
#include <cstring>

#include "weft/frontend/checks.h"
#include "weft/frontend/evaluator.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/recording.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/trace.h"
#include "weft/ir/graph/recycler.h"
#include "weft/ir/graph/sym_algebra.h"
#include "weft/runtime/check.h"
#include "weft/runtime/core/sort.h"
#include "weft/runtime/routines.h"

namespace weft::detail {
namespace {

using graph::Op;

Value zeros(const Shape& shape, DType dtype) { return filled(shape, literal(0), dtype); }

Shape with_size(Shape shape, int64_t axis, const SymInt& size) {
  shape[axis] = size;
  return shape;
}

/// Records a derivative that is itself a primitive.
template <class Function>
void record_linear(Value& result, const Value& input, Function pullback) {
  record(result, input, [pullback = std::move(pullback)](const Tensor& grad) {
    return Tensor(pullback(grad.value()));
  });
}

/// The same, if it holds nothing but shapes.
template <class Function>
void record_structural(Value& result, const Value& input, Function pullback) {
  record_stateless(result, input, [pullback = std::move(pullback)](const Tensor& grad) {
    return Tensor(pullback(grad.value()));
  });
}

Value fold(const Value& x, const Window& window, const Shape& shape) {
  Value result =
      make(Op::kFold, x.dtype(), shape, {x.node}, {window.axis, window.step, window.dilation});
  record_linear(result, x, [window](const Value& grad) { return windows(grad, window); });
  return result;
}

Value transposed(const Value& x) {
  IntList axes = axis_range(x.rank());
  std::swap(axes[x.rank() - 1], axes[x.rank() - 2]);
  return permute(x, axes);
}

std::string_view name_of(const graph::Node& node) {
  switch (node.op) {
    case Op::kApply:
      return info(static_cast<ScalarOp>(node.attribute(0))).name;
    case Op::kMatmul:
      return "matmul";
    case Op::kConv:
      return "convolution";
    case Op::kGather:
    case Op::kScatter:
      return "indexing";
    case Op::kUpdateSlice:
      return "joining or writing";
    default:
      return "an op";
  }
}

/// A node lives where its inputs do. As in PyTorch, a 0-d tensor on the host goes with any other.
void place(graph::Node& node) {
  const graph::Node* on_gpu = nullptr;
  for (const graph::NodeRef& input : node.inputs) {
    if (input->device == kCUDA) on_gpu = input.get();
    if (input->device) node.device = on_gpu != nullptr ? kCUDA : kCPU;
  }
  if (on_gpu == nullptr) return;
  for (const graph::NodeRef& input : node.inputs) {
    if (input->device != kCPU) continue;
    if (input->rank() > 0) refuse_devices(name_of(node), on_gpu->shape, input->shape);
    if (input->scopes == 0) evaluate(input);
  }
}

}  // namespace

Value make(Op op, DType dtype, const Shape& shape, graph::Inputs&& inputs,
           const Shape& attributes) {
  Value value{graph::make_recycled<graph::Node>(op, dtype, shape, std::move(inputs), attributes)};
  place(*value.node);
  if ((value.node->scopes & Recording::kScope) != 0) Recording::adopt(value.node);
  limit_pending_work(value.node);
  return value;
}

Value data(DType dtype, const Shape& shape, BufferRef buffer) {
  Value value = make(Op::kData, dtype, shape);
  value.node->device = buffer->device();
  value.node->buffer = std::move(buffer);
  return value;
}

Value scalar(Scalar number, DType dtype) {
  if (dtype != compute_dtype(dtype)) return cast(scalar(number, kFloat32), dtype);
  if (number.source() >= 0) return Recording::read(number, dtype);
  return with_type_of(dtype, [&]<class T>(T) {
    const T converted = number.to<T>();
    if (number.is_literal()) {
      const Scalar exact = converted;
      return make(Op::kLiteral, dtype, {}, {},
                  {is_floating(dtype) ? std::bit_cast<int64_t>(exact.real()) : exact.integer()});
    }
    Value value = make(Op::kScalar, dtype, {});
    std::memcpy(&value.node->scalar_bits, &converted, sizeof(T));
    return value;
  });
}

Value filled(const Shape& shape, Scalar number, DType dtype) {
  return expand(scalar(number, dtype), shape);
}

Value size_value(const SymInt& size) { return make(Op::kSize, kInt64, {}, {}, {size}); }

Value iota(const Shape& shape, int64_t axis) { return make(Op::kIota, kInt64, shape, {}, {axis}); }

Value cast(const Value& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  Value result =
      make(Op::kApply, dtype, x.shape(), {x.node}, {static_cast<int64_t>(ScalarOp::kCast)});
  record_structural(result, x, [from = x.dtype()](const Value& grad) { return cast(grad, from); });
  return result;
}

Value transfer(const Value& x, DeviceType device) {
  const std::optional<DeviceType> from = x.node->device;
  if (from == device) return x;
  Value result;
  // A GPU's program takes inputs from the host, so under a trace the way there can wait.
  if (!from || (device == kCUDA && x.node->scopes != 0)) {
    result = make(Op::kReshape, x.dtype(), x.shape(), {x.node});
    result.node->device = device;
  } else {
    evaluate(x.node);
    result = data(x.dtype(), x.shape(), buffer_on(device, *x.node));
  }
  record_structural(result, x,
                    [from](const Value& grad) { return from ? transfer(grad, *from) : grad; });
  return result;
}

Value require(const Value& x, const Value& ok, std::string_view message) {
  Value result = make(Op::kRequire, x.dtype(), x.shape(), {x.node, ok.node}, message);
  // A check stays in its loop, which may run no time at all.
  if (const Trace* trace = Trace::current(); trace != nullptr && trace->scope() > 0)
    result.node->scopes |= uint64_t{1} << trace->scope();
  return result;
}

Value reshape(const Value& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  Value result = make(Op::kReshape, x.dtype(), shape, {x.node});
  record_structural(result, x,
                    [from = x.shape()](const Value& grad) { return reshape(grad, from); });
  return result;
}

Value expand(const Value& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  Value result = make(Op::kExpand, x.dtype(), shape, {x.node});
  record_structural(result, x,
                    [from = x.shape()](const Value& grad) { return sum_to(grad, from); });
  return result;
}

Value permute(const Value& x, const IntList& axes) {
  if (std::ranges::is_sorted(axes)) return x;
  Shape shape;
  IntList inverse = axes;
  for (const int64_t axis : axes) {
    inverse[axis] = shape.ssize();
    shape.push_back(x.shape()[axis]);
  }
  Value result = make(Op::kPermute, x.dtype(), shape, {x.node}, axes);
  record_structural(result, x, [inverse](const Value& grad) { return permute(grad, inverse); });
  return result;
}

Value flip(const Value& x, const IntList& axes) {
  Value result = make(Op::kFlip, x.dtype(), x.shape(), {x.node}, axes);
  record_structural(result, x, [axes](const Value& grad) { return flip(grad, axes); });
  return result;
}

Value slice(const Value& x, const Slice& where) {
  if (where.length == x.shape()[where.axis]) return x;
  Value result = make(Op::kSlice, x.dtype(), with_size(x.shape(), where.axis, where.length),
                      {x.node, where.start.node}, {where.axis, where.step});
  record_structural(result, x, [where, from = x.shape()](const Value& grad) {
    return update_slice(zeros(from, grad.dtype()), grad, where);
  });
  return result;
}

Value update_slice(const Value& base, const Value& x, const Slice& where) {
  Value result = where.length == base.shape()[where.axis]
                     ? Value{x.node}
                     : make(Op::kUpdateSlice, base.dtype(), base.shape(),
                            {x.node, where.start.node, base.node}, {where.axis, where.step});
  record_structural(result, x, [where](const Value& grad) { return slice(grad, where); });
  record_linear(result, base, [where, part = x.shape()](const Value& grad) {
    return update_slice(grad, zeros(part, grad.dtype()), where);
  });
  return result;
}

Value pad(const Value& x, int64_t axis, const SymInt& offset, const SymInt& size, Scalar fill) {
  if (offset == 0 && size == x.shape()[axis]) return x;
  const Shape shape = with_size(x.shape(), axis, size);
  Value result =
      make(Op::kPad, x.dtype(), shape,
           {x.node, size_value(offset).node, filled(shape, fill, x.dtype()).node}, {axis, 1});
  record_linear(result, x, [=, from = x.shape()[axis]](const Value& grad) {
    return pad(grad, axis, -offset, from, literal(0));
  });
  return result;
}

Value windows(const Value& x, const Window& window) {
  const SymInt last_start = x.shape()[window.axis] - ((window.size - 1) * window.dilation) - 1;
  Shape shape = with_size(x.shape(), window.axis, last_start / window.step + 1);
  shape.push_back(window.size);
  Value result =
      make(Op::kWindow, x.dtype(), shape, {x.node}, {window.axis, window.step, window.dilation});
  record_linear(result, x, [window, from = x.shape()](const Value& grad) {
    return cast(fold(cast(grad, compute_dtype(grad.dtype())), window, from), grad.dtype());
  });
  return result;
}

Value gather(const Value& x, int64_t axis, const Value& index) {
  if (x.shape()[axis] == 1) {
    // An index with one possible value would be simplified away, and its range check with it.
    return gather(pad(x, axis, 0, 2, literal(0)), axis, index);
  }
  Value result = make(Op::kGather, x.dtype(), index.shape(), {x.node, index.node}, {axis});
  record_linear(result, x, [=, from = x.shape()](const Value& grad) {
    return scatter(zeros(from, grad.dtype()), axis, index, grad, Reducer::kSum);
  });
  return result;
}

Value scatter(const Value& base, int64_t axis, const Value& index, const Value& update,
              Reducer reducer) {
  if (const DType wide = compute_dtype(base.dtype());
      wide != base.dtype() && reducer != Reducer::kLast) {
    return cast(scatter(cast(base, wide), axis, index, cast(update, wide), reducer), base.dtype());
  }
  Value result = make(Op::kScatter, base.dtype(), base.shape(),
                      {base.node, index.node, update.node}, {static_cast<int64_t>(reducer), axis});
  if (reducer != Reducer::kSum && reducer != Reducer::kLast) return result;
  record_linear(result, base, [=](const Value& grad) {
    if (reducer == Reducer::kSum) return grad;
    return scatter(grad, axis, index, zeros(index.shape(), grad.dtype()), reducer);
  });
  record_linear(result, update, [=](const Value& grad) { return gather(grad, axis, index); });
  return result;
}

Value reduce(const Value& x, Reducer reducer, const IntList& axes) {
  const bool gives_index = info(reducer).gives_index;
  if (const DType wide = compute_dtype(x.dtype()); wide != x.dtype()) {
    return cast(reduce(cast(x, wide), reducer, axes), gives_index ? kInt64 : x.dtype());
  }
  Shape kept = x.shape();
  Shape dropped = x.shape();
  for (int64_t erased = 0; const int64_t axis : axes) {
    kept[axis] = 1;
    dropped.erase(dropped.begin() + axis - erased++);
  }
  Shape attributes = axes;
  attributes.insert(attributes.begin(), static_cast<int64_t>(reducer));
  Value result = make(Op::kReduce, gives_index ? kInt64 : x.dtype(), dropped, {x.node}, attributes);

  if (reducer == Reducer::kSum) {
    record_structural(result, x, [kept, from = x.shape()](const Value& grad) {
      return expand(reshape(grad, kept), from);
    });
  } else if (reducer == Reducer::kProduct) {
    const auto product_of_others = [=](const Tensor& grad, const Tensor& product) -> Tensor {
      const Tensor is_zero = Tensor(x) == literal(0);
      const Tensor factors = where(is_zero, literal(1), Tensor(x));
      const Tensor lone_zero = Tensor(sum_to(is_zero.to(kInt64).value(), kept)) == literal(1);
      const Tensor others(reshape(reduce(factors.value(), reducer, axes), kept));
      return grad.reshape(kept) *
             where(is_zero, where(lone_zero, others, literal(0)), product.reshape(kept) / factors);
    };
    record(result, x, product_of_others, /*keep_result=*/true);
  } else {
    const auto share_among_ties = [=](const Tensor& grad, const Tensor& extreme) -> Tensor {
      const Tensor input(x);
      Tensor ties = input == extreme.reshape(kept);
      // In PyTorch, NaNs share the gradient of `max()`, but make that of `amax(dims)` NaN.
      if (extreme.dim() == 0) ties = ties | isnan(input);
      ties = ties.to(x.dtype());
      return ties * (grad.reshape(kept) / Tensor(sum_to(ties.value(), kept)));
    };
    record(result, x, share_among_ties, /*keep_result=*/true);
  }
  return result;
}

Value sum_to(const Value& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const int64_t added = x.rank() - shape.ssize();
  IntList axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis < added || shape[axis - added] != x.shape()[axis]) axes.push_back(axis);
  }
  return reshape(reduce(x, Reducer::kSum, axes), shape);
}

Value cumulative(const Value& x, Reducer reducer, int64_t axis) {
  if (const DType wide = compute_dtype(x.dtype()); wide != x.dtype())
    return cast(cumulative(cast(x, wide), reducer, axis), x.dtype());
  Value result =
      make(Op::kScan, x.dtype(), x.shape(), {x.node}, {static_cast<int64_t>(reducer), axis});
  const auto sum_from_end = [axis](const Tensor& terms) {
    return Tensor(flip(cumulative(flip(terms.value(), {axis}), Reducer::kSum, axis), {axis}));
  };
  if (reducer == Reducer::kSum) record(result, x, sum_from_end);
  if (reducer != Reducer::kProduct) return result;

  // Dividing a factor out fails for a zero. Only the first one matters, so that is made a one.
  const auto pullback = [=](const Tensor& grad, const Tensor& products) -> Tensor {
    const Tensor is_zero = Tensor(x) == literal(0);
    const Tensor zeros_so_far(cumulative(is_zero.to(kInt32).value(), Reducer::kSum, axis));
    const Tensor is_first_zero = is_zero & (zeros_so_far == literal(1));
    const Tensor without(
        cumulative(where(is_first_zero, literal(1), Tensor(x)).value(), reducer, axis));
    return where(is_first_zero, sum_from_end(grad * without),
                 sum_from_end(grad * products) / where(is_zero, literal(1), Tensor(x)));
  };
  record(result, x, pullback, /*keep_result=*/true);
  return result;
}

Value call(const Call& call, DType dtype, const Shape& shape, std::span<const Value> inputs) {
  const std::optional<int64_t> routine = find_by_name<int64_t>(routines(), call.routine);
  if (!routine) fail("there is no routine named ", call.routine);
  graph::Inputs nodes;
  for (const Value& input : inputs) nodes.push_back(input.node);
  return make(Op::kCall, dtype, shape, std::move(nodes),
              followed_by({*routine, call.useful_workers, call.workspace_bytes}, call.integers));
}

Value sort_order(const Value& x, int64_t axis, bool descending, const SymInt& count) {
  constexpr int64_t kKeysPerWorker = 1024;
  constexpr int64_t kMostWorkers = 64;
  constexpr int64_t kKeysPerShare = 4096;
  constexpr int64_t kMostShares = 4;
  IntList swapped = axis_range(x.rank());
  std::swap(swapped[axis], swapped.back());
  const DType dtype = size_of(x.dtype()) >= 4  ? x.dtype()
                      : is_floating(x.dtype()) ? kFloat32
                                               : kInt32;
  const Value keys = permute(cast(Value{x.node}, dtype), swapped);

  const SymInt rows = element_count(keys.shape().first(x.rank() - 1));
  const SymInt& length = keys.shape().back();
  const SymInt run = sym::min(length, count * 2 + 16);
  // Workers that share a row each read all of it, and need room for all of it.
  const SymInt sharing = sym::min(count / kKeysPerShare, kMostShares);
  const SymInt workers =
      sym::min(sym::min(sym::max(rows, sharing), rows * length / kKeysPerWorker + 1), kMostWorkers);
  const Call routine{"weft_sort_order",
                     workers,
                     workers * (run * 2 * core::kSortItemBytes + core::kSortCounterBytes),
                     {rows, length, count, run, size_of(dtype), is_floating(dtype), descending}};
  return permute(call(routine, kInt64, with_size(keys.shape(), x.rank() - 1, count), {&keys, 1}),
                 swapped);
}

Value matmul(const Value& a, const Value& b) {
  if (const DType wide = compute_dtype(a.dtype()); wide != a.dtype())
    return cast(matmul(cast(a, wide), cast(b, wide)), a.dtype());
  Value result = make(Op::kMatmul, a.dtype(), with_size(a.shape(), a.rank() - 1, b.shape().back()),
                      {a.node, b.node}, {is_being_trained(b) ? 1 : 0});
  record_linear(result, a, [b](const Value& grad) { return matmul(grad, transposed(b)); });
  record_linear(result, b, [a](const Value& grad) { return matmul(transposed(a), grad); });
  return result;
}

}  // namespace weft::detail
