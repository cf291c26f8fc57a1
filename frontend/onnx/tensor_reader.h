#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "weft/frontend/value.h"

namespace weft::onnx {

struct StoredTensor {
  std::string name;
  int64_t type = 0;
  /// Null if Weft lacks that type.
  detail::Value value;
};

/// Decodes the tensors of one file, whose elements may lie in other files beside it.
class TensorReader {
 public:
  explicit TensorReader(std::filesystem::path file) : file_(std::move(file)) {}

  StoredTensor read(std::string_view message);

 private:
  using Keys = std::map<std::string, std::string>;

  std::string_view external_bytes(Keys keys, int64_t expected);
  std::filesystem::path locate(const std::string& location) const;

  std::filesystem::path file_;
  std::map<std::string, BufferRef> opened_;
};

}  // namespace weft::onnx
