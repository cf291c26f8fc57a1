#include <cmath>
#include <cstring>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/ops/strided.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tensor_state.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

Tensor constant(const char* op, const Shape& shape, Scalar value, DType dtype,
                const TensorOptions& options) {
  detail::check_sizes(op, shape);
  detail::check_fits(op, value, options.dtype_or(dtype));
  return options.apply_to(detail::filled(shape, value, options.dtype_or(dtype)), op);
}

/// The number of steps, whole or not, from `start` to `end`.
double steps_between(const char* op, Scalar start, Scalar end, Scalar step) {
  const double steps = (end.real() - start.real()) / step.real();
  WEFT_CHECK(steps >= 0 && steps < 0x1p62, op, ": cannot go from ", start.real(), " to ",
             end.real(), " in steps of ", step.real());
  return steps;
}

Tensor progression(Scalar start, Scalar step, double count, const TensorOptions& options) {
  const Tensor values = arange(std::llround(count), detail::unplaced(kFloat64)) * step + start;
  return options.apply_to(values.to(options.dtype()).value());
}

/// A computed tensor whose element `i`, in row-major order, is `element(i)`.
template <class Function>
Tensor tabulate(const Shape& shape, DType dtype, const TensorOptions& options, Function element) {
  const int64_t count = element_count(shape).constant();
  auto buffer = std::make_shared<Buffer>(count * size_of(dtype));
  with_element_type_of(dtype, [&]<class T>(T) {
    auto* elements = reinterpret_cast<T*>(buffer->data());
    for (int64_t i = 0; i < count; ++i) elements[i] = element(i).template to<T>();
  });
  return options.apply_to(detail::data(dtype, shape, std::move(buffer)), "tensor");
}

Tensor from_scalars(std::span<const Scalar> values, const Shape& shape,
                    const TensorOptions& options) {
  DType widest = values.empty() ? get_default_dtype() : kBool;
  for (const Scalar& value : values) widest = detail::promote(widest, value.default_dtype());
  return tabulate(shape, options.dtype_or(widest), options, [&](int64_t i) { return values[i]; });
}

/// Gives `data` to `view`, which may throw, as `storage`. Only then does `deleter` take charge.
template <class View>
Tensor wrap(void* data, const Shape& storage, Deleter deleter, const TensorOptions& options,
            View view) {
  detail::check_available("from_blob", options.device());
  const DType dtype = options.dtype();
  const int64_t bytes = detail::known_size("from_blob", element_count(storage)) * size_of(dtype);
  WEFT_CHECK(data != nullptr || bytes == 0, "from_blob: the pointer for shape ", storage,
             " is null");
  const graph::NodeRef node =
      detail::data(dtype, storage,
                   std::make_shared<Buffer>(data, bytes, nullptr, options.device().type()))
          .node;
  const AutoGradMode passing(true);
  Tensor result = view(Tensor(std::make_shared<detail::TensorState>(
      std::make_shared<detail::Storage>(node, /*is_exposed=*/true))));
  result.requires_grad_(options.requires_grad());
  if (deleter)
    node->buffer =
        std::make_shared<Buffer>(data, bytes, std::move(deleter), options.device().type());
  return result;
}

}  // namespace

Tensor TensorOptions::apply_to(detail::Value value, const char* op) const {
  if (device_) detail::check_available(op, *device_);
  // The value is new, so nothing else sees its node change.
  if (!is_placed_) {
    value.node->device.reset();
  } else if (!value.node->device) {
    value.node->device = device().type();
  } else {
    value = detail::transfer(value, device().type());
  }
  return Tensor(std::move(value)).requires_grad_(requires_grad_);
}

NestedList::NestedList(std::initializer_list<NestedList> items) {
  if (items.size() > 0) shape = items.begin()->shape;
  for (const NestedList& item : items) {
    WEFT_CHECK(item.shape == shape, "tensor: one list holds items of shapes ", shape, " and ",
               item.shape);
    values.insert(values.end(), item.values.begin(), item.values.end());
  }
  shape.insert(shape.begin(), std::ssize(items));
}

Tensor empty(const Shape& shape, TensorOptions options) {
  return constant("empty", shape, literal(0), get_default_dtype(), options);
}
Tensor full(const Shape& shape, Scalar value, TensorOptions options) {
  return constant("full", shape, value, value.default_dtype(), options);
}
Tensor zeros(const Shape& shape, TensorOptions options) {
  return constant("zeros", shape, literal(0), get_default_dtype(), options);
}
Tensor ones(const Shape& shape, TensorOptions options) {
  return constant("ones", shape, literal(1), get_default_dtype(), options);
}

Tensor empty_like(const Tensor& model, TensorOptions options) {
  return model.new_empty(model.sym_sizes(), options);
}
Tensor full_like(const Tensor& model, Scalar value, TensorOptions options) {
  return model.new_full(model.sym_sizes(), value, options);
}
Tensor zeros_like(const Tensor& model, TensorOptions options) {
  return zeros(model.sym_sizes(), options.with_default(model.options()));
}
Tensor ones_like(const Tensor& model, TensorOptions options) {
  return ones(model.sym_sizes(), options.with_default(model.options()));
}

Tensor arange(const SymInt& end, TensorOptions options) {
  detail::check_sizes("arange", {end});
  return options.apply_to(detail::cast(detail::iota({end}, 0), options.dtype_or(kInt64)));
}

Tensor arange(Scalar start, Scalar end, Scalar step, TensorOptions options) {
  const double steps = steps_between("arange", start, end, step);
  if (is_floating(start.category()) || is_floating(end.category()) || is_floating(step.category()))
    return progression(start, step, std::ceil(steps), options);
  // Large integers are not exact as doubles.
  const SymInt count =
      sym::ceil_divide(std::abs(end.integer() - start.integer()), std::abs(step.integer()));
  const Tensor values = arange(count, detail::unplaced()) * step + start;
  return options.apply_to(detail::cast(values.value(), options.dtype_or(kInt64)));
}

Tensor arange(Scalar start, Scalar end, TensorOptions options) {
  return arange(start, end, 1, options);
}

Tensor range(Scalar start, Scalar end, Scalar step, TensorOptions options) {
  return progression(start, step, std::floor(steps_between("range", start, end, step)) + 1,
                     options);
}

Tensor linspace(Scalar start, Scalar end, int64_t steps, TensorOptions options) {
  WEFT_CHECK(steps >= 0, "linspace: the number of steps is negative: ", steps);
  const DType dtype = options.dtype();
  const double first = is_floating(dtype) ? start.real() : std::trunc(start.real());
  const double last = is_floating(dtype) ? end.real() : std::trunc(end.real());
  const double step = steps > 1 ? (last - first) / static_cast<double>(steps - 1) : 0;
  // Each half counts from its own end, so both ends are exact.
  const Tensor i =
      arange(steps, detail::unplaced(steps <= INT32_MAX ? kInt32 : kInt64)).to(kFloat64);
  const Tensor values =
      where(i < std::max<int64_t>(steps / 2, 1), first + i * step, last - (steps - 1 - i) * step);
  return options.apply_to(values.to(dtype).value());
}

Tensor logspace(Scalar start, Scalar end, int64_t steps, double base, TensorOptions options) {
  const Tensor powers = pow(base, linspace(start, end, steps, detail::unplaced(kFloat64)));
  return options.apply_to(powers.to(options.dtype()).value(), "logspace");
}

Tensor eye(int64_t rows, TensorOptions options) { return eye(rows, rows, options); }

Tensor eye(int64_t rows, int64_t columns, TensorOptions options) {
  detail::check_sizes("eye", {rows, columns});
  const DType counter = std::max(rows, columns) <= INT32_MAX ? kInt32 : kInt64;
  const Tensor on_diagonal = arange(rows, detail::unplaced(counter)).unsqueeze(1) ==
                             arange(columns, detail::unplaced(counter));
  return options.apply_to(on_diagonal.to(options.dtype()).value());
}

Tensor scalar_tensor(Scalar value, TensorOptions options) {
  return constant("scalar_tensor", {}, value, get_default_dtype(), options);
}

Tensor tensor(Scalar value, TensorOptions options) {
  return constant("tensor", {}, value, value.default_dtype(), options);
}

Tensor tensor(std::span<const Scalar> values, TensorOptions options) {
  return from_scalars(values, {std::ssize(values)}, options);
}

Tensor tensor(std::initializer_list<NestedList> items, TensorOptions options) {
  const NestedList list(items);
  return from_scalars(list.values, list.shape, options);
}

Tensor detail::copy_elements(const void* first, int64_t count, DType dtype, TensorOptions options) {
  const DType usual = is_floating(dtype) ? get_default_dtype() : kInt64;
  const DType wanted = options.dtype_or(size_of(dtype) <= 2 ? dtype : usual);
  return with_element_type_of(dtype, [&]<class T>(T) {
    return tabulate({count}, wanted, options,
                    [&](int64_t i) { return Scalar(static_cast<const T*>(first)[i]); });
  });
}

Tensor from_blob(void* data, const Shape& shape, TensorOptions options) {
  return from_blob(data, shape, Deleter(), options);
}

Tensor from_blob(void* data, const Shape& shape, Deleter deleter, TensorOptions options) {
  detail::check_sizes("from_blob", shape);
  return wrap(data, shape, std::move(deleter), options, std::identity());
}

Tensor from_blob(void* data, const Shape& shape, const IntList& strides, TensorOptions options) {
  return from_blob(data, shape, strides, nullptr, options);
}

Tensor from_blob(void* data, const Shape& shape, const IntList& strides, Deleter deleter,
                 TensorOptions options) {
  IntList sizes;
  for (const SymInt& size : shape) sizes.push_back(detail::known_size("from_blob", size));
  return wrap(data, {detail::span_of("from_blob", sizes, strides)}, std::move(deleter), options,
              [&](const Tensor& memory) { return memory.as_strided(sizes, strides); });
}

}  // namespace weft
