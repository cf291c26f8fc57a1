// Computes one known value and prints what that took, for disk_cache.cpp.

#include <iostream>

#include <weft/weft.h>

int main() {
  const weft::Tensor x = weft::arange(1000, weft::kFloat64);
  const auto value = (x - x.mean()).abs().cumsum(0).max().item<int64_t>();
  const weft::CompileStats stats = weft::compile_stats();
  std::cout << value << ' ' << stats.programs_compiled << ' ' << stats.kernels_compiled << ' '
            << stats.programs_loaded << '\n';
}
