#include "weft/nn/distributed/data_parallel.h"

#include <exception>
#include <functional>
#include <map>

#include "weft/frontend/autograd.h"
#include "weft/frontend/eval.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/live.h"
#include "weft/frontend/ops.h"
#include "weft/runtime/check.h"

namespace weft::distributed {
namespace {

/// Parameters of one dtype, whose gradients make one message.
struct Bucket {
  Tensors parameters;
  size_t bytes = 0;
};

template <class T>
std::span<T> elements_of(const Tensor& flat) {
  return {flat.data_ptr<T>(), static_cast<size_t>(flat.numel())};
}

}  // namespace

DataParallel::DataParallel(ProcessGroup& group, nn::ModuleBase& module, DataParallelOptions options)
    : group_(&group), module_(&module), options_(options) {
  WEFT_CHECK(options.bucket_cap_mb > 0, "DataParallel: bucket_cap_mb must be positive, but is ",
             options.bucket_cap_mb);
  broadcast();
}

void DataParallel::agree(const char* op, const Tensors& tensors, std::vector<double>& votes) {
  std::exception_ptr error;
  try {
    eval(tensors);
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  votes.push_back(error ? 1 : 0);
  group_->all_reduce(votes);
  if (error) std::rethrow_exception(error);
  WEFT_CHECK(votes.back() == 0, op, ": the computation failed in ", votes.back(), " of the other ",
             group_->size() - 1, " processes");
  votes.pop_back();
}

void DataParallel::broadcast() {
  const NoGradGuard no_grad;
  Tensors tensors;
  std::string layout = concat(options_.bucket_cap_mb);
  for (const auto& [name, value] : module_->state_dict()) {
    tensors.push_back(value);
    layout += concat(name, value.dtype(), value.sym_sizes());
  }
  const size_t own = std::hash<std::string>()(layout);
  size_t first = own;
  group_->broadcast(std::as_writable_bytes(std::span(&first, 1)));
  std::vector<double> differing{first != own ? 1.0 : 0.0};
  agree("DataParallel", tensors, differing);
  WEFT_CHECK(differing[0] == 0, "DataParallel: the names, shapes, dtypes or options in ",
             differing[0], " of the processes differ from those of rank 0");

  for (const Tensor& value : tensors) {
    const Tensor message = value.cpu().clone();
    group_->broadcast({static_cast<std::byte*>(message.data_ptr()), message.nbytes()});
    value.copy_(message);
  }
  eval(tensors);
}

void DataParallel::average_gradients() {
  WEFT_CHECK(!weft::detail::is_recording(), "average_gradients: jit cannot record a message");
  const NoGradGuard no_grad;
  const Tensors parameters = module_->parameters();
  Tensors grads;
  std::vector<double> holders;
  for (const Tensor& parameter : parameters) {
    holders.push_back(parameter.grad().defined() ? 1 : 0);
    if (parameter.grad().defined()) grads.push_back(parameter.grad());
  }
  agree("average_gradients", grads, holders);

  std::map<DType, Bucket> buckets;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (holders[i] == 0) continue;
    Bucket& bucket = buckets[compute_dtype(parameters[i].dtype())];
    bucket.parameters.push_back(parameters[i]);
    bucket.bytes += parameters[i].nbytes();
    if (static_cast<double>(bucket.bytes) >= options_.bucket_cap_mb * (1 << 20))
      average_bucket(std::exchange(bucket, {}).parameters);
  }
  for (const auto& [dtype, bucket] : buckets) {
    if (!bucket.parameters.empty()) average_bucket(bucket.parameters);
  }
}

void DataParallel::average_bucket(const Tensors& parameters) {
  // MPI has no 16-bit floats, and a long sum of them would be poor.
  const DType wide = compute_dtype(parameters[0].dtype());
  Tensors parts;
  for (const Tensor& parameter : parameters) {
    const Tensor grad = parameter.grad().defined() ? parameter.grad() : zeros_like(parameter);
    parts.push_back(grad.cpu().flatten().to(wide));
  }
  const Tensor message = cat(parts) / group_->size();
  if (wide == kFloat64) {
    group_->all_reduce(elements_of<double>(message));
  } else {
    group_->all_reduce(elements_of<float>(message));
  }

  const Tensor means = message.clone();  // Once: each op on exposed memory copies all of it.
  for (int64_t start = 0; const Tensor& parameter : parameters) {
    const Tensor mean = means.narrow(0, start, parameter.numel()).view_as(parameter);
    parameter.mutable_grad() = mean.to(parameter.options()).clone();
    start += parameter.numel();
  }
}

}  // namespace weft::distributed
