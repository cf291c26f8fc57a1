#include <ostream>
#include <span>
#include <string>

#include "weft/frontend/tensor.h"

namespace weft {
namespace {

/// A tensor with more elements shows only the ends of each dimension.
constexpr int64_t kMostShown = 1000;
constexpr int64_t kShownAtEachEnd = 3;

template <class T>
void print(std::ostream& out, const T* first, std::span<const int64_t> sizes, bool summarise,
           size_t indent) {
  if (sizes.empty()) {
    out << *first;
    return;
  }
  int64_t stride = 1;
  for (const int64_t size : sizes.subspan(1)) stride *= size;
  const std::string separator =
      sizes.size() == 1 ? ", "
                        : "," + std::string(sizes.size() - 1, '\n') + std::string(indent + 1, ' ');
  out << '[';
  for (int64_t i = 0; i < sizes[0]; ++i) {
    if (i > 0) out << separator;
    if (summarise && i == kShownAtEachEnd && sizes[0] > 2 * kShownAtEachEnd) {
      out << "..." << separator;
      i = sizes[0] - kShownAtEachEnd;
    }
    print(out, first + (i * stride), sizes.subspan(1), summarise, indent + 1);
  }
  out << ']';
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  if (!tensor.defined()) return out << "undefined tensor";
  constexpr std::string_view kOpening = "tensor(";
  const std::vector<int64_t> sizes = tensor.sizes().vec();
  const auto print_all = [&](const auto& values) {
    print(out << kOpening, values.data(), sizes, tensor.numel() > kMostShown, kOpening.size());
  };
  if (tensor.is_floating_point()) {
    print_all(tensor.to_vector<double>());
  } else {
    print_all(tensor.to_vector<int64_t>());
  }
  return out << ", dtype=" << tensor.dtype() << ')';
}

}  // namespace weft
