#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>

namespace weft::codegen {

/// Replaces the file at `path` atomically, or leaves it alone. Unlike `llvm::writeToOutput`, this
/// reports a full disk rather than aborting, and installs no signal handlers in the host.
inline llvm::Error write_file(const std::string& path, llvm::StringRef contents) {
  namespace fs = llvm::sys::fs;
  int descriptor = -1;
  llvm::SmallString<128> temporary;
  std::error_code error = fs::createUniqueFile(path + ".%%%%%%%%", descriptor, temporary);
  if (error) return llvm::errorCodeToError(error);

  llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
  out << contents;
  out.close();
  error = out.has_error() ? out.error() : fs::rename(temporary, path);
  out.clear_error();
  if (error) (void)fs::remove(temporary);
  return llvm::errorCodeToError(error);
}

}  // namespace weft::codegen
