#pragma once

#include <map>
#include <string>

#include "weft/codegen/files.h"
#include "weft/runtime/buffer.h"
#include "weft/runtime/core/schedule.h"

namespace weft::codegen::aot {

/// An artifact's weights and initial state as one block, in which equal tensors lie once. It is
/// never put together in memory.
class Data {
 public:
  Data();

  /// Returns the offset.
  int64_t add(const BufferRef& buffer);

  int64_t size() const { return size_; }
  /// The start of the block, which names the format and has a hash of the rest.
  llvm::StringRef identity() const { return identity_; }
  Pieces pieces() const;

 private:
  std::string identity_;
  std::vector<BufferRef> buffers_;
  int64_t size_ = core::kAlignment;
  std::map<std::pair<uint64_t, uint64_t>, int64_t> offsets_;
};

}  // namespace weft::codegen::aot
