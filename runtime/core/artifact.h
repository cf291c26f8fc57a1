#pragma once

#include "weft/runtime/core/abi.h"
#include "weft/runtime/core/schedule.h"

/// What the compiler defines in each artifact, in `codegen/aot/tables.cpp`. Every field is one
/// 64-bit word, and a `List` two.
namespace weft::core {

class Engine;

template <class T>
struct List {
  const T* items;
  int64_t count;

  const T* begin() const { return items; }
  const T* end() const { return items + count; }
  const T& operator[](int64_t position) const { return items[position]; }
};

/// One entry point for one kind of chip.
struct Code {
  /// Its inputs are the caller's, the states that it reads, and its weights. Its outputs are the
  /// states that it writes, and the caller's.
  const Schedule* schedule;
  /// Each a `KernelFunction`, or the name of an entry in the PTX at the same position of `modules`.
  List<void*> functions;
  const char* const* modules;
};

struct Variant {
  /// The lowest `cpu_level` that runs it.
  int64_t level;
  /// One for each entry point.
  const Code* codes;
};

struct Bindings {
  /// Positions among the artifact's states.
  List<int64_t> read, written;
  /// Offsets into its data.
  List<int64_t> weights;
};

struct InitialState {
  int64_t offset, bytes;
};

struct Artifact {
  weft_description description;
  /// `weft_make_cpu_engine` or `weft_make_cuda_engine`. The linker drops the other.
  Engine* (*make_engine)();
  /// The best first.
  List<Variant> variants;
  /// One for each entry point.
  const Bindings* bindings;
  List<InitialState> states;
  /// The weights and the initial state. The first `kAlignment` bytes identify the rest, which is
  /// left out if there is a `data_file` beside the library.
  const char* data;
  int64_t data_bytes;
  const char* data_file;
};

}  // namespace weft::core

extern "C" const weft::core::Artifact weft_artifact;
