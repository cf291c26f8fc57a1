#pragma once

#include <weft/runtime.h>

#include "compiler/scratch.h"
#include "compiler/values.h"

namespace weft::test {

struct SavedModel {
  explicit SavedModel(const CompiledModel& compiled) { compiled.save(path); }

  ScratchFolder folder;
  std::filesystem::path path = folder.path() / "net.so";
};

inline Tensor as_tensor(const runtime::Array& array) {
  return stored(from_blob(array.abi().data, array.shape(), DType(array.dtype())).clone());
}

}  // namespace weft::test
