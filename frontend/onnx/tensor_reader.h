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

  struct DataFile {
    BufferRef bytes;
    /// Tensors share no bytes, since one may be overwritten after its last use.
    size_t lent_until = 0;
  };

  BufferRef external_elements(Keys keys, DType dtype, int64_t expected);
  std::filesystem::path locate(const std::string& location) const;

  std::filesystem::path file_;
  std::map<std::string, DataFile> opened_;
};

}  // namespace weft::onnx
