#include "weft/ir/graph/report.h"

#include <ostream>
#include <utility>

namespace weft {
namespace {

template <class T>
void print_list(std::ostream& out, const std::vector<T>& items) {
  for (const char* separator = ""; const T& item : items)
    out << std::exchange(separator, ", ") << item;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Explanation& explanation) {
  const size_t count = explanation.kernels.size();
  out << count << (count == 1 ? " kernel, " : " kernels, ") << explanation.arena_bytes
      << " bytes between them\n";
  for (int number = 0; const KernelReport& kernel : explanation.kernels) {
    out << "kernel " << number++ << ": " << (kernel.ops.empty() ? "copy" : "");
    print_list(out, kernel.ops);
    out << "\n  stores ";
    print_list(out, kernel.stored);
    out << " because " << kernel.reason << "\n  " << kernel.schedule << '\n';
  }
  return out;
}

}  // namespace weft
