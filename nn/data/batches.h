#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <optional>

#include "weft/frontend/files/files.h"
#include "weft/frontend/tensor.h"

namespace weft::data {

struct BatchOptions {
  int64_t batch_size = 1;
  bool shuffle = false;
  bool drop_last = false;
  /// Of the shuffle. By default it is drawn, or 0 if there are replicas, which must agree on it.
  std::optional<int64_t> seed{};
  /// Replica `rank` takes every `num_replicas`th sample of each epoch. The first samples are
  /// repeated to make the shares equal; with `drop_last`, the last ones are left out instead.
  int64_t num_replicas = 1;
  int64_t rank = 0;
};

/// All of `Batches` that does not depend on the number of its tensors.
class BatchSource {
 public:
  BatchSource(const Tensors& tensors, const BatchOptions& options);

  /// The batches of an epoch.
  int64_t size() const;
  /// The epochs that have been handed out in full.
  int64_t epoch() const { return epoch_; }

  TensorMap state_dict() const;
  void load_state_dict(const TensorMap& entries);

 protected:
  Tensors next_batch();

 private:
  /// The samples that this replica has in each epoch.
  int64_t share() const;
  void draw_order();

  Tensors tensors_;
  BatchOptions options_;
  int64_t seed_ = 0;
  int64_t epoch_ = 0;
  int64_t position_ = 0;
  /// This epoch's samples, on each tensor's device. Empty until they are needed.
  Tensors orders_;
};

/// Batches along the first dimension of some tensors, as those are now:
///
///     data::Batches batches({images, labels}, {.batch_size = 64, .shuffle = true});
///     while (batches.epoch() < 10)
///       for (auto [x, y] : batches) ...
///
/// A loop goes through the rest of the current epoch, so one that is resumed from a checkpoint
/// carries on where it stopped.
template <size_t Count>
class Batches : public BatchSource {
 public:
  using Batch = std::array<Tensor, Count>;

  explicit Batches(const Tensor (&tensors)[Count], const BatchOptions& options = {})
      : BatchSource(Tensors(tensors, tensors + Count), options) {}

  /// Goes on from one epoch into the next.
  Batch next() {
    Batch batch;
    std::ranges::copy(next_batch(), batch.begin());
    return batch;
  }

  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    explicit Iterator(Batches& source) : source_(&source), epoch_(source.epoch()) { ++*this; }

    const Batch& operator*() const { return batch_; }
    Iterator& operator++() {
      batch_ = source_->epoch() == epoch_ ? source_->next() : Batch();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return !batch_[0].defined(); }

   private:
    Batches* source_;
    int64_t epoch_;
    Batch batch_;
  };

  Iterator begin() { return Iterator(*this); }
  std::default_sentinel_t end() const { return {}; }
};

}  // namespace weft::data
