#pragma once

#include <span>
#include <vector>

#include "weft/nn/module.h"

namespace weft::distributed {

/// The processes that train together; mpi.h has such a group. All of them make the same calls in
/// the same order.
class ProcessGroup {
 public:
  virtual ~ProcessGroup() = default;

  virtual int64_t rank() const = 0;
  virtual int64_t size() const = 0;
  /// Gives every process the bytes of rank 0.
  virtual void broadcast(std::span<std::byte> bytes) = 0;
  /// Gives every process the elementwise sums.
  virtual void all_reduce(std::span<float> numbers) = 0;
  virtual void all_reduce(std::span<double> numbers) = 0;
};

struct DataParallelOptions {
  /// Gradients travel together, in messages of about this many MiB.
  double bucket_cap_mb = 25;
};

/// Keeps the replicas of a module equal, while each trains on its own share of a batch. The group
/// and the module must outlive it. An error in one process is thrown in all, so none waits forever.
class DataParallel {
 public:
  /// Starts with `broadcast`.
  DataParallel(ProcessGroup& group, nn::ModuleBase& module, DataParallelOptions options = {});

  /// Gives every replica the parameters and buffers of rank 0.
  void broadcast();

  /// Between `backward` and the optimiser's step: computes the gradients, and replaces each by its
  /// mean over the replicas. One that only some replicas have counts as zero in the others.
  void average_gradients();

 private:
  /// Computes `tensors`, and sums `votes` over the replicas.
  void agree(const char* op, const Tensors& tensors, std::vector<double>& votes);
  void average_bucket(const Tensors& parameters);

  ProcessGroup* group_;
  nn::ModuleBase* module_;
  DataParallelOptions options_;
};

}  // namespace weft::distributed
