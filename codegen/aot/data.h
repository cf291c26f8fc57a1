#pragma once

#include <map>
#include <string>

#include "weft/runtime/buffer.h"

namespace weft::codegen::aot {

/// An artifact's weights and initial state as one block, in which equal tensors lie once.
class Data {
 public:
  Data();

  /// Returns the offset.
  int64_t add(const Buffer& buffer);

  const std::string& bytes() const { return bytes_; }
  /// The start of `bytes`, which names the format and has a hash of the rest.
  std::string_view identity() const;

 private:
  std::string bytes_;
  std::map<std::pair<uint64_t, uint64_t>, int64_t> offsets_;
};

}  // namespace weft::codegen::aot
