#include "weft/frontend/tensor.h"

#include <cstring>
#include <thread>

#include "weft/frontend/checks.h"
#include "weft/frontend/evaluator.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/live.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/recording.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/tensor_state.h"
#include "weft/frontend/trace.h"
#include "weft/ir/graph/recycler.h"

namespace weft {
namespace {

using detail::TensorState;
using detail::Value;

/// Marks an expression that some thread is collapsing.
Value collapsing(const Tensor&) { return {}; }

bool has_one_element(const Shape& shape) {
  return std::ranges::all_of(
      shape, [](const SymInt& size) { return size.is_constant() && size.constant() == 1; });
}

/// Whether `target` is one element of a larger tensor, and the write needs no gradient.
bool is_plain_element(const TensorState& target) {
  return target.storage().device == kCPU && has_one_element(target.shape()) &&
         !has_one_element(target.storage().shape) &&
         !((target.base_requires_grad() || target.requires_grad()) && is_grad_enabled());
}

bool try_write_element(const TensorState& target, const Scalar& number) {
  if (!is_plain_element(target)) return false;
  const SymInt offset = target.offset();
  return offset.is_constant() && target.storage().try_write_element(offset.constant(), number);
}

/// Copies one element with no graph, computing both tensors first if it must.
bool try_copy_element(const TensorState& target, const TensorState& source) {
  const detail::Storage& from = source.storage();
  const bool is_number = is_plain_element(target) && has_one_element(source.shape()) &&
                         source.shape().size() <= target.shape().size() &&
                         from.dtype == target.storage().dtype &&
                         !(source.requires_grad() && is_grad_enabled()) &&
                         detail::Trace::current() == nullptr && !detail::is_recording();
  return is_number && try_write_element(target, from.read_element(source.offset().constant()));
}

void write(const char* op, const Tensor& target, const Value& next) {
  TensorState& state = target.state();
  WEFT_CHECK(detail::broadcast(next.shape(), state.shape()) == state.shape(), op,
             ": cannot write shape ", next.shape(), " to a tensor of shape ", state.shape());
  const Value converted =
      detail::transfer(detail::cast(next, target.dtype()), state.storage().device);
  // Computing one number now costs less than a new value of the whole base.
  const bool is_number = next.node->scopes == 0 && !detail::wants_gradient(next) &&
                         is_plain_element(state) && state.offset().is_constant() &&
                         state.storage().node()->is_ready();
  if (!is_number || !try_write_element(state, Tensor(converted).item())) {
    state.set_base(state.base_after_write(op, detail::expand(converted, state.shape())));
  }
}

/// The target gets a tape of its own, on which the elements that it loses have a zero gradient.
void overwrite(const char* op, const Tensor& target, const Value& source) {
  Value next = detail::cast(Value{source.node}, target.dtype());
  detail::record(next, source,
                 [from = source.dtype()](const Tensor& grad) { return grad.to(from); });
  if (target.requires_grad() && is_grad_enabled()) {
    detail::record(next, target.value(), [shape = target.sym_sizes()](const Tensor& grad) {
      return zeros(shape, grad.options());
    });
  }
  write(op, target, next);
}

}  // namespace

[[gnu::flatten]] Tensor::Tensor(Value value)
    : state_(graph::make_recycled<TensorState>(
          graph::make_recycled<detail::Storage>(std::move(value.node)), std::move(value.tape))) {}

Tensor& Tensor::operator=(const Tensor& other) & {  // NOLINT(bugprone-unhandled-self-assignment)
  if (is_same(other)) return *this;
  for (const auto* state : {&state_, &other.state_}) {
    if (*state) (*state)->note_rebinding();
  }
  state_ = other.state_;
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
  if (detail::Recording* recording = detail::Recording::current()) recording->touch(state_);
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

const IntList& Tensor::sizes() const& { return state().extents("sizes").sizes; }

const IntList& Tensor::strides() const& {
  const IntList& strides = state().extents("strides").strides;
  WEFT_CHECK(strides.ssize() == dim(), "strides: they depend on a named dimension");
  return strides;
}

int64_t Tensor::stride(int64_t dim) const {
  WEFT_CHECK(this->dim() > 0, "stride: a 0-d tensor has no dimension ", dim);
  return detail::known_size("stride",
                            state().stride(detail::wrap_axis("stride", dim, sym_sizes())));
}

int64_t Tensor::storage_offset() const {
  return detail::known_size("storage_offset", state().offset());
}

bool Tensor::is_alias_of(const Tensor& other) const {
  return &state().storage() == &other.state().storage();
}

Device Tensor::device() const { return state().storage().device == kCPU ? kCPU : Device(kCUDA, 0); }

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
  const TensorState& own = state();
  WEFT_CHECK(has_one_element(own.shape()), "item: expected one element, got shape ", own.shape());
  return own.storage().read_element(detail::known_size("item", own.offset()));
}

BufferRef Tensor::elements() const {
  // The reshape gives a lone scalar a buffer too.
  const graph::NodeRef node =
      detail::reshape(Value{value().node}, {element_count(sym_sizes())}).node;
  detail::evaluate(node);
  return detail::buffer_on(kCPU, *node);
}

void* Tensor::data_ptr() const {
  std::byte* start = state().storage().expose();
  return start + (storage_offset() * size_of(dtype()));
}

void* Tensor::typed_data(const char* op, DType expected, int64_t rank) const {
  WEFT_CHECK(dtype() == expected && dim() == rank, op, ": asked for ", expected, " in ", rank,
             " dimensions, but the tensor is ", dtype(), ' ', sym_sizes());
  WEFT_CHECK(is_cpu() || std::string_view(op) == "data_ptr", op, ": the tensor is on ", device(),
             "; use cpu()");
  return data_ptr();
}

bool Tensor::requires_grad() const { return state().requires_grad(); }

bool Tensor::is_leaf() const { return !requires_grad() || state().leaf() != nullptr; }

Tensor& Tensor::requires_grad_(bool required) const {
  state().set_requires_grad(required);
  return self();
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
  return self();
}

Tensor Tensor::to(DType dtype, bool /*non_blocking*/, bool copy) const {
  if (dtype != this->dtype()) return Tensor(detail::cast(value(), dtype));
  return copy ? clone() : *this;
}

Tensor Tensor::to(TensorOptions options, bool non_blocking, bool copy) const {
  WEFT_CHECK(!options.requires_grad(), "to: cannot set requires_grad; use requires_grad_()");
  options = options.with_default(this->options());
  detail::check_available("to", options.device());
  if (options.device().type() == device().type()) return to(options.dtype(), non_blocking, copy);
  return Tensor(detail::transfer(detail::cast(value(), options.dtype()), options.device().type()));
}

Tensor& Tensor::copy_(const Tensor& source, bool /*non_blocking*/) const {
  if (!try_copy_element(state(), source.state())) overwrite("copy_", *this, source.value());
  return self();
}

Tensor& Tensor::fill_(Scalar value) const {
  const TensorState& own = state();
  const DType type = own.storage().dtype;
  detail::check_fits("fill_", value, type);
  if (!try_write_element(own, value)) overwrite("fill_", *this, detail::scalar(value, type));
  return self();
}

Tensor& Tensor::fill_(const Tensor& value) const {
  WEFT_CHECK(value.dim() == 0, "fill_: the value must be 0-d, but has shape ", value.sym_sizes());
  return copy_(value);
}

}  // namespace weft
