#include <cstring>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tensor_state.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

Tensor constant(const char* op, const Shape& shape, Scalar value, DType dtype,
                const TensorOptions& options) {
  detail::check_sizes(op, shape);
  detail::check_fits(op, value, options.dtype_or(dtype));
  return options.apply_to(detail::filled(shape, value, options.dtype_or(dtype)));
}

}  // namespace

Tensor full(const Shape& shape, Scalar value, TensorOptions options) {
  return constant("full", shape, value, value.category(), options);
}
Tensor zeros(const Shape& shape, TensorOptions options) {
  return constant("zeros", shape, literal(0), kFloat32, options);
}
Tensor ones(const Shape& shape, TensorOptions options) {
  return constant("ones", shape, literal(1), kFloat32, options);
}

Tensor zeros_like(const Tensor& model, TensorOptions options) {
  return zeros(model.sym_sizes(), options.dtype(options.dtype_or(model.dtype())));
}
Tensor ones_like(const Tensor& model, TensorOptions options) {
  return ones(model.sym_sizes(), options.dtype(options.dtype_or(model.dtype())));
}

Tensor arange(const SymInt& end, TensorOptions options) {
  detail::check_sizes("arange", {end});
  return options.apply_to(detail::cast(detail::iota({end}, 0), options.dtype_or(kInt64)));
}

Tensor arange(int64_t start, int64_t end, int64_t step, TensorOptions options) {
  WEFT_CHECK(step != 0 && (start == end || (step > 0) == (start < end)), "arange: cannot go from ",
             start, " to ", end, " in steps of ", step);
  const Tensor values =
      arange(sym::ceil_divide(std::abs(end - start), std::abs(step))) * step + start;
  return options.apply_to(detail::cast(values.value(), options.dtype_or(kInt64)));
}

Tensor tensor(Scalar value, TensorOptions options) { return full({}, value, options); }

Tensor tensor(std::span<const Scalar> values, TensorOptions options) {
  DType widest = values.empty() ? kFloat32 : kBool;
  for (const Scalar& value : values) widest = detail::promote(widest, value.category());
  const DType dtype = options.dtype_or(widest);
  return with_type_of(dtype, [&]<class T>(T) {
    auto buffer = std::make_shared<Buffer>(values.size() * sizeof(T));
    std::ranges::transform(values, reinterpret_cast<T*>(buffer->data()),
                           [](const Scalar& value) { return value.to<T>(); });
    return options.apply_to(
        detail::cast(detail::data(dtype_of<T>(), {std::ssize(values)}, std::move(buffer)), dtype));
  });
}

Tensor from_blob(void* data, const Shape& shape, TensorOptions options) {
  return from_blob(data, shape, nullptr, options);
}

Tensor from_blob(void* data, const Shape& shape, std::function<void(void*)> deleter,
                 TensorOptions options) {
  detail::check_sizes("from_blob", shape);
  const DType dtype = options.dtype_or(kFloat32);
  const int64_t bytes = detail::known_size("from_blob", element_count(shape)) * size_of(dtype);
  WEFT_CHECK(data != nullptr || bytes == 0, "from_blob: the pointer for shape ", shape, " is null");
  const detail::Value value =
      detail::data(dtype, shape, std::make_shared<Buffer>(data, bytes, std::move(deleter)));
  const detail::TapeRef tape = options.apply_to(value).value().tape;
  return Tensor(std::make_shared<detail::TensorState>(
      std::make_shared<detail::Storage>(value.node, /*is_exposed=*/true), tape));
}

}  // namespace weft
