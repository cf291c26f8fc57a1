#include "weft/frontend/tensor.h"

#include <cstring>
#include <thread>

#include "weft/frontend/checks.h"
#include "weft/frontend/evaluator.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/tensor_state.h"
#include "weft/ir/graph/recycler.h"

namespace weft {
namespace {

using detail::TensorState;
using detail::Value;

/// Marks an expression that some thread is collapsing.
Value collapsing(const Tensor&) { return {}; }

/// Whether `target` is one element of a larger, computed tensor, and the write needs no gradient.
bool is_plain_element(const Tensor& target) {
  const detail::Storage& storage = target.state().storage();
  return element_count(target.sym_sizes()) == 1 && element_count(storage.shape) != 1 &&
         storage.node()->op == graph::Op::kData &&
         !(is_grad_enabled() && (target.requires_grad() || target.state().base_requires_grad()));
}

bool try_write_element(const Tensor& target, Scalar number) {
  return is_plain_element(target) && target.state().storage().try_write_element(
                                         target.state().geometry().offset.constant(), number);
}

/// LibTorch's in-place methods are const, since they change the elements and not the handle.
Tensor& write(const char* op, const Tensor& target, const Value& next) {
  TensorState& state = target.state();
  WEFT_CHECK(detail::broadcast(next.shape(), state.shape()) == state.shape(), op,
             ": cannot write shape ", next.shape(), " to a tensor of shape ", state.shape());
  const Value converted = detail::cast(next, target.dtype());
  // Computing one number now costs less than a new value of the whole base.
  const bool is_number =
      next.node->scopes == 0 && !detail::wants_gradient(next) && is_plain_element(target);
  if (!is_number || !try_write_element(target, Tensor(converted).item())) {
    state.set_base(state.base_after_write(op, detail::expand(converted, state.shape())));
  }
  return const_cast<Tensor&>(target);
}

/// The target gets a tape of its own, on which the elements that it loses have a zero gradient.
Tensor& overwrite(const char* op, const Tensor& target, const Value& source) {
  Value next = detail::cast(Value{source.node}, target.dtype());
  detail::record(next, source,
                 [from = source.dtype()](const Tensor& grad) { return grad.to(from); });
  if (target.requires_grad() && is_grad_enabled()) {
    detail::record(next, target.value(), [shape = target.sym_sizes()](const Tensor& grad) {
      return zeros(shape, grad.dtype());
    });
  }
  return write(op, target, next);
}

}  // namespace

Tensor::Tensor(Value value)
    : state_(graph::make_recycled<TensorState>(
          graph::make_recycled<detail::Storage>(std::move(value.node)), std::move(value.tape))) {}

Tensor& Tensor::operator=(const Tensor& other) & {  // NOLINT(bugprone-unhandled-self-assignment)
  collapsed() = other.collapsed();
  return *this;
}

void Tensor::collapse() const {
  const Collapse build = collapse_.exchange(&collapsing, std::memory_order_acquire);
  if (build == &collapsing) {
    while (collapse_.load(std::memory_order_acquire) == &collapsing) std::this_thread::yield();
    collapsed();
    return;
  }
  try {
    if (build != nullptr) state_ = std::move(Tensor(build(*this)).state_);
  } catch (...) {
    collapse_.store(build, std::memory_order_release);
    throw;
  }
  collapse_.store(nullptr, std::memory_order_release);
}

TensorState& Tensor::state() const {
  WEFT_CHECK(defined(),
             "an undefined tensor was used: it was default-constructed or moved from, or is a "
             "gradient that was never computed");
  return *state_;
}

Value Tensor::value() const { return state().value(); }
DType Tensor::dtype() const { return state().storage().dtype; }
const Shape& Tensor::sym_sizes() const { return state().shape(); }

SymInt Tensor::sym_size(int64_t dim) const {
  WEFT_CHECK(this->dim() > 0, "size: a 0-d tensor has no dimension ", dim);
  return sym_sizes()[detail::wrap_axis("size", dim, sym_sizes())];
}

int64_t Tensor::size(int64_t dim) const { return detail::known_size("size", sym_size(dim)); }
int64_t Tensor::numel() const { return detail::known_size("numel", element_count(sym_sizes())); }

IntList Tensor::sizes() const {
  IntList sizes;
  for (const SymInt& size : sym_sizes()) sizes.push_back(detail::known_size("sizes", size));
  return sizes;
}

bool Tensor::is_contiguous() const {
  const detail::Geometry geometry = state().geometry();
  const Shape dense = dense_strides(geometry.shape);
  for (size_t axis = 0; axis < dense.size(); ++axis) {
    if (geometry.shape[axis] != 1 && geometry.strides[axis] != dense[axis])
      return element_count(geometry.shape) == 0;
  }
  return true;
}

Scalar Tensor::item() const {
  WEFT_CHECK(element_count(sym_sizes()) == 1, "item: expected one element, got shape ",
             sym_sizes());
  if (dtype() != compute_dtype(dtype())) return to(kFloat32).item();
  const graph::NodeRef node = state().storage().node();
  detail::evaluate(node);
  return with_type_of(dtype(), [&]<class T>(T) -> Scalar {
    return static_cast<const T*>(node->data())[state().geometry().offset.constant()];
  });
}

BufferRef Tensor::elements() const {
  // The reshape gives a lone scalar a buffer too.
  const graph::NodeRef node =
      detail::reshape(Value{value().node}, {element_count(sym_sizes())}).node;
  detail::evaluate(node);
  return node->buffer;
}

void* Tensor::data_ptr() const {
  std::byte* start = state().storage().expose();
  return start + (state().geometry().offset.constant() * size_of(dtype()));
}

void* Tensor::typed_data(DType expected) const {
  WEFT_CHECK(dtype() == expected, "data_ptr: asked for ", expected, ", but the tensor is ", dtype(),
             ' ', sym_sizes());
  return data_ptr();
}

bool Tensor::requires_grad() const { return state().requires_grad(); }

bool Tensor::is_leaf() const { return !requires_grad() || state().leaf() != nullptr; }

Tensor& Tensor::requires_grad_(bool required) {
  state().set_requires_grad(required);
  return *this;
}

Tensor Tensor::grad() const {
  const detail::TapeRef leaf = state().leaf();
  return leaf ? leaf->grad : Tensor();
}

Tensor& Tensor::mutable_grad() const {
  const detail::TapeRef leaf = state().leaf();
  WEFT_CHECK(leaf, "mutable_grad: the tensor of shape ", sym_sizes(),
             " is not a leaf that requires a gradient");
  return leaf->grad;
}

void Tensor::set_data(const Tensor& source) const {
  WEFT_CHECK(is_leaf() && (!requires_grad() || source.is_floating_point()),
             "set_data: cannot give ", source.dtype(), ' ', source.sym_sizes(),
             " to a tensor that is computed with gradients, or needs floats for them");
  state().set_storage(std::make_shared<detail::Storage>(source.value().node));
}

Tensor Tensor::detach() const { return Tensor(state().detach()); }

Tensor& Tensor::detach_() const {
  state().drop_tape();
  return const_cast<Tensor&>(*this);
}

Tensor Tensor::to(DType dtype) const {
  return dtype == this->dtype() ? *this : Tensor(detail::cast(value(), dtype));
}

Tensor& Tensor::copy_(const Tensor& source) const {
  return overwrite("copy_", *this, source.value());
}
Tensor& Tensor::fill_(Scalar value) const {
  detail::check_fits("fill_", value, dtype());
  if (try_write_element(*this, value)) return const_cast<Tensor&>(*this);
  return overwrite("fill_", *this, detail::scalar(value, dtype()));
}

}  // namespace weft
