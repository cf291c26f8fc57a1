#include "weft/codegen/aot/data.h"

#include <format>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include "weft/runtime/core/schedule.h"

namespace weft::codegen::aot {

Data::Data() : bytes_(core::kAlignment, '\0') {}

int64_t Data::add(const Buffer& buffer) {
  const llvm::StringRef contents(reinterpret_cast<const char*>(buffer.data()), buffer.size());
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(contents));
  const auto [known, is_new] = offsets_.try_emplace({hash.low64, hash.high64}, std::ssize(bytes_));
  if (!is_new) return known->second;

  bytes_ += contents;
  // Kernels may read the first element of an empty tensor.
  bytes_.resize(((bytes_.size() / core::kAlignment) + 1) * core::kAlignment);
  const uint64_t chained = llvm::xxh3_64bits(std::format("{}{}", identity(), hash.low64));
  std::format_to(bytes_.begin(), "Weft weights {:016x}\n", chained);
  return known->second;
}

std::string_view Data::identity() const { return std::string_view(bytes_).substr(0, core::kAlignment); }

}  // namespace weft::codegen::aot
