#pragma once

#include <vector>

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>

namespace weft::codegen {

/// Bytes that follow one another.
using Pieces = llvm::SmallVector<llvm::StringRef, 1>;

struct FileContents {
  std::string path;
  Pieces contents;
};

/// Replaces each file atomically, once all have been written. Unlike `llvm::writeToOutput`, this
/// reports a full disk rather than aborting, and installs no signal handlers in the host. An error
/// starts with the path.
inline llvm::Error write_files(llvm::ArrayRef<FileContents> files) {
  namespace fs = llvm::sys::fs;
  std::vector<llvm::SmallString<128>> temporaries;
  const llvm::scope_exit clean_up([&] {
    for (const auto& temporary : temporaries) (void)fs::remove(temporary);
  });
  for (const auto& [path, contents] : files) {
    int descriptor = -1;
    llvm::SmallString<128> temporary;
    std::error_code error = fs::is_directory(path)
                                ? std::make_error_code(std::errc::is_a_directory)
                                : fs::createUniqueFile(path + ".%%%%%%%%", descriptor, temporary);
    if (error) return llvm::createFileError(path, error);
    temporaries.push_back(temporary);
    llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
    for (const llvm::StringRef piece : contents) out << piece;
    out.close();
    error = out.error();
    out.clear_error();
    if (error) return llvm::createFileError(path, error);
  }
  for (; !temporaries.empty(); temporaries.pop_back()) {
    const std::string& path = files[temporaries.size() - 1].path;
    if (const std::error_code error = fs::rename(temporaries.back(), path))
      return llvm::createFileError(path, error);
  }
  return llvm::Error::success();
}

inline llvm::Error write_file(const std::string& path, llvm::StringRef contents) {
  return write_files(FileContents{path, {contents}});
}

}  // namespace weft::codegen
