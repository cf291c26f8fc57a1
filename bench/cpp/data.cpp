#include "data.h"

#include <stdexcept>

namespace bench {

using namespace weft;

namespace {

Tensor in_memory(Tensor tensor) {
  eval(tensor);
  return tensor;
}

Tensor read(const ArrayFile& file, const Sizes& shape) {
  if (file.shape != shape) throw std::invalid_argument(file.path + " has an unexpected shape");
  std::vector<std::byte> bytes = file.read();
  return in_memory(
      from_blob(bytes.data(), shape, file.dtype == "int64" ? kInt64 : kFloat32).clone());
}

}  // namespace

double Data::option(const std::string& name, double otherwise) const {
  return job_.options.contains(name) ? job_.options.at(name) : otherwise;
}

Tensor Data::input(const Sizes& shape) {
  return by_hand() ? in_memory(randn(shape)) : read(job_.inputs.at(inputs_taken_++), shape);
}

Tensor Data::labels(int64_t batch, int64_t classes) {
  return by_hand() ? in_memory(randint(classes, {batch})) : input({batch});
}

Tensor Data::weight(const Sizes& shape) {
  return by_hand() ? input(shape) : read(job_.weights.at(weights_taken_++), shape);
}

void Data::initialize(const std::vector<Tensor>& parameters) {
  const NoGradGuard no_grad;
  for (const Tensor& parameter : parameters) {
    if (!by_hand()) {
      const ArrayFile& file = job_.weights.at(weights_taken_++);
      parameter.copy_(read(file, file.shape));
    }
    eval(parameter);
  }
}

}  // namespace bench
