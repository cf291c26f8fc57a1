#pragma once

#include <optional>
#include <string>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

/// Compiled code, shared by the processes of one user. The cache only ever saves time: an entry
/// that is missing, damaged or cannot be written is compiled again.
namespace weft::codegen {

/// A 128-bit hash, in hexadecimal, of `parts` and of this build of Weft.
std::string cache_key(llvm::ArrayRef<llvm::StringRef> parts);

std::optional<std::string> read_cache(const std::string& key);
void write_cache(const std::string& key, llvm::StringRef contents);

}  // namespace weft::codegen
