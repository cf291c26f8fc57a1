#include "weft/nn/embedding.h"

#include "weft/frontend/checks.h"
#include "weft/frontend/eval.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/sparse_gradient.h"
#include "weft/frontend/tensor_state.h"

namespace weft {
namespace {

using detail::Value;

void check_table(const char* op, const Tensor& weight) {
  WEFT_CHECK(weight.dim() == 2, op, ": the weight must be a matrix, got shape ",
             weight.sym_sizes());
}

std::optional<int64_t> padding_row(const char* op, std::optional<int64_t> index,
                                   const Tensor& weight) {
  check_table(op, weight);
  if (!index) return std::nullopt;
  const int64_t rows = weight.size(0);
  WEFT_CHECK(*index >= -rows && *index < rows, op, ": padding_idx ", *index,
             " is out of range for ", rows, " embeddings");
  return *index < 0 ? *index + rows : *index;
}

/// `x`, with a gradient that passes through `change`.
template <class Change>
Tensor with_changed_gradient(const Tensor& x, Change change) {
  const Value input = x.value();
  Value result{input.node};
  detail::record(result, input, std::move(change));
  return Tensor(std::move(result));
}

Tensor with_short_rows(const Tensor& table, const Tensor& indices, double max_norm,
                       double norm_type) {
  const detail::SparseGradient places{indices, {}};
  const Tensor rows = places.rows_of(table);
  const Tensor norms = norm(rows, norm_type, 1, /*keepdim=*/true);
  return places.with_rows(table, where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows));
}

/// The table with its rows at `indices` scaled down to `max_norm`. It is changed in place, except
/// by a function that may not write to it, such as one under `compile`.
Tensor renormalised(const char* op, const Tensor& weight, const Tensor& indices, double max_norm,
                    const nn::EmbeddingOptions& options) {
  detail::check_floating(op, weight);
  Tensor table = weight.state().storage().is_writable() ? weight : weight.clone();
  const NoGradGuard no_grad;
  table.copy_(with_short_rows(table, indices, max_norm, options.norm_type));
  // Left pending, this table and the one after the step would both be stored.
  if (options.sparse && table.is_same(weight) && table.value().node->scopes == 0) eval(table);
  return table;
}

/// A row for each element of `input`, in a matrix.
Tensor look_up(const char* op, const Tensor& input, const Tensor& weight,
               const nn::EmbeddingOptions& options) {
  const std::optional<int64_t> padding = padding_row(op, options.padding_idx, weight);
  const Tensor indices = Tensor(detail::checked_index(op, input, weight.sym_sizes(), 0)).flatten();
  const Tensor table =
      options.max_norm ? renormalised(op, weight, indices, *options.max_norm, options) : weight;
  Tensor rows = options.sparse ? detail::sparse_lookup(table, indices)
                               : Tensor(detail::take_slices(table.value(), 0, indices.value()));
  if (options.scale_grad_by_freq) {
    rows = with_changed_gradient(rows, [indices](const Tensor& grad) -> Tensor {
      const Tensor sorted = std::get<0>(sort(indices));
      const Tensor counts =
          searchsorted(sorted, indices, false, /*right=*/true) - searchsorted(sorted, indices);
      return grad / counts.unsqueeze(1);
    });
  }
  if (!padding) return rows;
  return with_changed_gradient(rows, [indices, row = *padding](const Tensor& grad) -> Tensor {
    return where(indices.unsqueeze(1) == row, literal(0), grad);
  });
}

Tensor look_up_shaped(const Tensor& input, const Tensor& weight,
                      const nn::EmbeddingOptions& options) {
  const Value rows = look_up("embedding", input, weight, options).value();
  return Tensor(detail::reshape(rows, followed_by(input.sym_sizes(), {rows.shape()[1]})));
}

/// How the indices of `embedding_bag` fall into bags.
class Bags {
 public:
  Bags(const Tensor& input, const Tensor& offsets, bool include_last_offset) {
    const SymInt size = element_count(input.sym_sizes());
    if (input.dim() == 2) {
      WEFT_CHECK(!offsets.defined(), "embedding_bag: the rows of an input of shape ",
                 input.sym_sizes(), " are its bags, so it takes no offsets");
      count_ = input.sym_size(0);
      length_ = input.sym_size(1);
      bag_of_ = arange(count_, detail::unplaced()).unsqueeze(1).expand_as(input).flatten();
      return;
    }
    WEFT_CHECK(input.dim() == 1 && offsets.defined() && offsets.dim() == 1,
               "embedding_bag: expected a matrix, or a vector with a vector of offsets, got shape ",
               input.sym_sizes());
    WEFT_CHECK(offsets.dtype() == kInt64 || offsets.dtype() == kInt32,
               "embedding_bag: the offsets must be int64 or int32, got ", offsets.dtype());
    WEFT_CHECK(!include_last_offset || offsets.sym_size(0) != 0,
               "embedding_bag: include_last_offset needs at least one offset");
    count_ = offsets.sym_size(0) - (include_last_offset ? 1 : 0);
    // An index's bag is the number of offsets that lie at or before it, less one.
    const Tensor starts = checked_offsets(offsets.to(kInt64), size);
    const Tensor begun = starts.new_zeros({size + 1}).scatter_add(0, starts, ones_like(starts));
    const Tensor passed(detail::slice(begun.cumsum(0).value(), {0, detail::size_value(0), size}));
    bag_of_ = maximum(passed - literal(1), literal(0));
  }

  /// Of the rows of a matrix, which has one for each index.
  Tensor sum(const Tensor& rows) const {
    if (length_) return rows.view({count_, *length_, rows.sym_size(1)}).sum(1);
    return combine(rows, literal(0), Reducer::kSum);
  }

  /// Of the rows that are `used`. As in PyTorch, the first of equal elements takes the gradient.
  Tensor max(const Tensor& rows, const Tensor& used) const {
    const SymInt size = rows.sym_size(0);
    const Scalar lowest = literal(-std::numeric_limits<double>::infinity());
    const Tensor values = where(used, rows.detach(), lowest);
    const Tensor highest = combine(values, lowest, Reducer::kMax);
    const Tensor own_highest =
        Tensor(detail::pad(highest.value(), 0, 0, count_ + 1, lowest)).index_select(0, bag_of_);
    // Position `size` stands for none, and reads a row of zeros.
    const Tensor none(detail::size_value(size));
    const Tensor positions = where(used & ((values == own_highest) | isnan(values)),
                                   arange(size, detail::unplaced()).unsqueeze(1), none);
    const Tensor winners = minimum(combine(positions, INT64_MAX, Reducer::kMin), none);
    return Tensor(detail::pad(rows.value(), 0, 0, size + 1, literal(0))).gather(0, winners);
  }

 private:
  static Tensor checked_offsets(const Tensor& offsets, const SymInt& size) {
    const SymInt count = offsets.sym_size(0);
    const Tensor previous(detail::pad(offsets.value(), 0, 1, count, literal(0)));
    const Tensor limit = where(arange(count, detail::unplaced()) == literal(0), literal(0),
                               Tensor(detail::size_value(size)));
    return Tensor(detail::require(
        offsets.value(), ((offsets >= previous) & (offsets <= limit)).value(),
        concat("embedding_bag: offset {} is out of place: offsets start at 0 and rise to at most ",
               size)));
  }

  Tensor combine(const Tensor& rows, Scalar start, Reducer reducer) const {
    // A spare bag takes the indices that lie behind the last offset.
    const Shape shape{count_ + 1, rows.sym_size(1)};
    const Value all =
        detail::scatter(detail::filled(shape, start, rows.dtype()), 0,
                        detail::slice_index(bag_of_.value(), shape, 0), rows.value(), reducer);
    return Tensor(detail::slice(all, {0, detail::size_value(0), count_}));
  }

  SymInt count_;
  /// If all are equally long.
  std::optional<SymInt> length_;
  Tensor bag_of_;
};

void check_mode(const char* op, const nn::EmbeddingBagOptions& options) {
  const std::string& mode = options.mode;
  WEFT_CHECK(mode == "sum" || mode == "mean" || mode == "max", op, ": there is no mode '", mode,
             "'; expected sum, mean or max");
  WEFT_CHECK(mode != "max" || (!options.scale_grad_by_freq && !options.sparse), op,
             ": the mode max supports neither scale_grad_by_freq nor sparse");
}

Tensor new_table(const char* op, int64_t rows, int64_t width, std::optional<int64_t> padding_idx) {
  detail::check_sizes(op, {rows, width});
  Tensor table = randn({rows, width});
  if (const std::optional<int64_t> row = padding_row(op, padding_idx, table)) table[*row].zero_();
  return nn::parameter(table);
}

template <class Options>
Tensor pretrained_table(const char* op, const Tensor& embeddings, const Options& options) {
  padding_row(op, options.padding_idx, embeddings);
  eval(embeddings);
  return embeddings.detach().requires_grad_(!options.freeze);
}

template <class Options>
std::string summary(const Tensor& weight, const Options& options) {
  std::string text = concat(weight.size(0), ", ", weight.size(1));
  if (options.padding_idx) text += concat(", padding_idx=", *options.padding_idx);
  if (options.max_norm) text += concat(", max_norm=", *options.max_norm);
  if (options.norm_type != 2) text += concat(", norm_type=", options.norm_type);
  if (options.scale_grad_by_freq) text += ", scale_grad_by_freq=True";
  if (options.sparse) text += ", sparse=True";
  return text;
}

}  // namespace

Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t padding_idx,
                 bool scale_grad_by_freq, bool sparse) {
  return look_up_shaped(
      indices, weight,
      {.padding_idx = padding_idx >= 0 ? std::optional(padding_idx) : std::nullopt,
       .scale_grad_by_freq = scale_grad_by_freq,
       .sparse = sparse});
}

Tensor nn::functional::embedding(const Tensor& input, const Tensor& weight,
                                 const EmbeddingOptions& options) {
  return look_up_shaped(input, weight, options);
}

Tensor nn::functional::embedding_bag(const Tensor& input, const Tensor& weight,
                                     const Tensor& offsets, const EmbeddingBagOptions& options,
                                     const Tensor& per_sample_weights) {
  const char* op = "embedding_bag";
  check_mode(op, options);
  weft::detail::check_floating(op, weight);
  if (per_sample_weights.defined()) {
    weft::detail::check_same_dtype(op, weight, per_sample_weights);
    WEFT_CHECK(options.mode == "sum", op, ": per_sample_weights need the mode sum");
    WEFT_CHECK(per_sample_weights.sym_sizes() == input.sym_sizes(), op,
               ": per_sample_weights of shape ", per_sample_weights.sym_sizes(),
               " do not match an input of shape ", input.sym_sizes());
  }
  const Bags bags(input, offsets, options.include_last_offset);
  const std::optional<int64_t> padding = padding_row(op, options.padding_idx, weight);
  Tensor rows = look_up(op, input, weight,
                        {std::nullopt, options.max_norm, options.norm_type,
                         options.scale_grad_by_freq, options.sparse});
  const Tensor indices = input.flatten().unsqueeze(1);
  const Tensor used = padding ? Tensor(indices != *padding) : ones_like(indices, kBool);
  if (options.mode == "max") return bags.max(rows, used);

  rows = rows.to(compute_dtype(weight.dtype()));
  if (per_sample_weights.defined()) rows = rows * per_sample_weights.flatten().unsqueeze(1);
  Tensor totals = bags.sum(padding ? Tensor(where(used, rows, literal(0))) : rows);
  if (options.mode == "mean") totals = totals / maximum(bags.sum(used.to(kInt64)), literal(1));
  return totals.to(weight.dtype());
}

nn::Embedding::Embedding(int64_t num_embeddings, int64_t embedding_dim,
                         const EmbeddingOptions& options)
    : options(options),
      weight(new_table("Embedding", num_embeddings, embedding_dim, options.padding_idx)) {}

nn::Embedding nn::Embedding::from_pretrained(const Tensor& embeddings,
                                             const EmbeddingFromPretrainedOptions& options) {
  Embedding layer;
  layer.options = {options.padding_idx, options.max_norm, options.norm_type,
                   options.scale_grad_by_freq, options.sparse};
  layer.weight = pretrained_table("Embedding", embeddings, options);
  return layer;
}

std::string nn::Embedding::extra_repr() const { return summary(weight, options); }

nn::EmbeddingBag::EmbeddingBag(int64_t num_embeddings, int64_t embedding_dim,
                               EmbeddingBagOptions options)
    : options(std::move(options)),
      weight(new_table("EmbeddingBag", num_embeddings, embedding_dim, this->options.padding_idx)) {}

nn::EmbeddingBag nn::EmbeddingBag::from_pretrained(
    const Tensor& embeddings, const EmbeddingBagFromPretrainedOptions& options) {
  EmbeddingBag layer;
  layer.options = {options.max_norm,   options.norm_type, options.scale_grad_by_freq,
                   options.mode,       options.sparse,    options.include_last_offset,
                   options.padding_idx};
  layer.weight = pretrained_table("EmbeddingBag", embeddings, options);
  return layer;
}

std::string nn::EmbeddingBag::extra_repr() const {
  return concat(summary(weight, options), ", mode='", options.mode, "'");
}

}  // namespace weft
