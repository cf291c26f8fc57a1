#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <weft/weft.h>

#include "worker.h"

namespace bench {

enum class Mode { kLazy, kJit, kArtifact };

// Hands a program its tensors, already in memory: the job's arrays in order or, in a job that has
// none because it is run by hand, random ones.
class Data {
 public:
  Data(Job job, Mode mode) : job_(std::move(job)), mode_(mode) {}

  Mode mode() const { return mode_; }
  bool trains() const { return job_.program.starts_with("train_"); }
  const Sizes& sizes() const { return job_.sizes; }
  int64_t size(size_t i) const { return job_.sizes.at(i); }
  double option(const std::string& name, double otherwise) const;
  // The device and the floating-point dtype that the program runs in.
  weft::TensorOptions placement() const;

  weft::Tensor input(const Sizes& shape);
  weft::Tensor labels(int64_t batch, int64_t classes);
  weft::Tensor weight(const Sizes& shape);
  void initialize(const std::vector<weft::Tensor>& parameters);

 private:
  bool by_hand() const { return job_.inputs.empty(); }
  weft::Tensor placed(const weft::Tensor& tensor) const;

  Job job_;
  Mode mode_;
  size_t inputs_taken_ = 0;
  size_t weights_taken_ = 0;
};

}  // namespace bench
