// NumPy's indexing. Integers, slices and `None` make a view. The axes that tensors index are then
// merged into one, which leaves a single gather or scatter of whole slices.

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tensor_state.h"
#include "weft/frontend/trace.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

using detail::Negatives;
using detail::Value;
using indexing::IndexList;

bool is_mask(const Tensor& index) { return index.dtype() == kBool || index.dtype() == kUInt8; }

/// An index tensor as it was when written, and the first axis that it indexes.
struct Picker {
  int64_t axis;
  Tensor index;

  int64_t axis_count() const { return is_mask(index) ? index.dim() : 1; }
};

/// A view, and the tensors that pick from it.
struct Selection {
  const char* op;
  Tensor view;
  std::vector<Picker> pickers{};

  const Picker* lone_mask() const {
    return pickers.size() == 1 && is_mask(pickers[0].index) ? pickers.data() : nullptr;
  }
};

/// `select` at a position that is known only when a traced function runs.
Tensor select_when_run(const char* op, const Tensor& x, int64_t axis, const Tensor& position) {
  const detail::Slice where{
      axis,
      detail::checked_index(op, position.to(kInt64), x.sym_sizes(), axis, Negatives::kCountFromEnd),
      1};
  detail::Geometry geometry = x.state().geometry();
  geometry.offset += sym::symbol("_position") * geometry.strides[axis];
  geometry.shape[axis] = 1;
  return Tensor(x.state().view(std::move(geometry), detail::slice_step(where))).squeeze(axis);
}

/// How many axes of `x` an ellipsis stands for.
int64_t unnamed_axes(const char* op, const Tensor& x, const IndexList& indices) {
  int64_t named = 0;
  int64_t ellipses = 0;
  for (const TensorIndex& item : indices) {
    if (item.as<int64_t>() != nullptr || item.as<Slice>() != nullptr) ++named;
    if (item.as<indexing::EllipsisIndexType>() != nullptr) ++ellipses;
    if (const auto* tensor = item.as<Tensor>()) named += is_mask(*tensor) ? tensor->dim() : 1;
  }
  WEFT_CHECK(named <= x.dim(), op, ": ", named, " indices are too many for shape ", x.sym_sizes());
  WEFT_CHECK(ellipses <= 1, op, ": there may be only one ellipsis, got ", ellipses);
  return x.dim() - named;
}

/// Applies an index tensor at `axis`, and returns the next axis.
int64_t add_tensor(Selection& selection, int64_t axis, const Tensor& index) {
  auto& [op, view, pickers] = selection;
  if (is_mask(index)) {
    if (index.dim() == 0) view = view.unsqueeze(axis);
    const Tensor mask = detail::at_least_1d(index).to(kBool);
    WEFT_CHECK(view.sym_sizes().first(axis + mask.dim()).last(mask.dim()) == mask.sym_sizes(), op,
               ": a mask of shape ", mask.sym_sizes(), " does not match shape ", view.sym_sizes(),
               " from dimension ", axis);
    pickers.push_back({axis, Tensor(mask.value())});
    return axis + mask.dim();
  }
  if (index.dim() > 0 || index.is_floating_point()) {
    pickers.push_back({axis, Tensor(detail::checked_index(op, index, view.sym_sizes(), axis,
                                                          Negatives::kCountFromEnd))});
    return axis + 1;
  }
  view = detail::Trace::current() != nullptr
             ? select_when_run(op, view, axis, index)
             : detail::select_at(op, view, axis, index.item<int64_t>());
  return axis;
}

/// The view that integers alone give, in one step. Undefined for any other indices.
Tensor select_integers(const char* op, const Tensor& x, const IndexList& indices) {
  detail::TensorState& state = x.state();
  const Shape& shape = state.shape();
  std::array<int64_t, kMaxRank> positions;
  size_t count = 0;
  for (const TensorIndex& item : indices) {
    const auto* index = item.as<int64_t>();
    if (index == nullptr || count == shape.size() || !shape[count].is_constant()) return {};
    positions[count++] = *index;
  }
  return count == 0 ? Tensor() : state.select(op, 0, {positions.data(), count});
}

Selection parse(const char* op, const Tensor& x, const IndexList& indices) {
  if (Tensor view = select_integers(op, x, indices); view.defined()) return {op, std::move(view)};
  const int64_t skipped = unnamed_axes(op, x, indices);
  Selection selection{op, x};
  Tensor& view = selection.view;
  for (int64_t axis = 0; const TensorIndex& item : indices) {
    if (const auto* position = item.as<int64_t>()) {
      view = detail::select_at(op, view, axis, *position);
    } else if (const auto* range = item.as<Slice>()) {
      view = view.slice(axis++, range->start(), range->stop(), range->step());
    } else if (const auto* index = item.as<Tensor>()) {
      axis = add_tensor(selection, axis, index->is_cpu() ? index->to(x.device()) : *index);
    } else if (const auto* flag = item.as<bool>()) {
      view = view.unsqueeze(axis);
      selection.pickers.push_back({axis++, zeros({*flag ? 1 : 0}, detail::unplaced())});
    } else if (item.as<std::nullopt_t>() != nullptr) {
      view = view.unsqueeze(axis++);
    } else {
      axis += skipped;
    }
  }
  // The result is a new handle even if nothing narrowed it.
  if (&view.state() == &x.state()) view = x.view(x.sym_sizes());
  return selection;
}

/// The view with its picked axes merged into one, and the positions along that.
class MergedAxes {
 public:
  explicit MergedAxes(const Selection& selection) {
    const Shape& shape = selection.view.sym_sizes();
    IntList picked;
    SymInt merged_size = 1;
    for (const Picker& picker : selection.pickers) {
      SymInt size = 1;
      for (const int64_t axis : axis_range(picker.axis_count(), picker.axis)) {
        picked.push_back(axis);
        size *= shape[axis];
      }
      add_positions(selection.op, picker.index, size);
      merged_size *= size;
    }
    // Neighbouring axes stay where they are. Others go to the front.
    axis_ = picked.back() - picked.front() < picked.ssize() ? picked.front() : 0;
    for (int64_t axis = 0; axis < shape.ssize(); ++axis) {
      if (std::ranges::binary_search(picked, axis)) continue;
      order_.push_back(axis);
      merged_shape_.push_back(shape[axis]);
    }
    result_shape_ = merged_shape_;
    order_.insert(order_.begin() + axis_, picked.begin(), picked.end());
    merged_shape_.insert(merged_shape_.begin() + axis_, merged_size);
    const Shape& picks = positions_.sym_sizes();
    result_shape_.insert(result_shape_.begin() + axis_, picks.begin(), picks.end());
    WEFT_CHECK(result_shape_.ssize() <= kMaxRank, selection.op, ": a tensor has at most ", kMaxRank,
               " dimensions, but ", result_shape_, " has more");
  }

  const Shape& result_shape() const { return result_shape_; }

  Value read(const Value& view) const {
    return detail::take_slices(detail::reshape(detail::permute(view, order_), merged_shape_), axis_,
                               positions_.value());
  }

  /// `values` has the shape of the result.
  Value write(const Value& view, const Value& values, Reducer reducer) const {
    const Value permuted = detail::permute(view, order_);
    const Value index = detail::slice_index(positions_.value(), merged_shape_, axis_);
    const Value written = detail::scatter(detail::reshape(permuted, merged_shape_), axis_, index,
                                          detail::reshape(values, index.shape()), reducer);
    IntList inverse = order_;
    for (int64_t i = 0; i < order_.ssize(); ++i) inverse[order_[i]] = i;
    return detail::permute(detail::reshape(written, permuted.shape()), inverse);
  }

 private:
  void add_positions(const char* op, const Tensor& index, const SymInt& size) {
    const Tensor next = is_mask(index) ? Tensor(detail::true_positions(index)) : index;
    if (!positions_.defined()) {
      positions_ = next;
      return;
    }
    WEFT_CHECK(detail::broadcast(positions_.sym_sizes(), next.sym_sizes()), op,
               ": index tensors of shapes ", positions_.sym_sizes(), " and ", next.sym_sizes(),
               " do not broadcast");
    positions_ = positions_ * Tensor(detail::size_value(size)) + next;
  }

  Tensor positions_;
  int64_t axis_;
  IntList order_;
  Shape merged_shape_, result_shape_;
};

/// `view` is a value of the selection's view.
Value read(const Selection& selection, const Value& view) {
  const Picker* mask = selection.lone_mask();
  if (mask != nullptr && mask->index.dim() == view.rank())
    return detail::compact(Tensor(view), mask->index);
  return MergedAxes(selection).read(view);
}

Tensor without_leading_ones(const Tensor& values) {
  int64_t rank = values.dim();
  while (rank > 0 && values.sym_size(-rank) == 1) --rank;
  return rank == values.dim() ? values : values.view(values.sym_sizes().last(rank));
}

Tensor broadcast_values(const char* op, const Tensor& values, const Shape& shape) {
  WEFT_CHECK(detail::broadcast(values.sym_sizes(), shape) == shape, op,
             ": cannot write values of shape ", values.sym_sizes(), " to a selection of shape ",
             shape);
  return values.expand(shape);
}

void write(const Selection& selection, const Tensor& given, bool accumulate) {
  const auto& [op, view, pickers] = selection;
  const Tensor values = without_leading_ones(given);
  if (pickers.empty()) {
    const Tensor all = values.dim() == 0 ? values : broadcast_values(op, values, view.sym_sizes());
    accumulate ? view.add_(all) : view.copy_(all);
    return;
  }
  const Picker* mask = selection.lone_mask();
  if (mask == nullptr || values.dim() > 0 || accumulate) detail::check_same_dtype(op, view, values);

  // If all that a mask picks get the same values, there is no need to count them.
  const int64_t inner = mask != nullptr ? view.dim() - mask->axis - mask->index.dim() : -1;
  if (values.dim() <= inner) {
    const Tensor chosen =
        mask->index.view(followed_by(mask->index.sym_sizes(), Shape::filled(inner, 1)));
    const Tensor slice = broadcast_values(op, values.type_as(view), view.sym_sizes().last(inner));
    view.copy_(where(chosen, accumulate ? Tensor(view + slice) : slice, view));
    return;
  }
  const MergedAxes merged(selection);
  const Value all = broadcast_values(op, values, merged.result_shape()).value();
  view.copy_(Tensor(merged.write(view.value(), all, accumulate ? Reducer::kSum : Reducer::kLast)));
}

void fill(const Selection& selection, Scalar value) {
  if (selection.pickers.empty()) {
    selection.view.fill_(value);
    return;
  }
  const DType dtype = selection.view.dtype();
  detail::check_fits(selection.op, value, dtype);
  write(selection, Tensor(detail::scalar(value, dtype)), /*accumulate=*/false);
}

}  // namespace

Tensor index(const Tensor& x, const IndexList& indices) {
  Selection selection = parse("index", x, indices);
  if (selection.pickers.empty()) return std::move(selection.view);
  return Tensor(read(selection, selection.view.value()));
}

const Tensor& index_put_(const Tensor& x, const IndexList& indices, const Tensor& values,
                         bool accumulate) {
  write(parse("index_put_", x, indices), values, accumulate);
  return x;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

Tensor index_put(const Tensor& x, const IndexList& indices, const Tensor& values, bool accumulate) {
  Tensor result = x.clone();
  write(parse("index_put", result, indices), values, accumulate);
  return result;
}

Tensor& Tensor::index_put_(const IndexList& indices, Scalar value) const {
  fill(parse("index_put_", *this, indices), value);
  return const_cast<Tensor&>(*this);
}

namespace indexing {

TensorIndex::TensorIndex(const char* ellipsis) : item_(Ellipsis) {
  WEFT_CHECK(std::string_view(ellipsis) == "...", "index: the only text allowed is \"...\", got \"",
             ellipsis, '"');
}

/// Like an expression, a subscript reads the elements as they were when it was written.
struct Subscript::Pending {
  Selection selection;
  Value view = selection.view.value();
  bool grad_enabled = is_grad_enabled();
};

Subscript::Subscript(std::shared_ptr<Pending> selection)
    : Tensor(+[](const Tensor& self) {
        Pending& pending = *static_cast<const Subscript&>(self).selection_;
        const AutoGradMode as_written(pending.grad_enabled);
        return read(pending.selection, pending.view);
      }),
      selection_(std::move(selection)) {}

const Tensor& Subscript::assign(const Tensor& values) const {
  write(selection_ ? selection_->selection : Selection{"index_put_", *this}, values, false);
  return values;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

// NOLINTNEXTLINE(misc-unconventional-assign-operator)
Scalar Subscript::operator=(Scalar value) && {
  if (selection_) {
    fill(selection_->selection, value);
  } else {
    fill_(value);
  }
  return value;
}

}  // namespace indexing

indexing::Subscript Tensor::operator[](const IndexList& indices) const {
  using indexing::Subscript;
  Selection selection = parse("index", *this, indices);
  if (selection.pickers.empty()) return Subscript(std::move(selection.view));
  return Subscript(std::make_shared<Subscript::Pending>(Subscript::Pending{std::move(selection)}));
}

indexing::Subscript Tensor::operator[](const Tensor& index) const {
  return (*this)[{TensorIndex(index)}];
}

}  // namespace weft
