#include "data.h"

#include <stdexcept>

namespace bench {

using namespace weft;

namespace {

Tensor read(const ArrayFile& file, const Sizes& shape) {
  if (file.shape != shape) throw std::invalid_argument(file.path + " has an unexpected shape");
  std::vector<std::byte> bytes = file.read();
  return from_blob(bytes.data(), shape, file.dtype == "int64" ? kInt64 : kFloat32).clone();
}

}  // namespace

double Data::option(const std::string& name, double otherwise) const {
  return job_.options.contains(name) ? job_.options.at(name) : otherwise;
}

TensorOptions Data::placement() const {
  return TensorOptions(job_.dtype == "bfloat16" ? kBFloat16 : kFloat32).device(job_.device);
}

Tensor Data::placed(const Tensor& tensor) const {
  Tensor result = tensor.is_floating_point() ? tensor.to(placement()) : tensor.to(job_.device);
  eval(result);
  return result;
}

Tensor Data::input(const Sizes& shape) {
  return placed(by_hand() ? randn(shape) : read(job_.inputs.at(inputs_taken_++), shape));
}

Tensor Data::labels(int64_t batch, int64_t classes) {
  return by_hand() ? placed(randint(classes, {batch})) : input({batch});
}

Tensor Data::weight(const Sizes& shape) {
  return by_hand() ? input(shape) : placed(read(job_.weights.at(weights_taken_++), shape));
}

void Data::initialize(const std::vector<Tensor>& parameters) {
  const NoGradGuard no_grad;
  for (const Tensor& parameter : parameters) {
    if (!by_hand()) {
      const ArrayFile& file = job_.weights.at(weights_taken_++);
      parameter.copy_(placed(read(file, file.shape)));
    }
    eval(parameter);
  }
}

}  // namespace bench
