#pragma once

#include "weft/codegen/files.h"
#include "weft/codegen/settings.h"
#include "weft/runtime/check.h"

namespace weft::codegen {

/// If `WEFT_DUMP_DIR` is set, writes a file there.
inline void dump(const std::string& name, llvm::function_ref<void(llvm::raw_ostream&)> write) {
  const std::optional<std::string>& folder = settings().dump_folder;
  if (!folder) return;
  std::string text;
  llvm::raw_string_ostream out(text);
  write(out);
  (void)llvm::sys::fs::create_directories(*folder);
  llvm::Error error = write_file(*folder + "/" + name, text);
  WEFT_CHECK(!error, "cannot write to WEFT_DUMP_DIR: ", llvm::toString(std::move(error)));
}

}  // namespace weft::codegen
