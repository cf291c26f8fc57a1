#include "weft/nn/data/batches.h"

#include <numeric>
#include <random>

#include "weft/frontend/eval.h"
#include "weft/frontend/live.h"
#include "weft/frontend/ops.h"
#include "weft/nn/saved_state.h"

namespace weft::data {
namespace {

int64_t parts(int64_t total, int64_t part, bool only_whole) {
  return total / part + (total % part != 0 && !only_whole ? 1 : 0);
}

}  // namespace

BatchSource::BatchSource(const Tensors& tensors, const BatchOptions& options) : options_(options) {
  WEFT_CHECK(!tensors.empty(), "Batches: got no tensors");
  WEFT_CHECK(options.batch_size > 0, "Batches: batch_size must be positive, but is ",
             options.batch_size);
  WEFT_CHECK(options.rank >= 0 && options.rank < options.num_replicas, "Batches: there is no rank ",
             options.rank, " among ", options.num_replicas, " replicas");
  for (const Tensor& samples : tensors) {
    WEFT_CHECK(samples.dim() > 0, "Batches: a tensor is 0-d, and has no samples");
    WEFT_CHECK(samples.size(0) == tensors[0].size(0),
               "Batches: the first dimensions differ between shapes ", tensors[0].sym_sizes(),
               " and ", samples.sym_sizes());
    tensors_.push_back(samples.detach().clone());
  }
  WEFT_CHECK(size() > 0, "Batches: ", tensors[0].size(0), " samples give no batch of ",
             options.batch_size, options.num_replicas > 1 ? " to each replica" : "");
  eval(tensors_);

  const bool draws_seed = options.shuffle && !options.seed && options.num_replicas == 1;
  seed_ = draws_seed ? randint(INT64_MAX, {}).item<int64_t>() : options.seed.value_or(0);
}

int64_t BatchSource::share() const {
  return parts(tensors_[0].size(0), options_.num_replicas, options_.drop_last);
}

int64_t BatchSource::size() const {
  return parts(share(), options_.batch_size, options_.drop_last);
}

void BatchSource::draw_order() {
  std::vector<int64_t> all(tensors_[0].size(0));
  std::ranges::iota(all, 0);
  if (options_.shuffle) {
    std::seed_seq seeds{seed_, seed_ >> 32, epoch_};
    std::ranges::shuffle(all, std::mt19937_64(seeds));
  }
  std::vector<int64_t> own(share());
  for (size_t i = 0; i < own.size(); ++i)
    own[i] = all[(i * options_.num_replicas + options_.rank) % all.size()];
  const Tensor order = tensor(own);
  Tensors orders;
  for (const Tensor& samples : tensors_) orders.push_back(order.to(samples.device()));
  orders_ = std::move(orders);
}

Tensors BatchSource::next_batch() {
  WEFT_CHECK(!detail::is_recording(),
             "Batches: jit would repeat one batch forever; pass the batch in as arguments");
  if (orders_.empty()) draw_order();
  const int64_t start = position_ * options_.batch_size;
  const int64_t length = std::min(options_.batch_size, share() - start);
  Tensors batch;
  for (size_t i = 0; i < tensors_.size(); ++i)
    batch.push_back(tensors_[i].index_select(0, orders_[i].narrow(0, start, length)));
  if (++position_ == size()) {
    position_ = 0;
    ++epoch_;
    orders_.clear();
  }
  return batch;
}

TensorMap BatchSource::state_dict() const {
  return {{"seed", tensor(seed_)},
          {"epoch", tensor(epoch_)},
          {"position", tensor(position_)},
          {"size", tensor(size())}};
}

void BatchSource::load_state_dict(const TensorMap& entries) {
  detail::SavedState saved("Batches", entries);
  const auto seed = saved.take("seed", {}).item<int64_t>();
  const int64_t epoch = saved.take_count("epoch");
  const int64_t position = saved.take_count("position");
  const int64_t saved_size = saved.take_count("size");
  if (position > 0 && (saved_size != size() || position >= size()))
    saved.refuse("it stopped at batch ", position, " of ", saved_size, ", but there are ", size());
  saved.check_all_taken();

  seed_ = seed;
  epoch_ = epoch;
  position_ = position;
  orders_.clear();
}

}  // namespace weft::data
