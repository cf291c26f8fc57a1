#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <catch2/catch.hpp>
#include <weft/weft.h>

namespace weft::test {

using Values = std::vector<double>;

inline Values values(const Tensor& x) { return x.to_vector<double>(); }

inline Tensor floats(const Values& elements) { return tensor(elements); }

inline Tensor leaf(const Values& elements) { return tensor(elements, requires_grad()); }

inline Tensor computed(const Tensor& x) {
  eval(x);
  return x;
}

/// The programs that this process has needed, whether the disk cache had them or not.
inline int64_t programs_built() {
  const CompileStats stats = compile_stats();
  return stats.programs_compiled + stats.programs_loaded;
}

/// How often computing the tensors would run `op`.
inline int64_t count_op(const std::string& op, const std::vector<Tensor>& tensors) {
  int64_t count = 0;
  for (const KernelReport& kernel : explain(tensors).kernels)
    count += std::ranges::count(kernel.ops, op);
  return count;
}

}  // namespace weft::test
