#pragma once

#include <sstream>

#include <weft/weft.h>

#include "compiler/scratch.h"

namespace weft::test {

namespace fs = std::filesystem;

inline fs::path sample(const std::string& name) { return fs::path(WEFT_SAMPLES) / name; }

inline Tensor counting(DType dtype) { return arange(24).view({2, 3, 4}).to(dtype); }

inline TensorMap counting_in_each_dtype() {
  TensorMap tensors;
  for (size_t i = 0; i < kDTypes.size(); ++i)
    tensors.emplace(kDTypes[i].name, counting(static_cast<DType>(i)));
  return tensors;
}

inline std::string bytes_of(const Tensor& tensor) {
  std::ostringstream out;
  write_raw(tensor, out);
  return out.str();
}

inline bool identical(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.sizes() == b.sizes() && bytes_of(a) == bytes_of(b);
}

inline bool identical(const TensorMap& a, const TensorMap& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.first == y.first && identical(x.second, y.second);
  });
}

inline void write_file(const fs::path& path, const std::string& bytes) {
  REQUIRE(std::ofstream(path, std::ios::binary) << bytes);
}

/// A safetensors file with a header of the test's own.
inline std::string safetensors(const std::string& header, const std::string& data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

}  // namespace weft::test
