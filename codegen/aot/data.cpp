#include "weft/codegen/aot/data.h"

#include <format>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include "weft/runtime/core/schedule.h"

namespace weft::codegen::aot {
namespace {

llvm::StringRef contents_of(const Buffer& buffer) {
  return {reinterpret_cast<const char*>(buffer.data()), static_cast<size_t>(buffer.size())};
}

/// Never empty, because kernels may read the first element of an empty tensor.
llvm::StringRef padding_after(const Buffer& buffer) {
  static constexpr char kZeros[core::kAlignment] = {};
  return {kZeros, static_cast<size_t>(core::kAlignment - (buffer.size() % core::kAlignment))};
}

}  // namespace

Data::Data() : identity_(core::kAlignment, '\0') {}

int64_t Data::add(const BufferRef& buffer) {
  const llvm::XXH128_hash_t hash =
      llvm::xxh3_128bits(llvm::arrayRefFromStringRef(contents_of(*buffer)));
  const auto [known, is_new] = offsets_.try_emplace({hash.low64, hash.high64}, size_);
  if (!is_new) return known->second;

  buffers_.push_back(buffer);
  size_ += buffer->size() + std::ssize(padding_after(*buffer));
  const uint64_t chained = llvm::xxh3_64bits(std::format("{}{}", identity_, hash.low64));
  std::format_to(identity_.begin(), "Weft weights {:016x}\n", chained);
  return known->second;
}

Pieces Data::pieces() const {
  Pieces all{identity_};
  for (const BufferRef& buffer : buffers_)
    all.append({contents_of(*buffer), padding_after(*buffer)});
  return all;
}

}  // namespace weft::codegen::aot
