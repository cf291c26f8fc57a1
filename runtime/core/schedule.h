#pragma once

#include <cstdint>
#include <span>

#include "weft/runtime/core/abi.h"

/// The schedule of a program: one position-independent block of memory, the same in the JIT, in
/// the disk cache and in an artifact.
namespace weft::core {

inline constexpr int64_t kAlignment = 64;
inline constexpr int kMaxKernelArguments = 128;
/// On a GPU, every phase runs on a one-dimensional grid of any number of blocks of this size.
inline constexpr int64_t kBlockThreads = 256;

/// Runs share `worker` of `workers` of one kernel phase. Arguments are pointers and sizes.
using KernelFunction = void (*)(const int64_t* arguments, int64_t worker, int64_t workers);

/// The arguments of a kernel, as a struct of pointers and int64s.
template <class Struct>
Struct read_arguments(const int64_t* arguments) {
  Struct named;
  __builtin_memcpy(&named, arguments, sizeof(Struct));
  return named;
}

/// A constant, or the index of a size register. The first registers hold the symbols, and each
/// later one the result of a `SizeRule`.
struct Size {
  int64_t value = 0;
  int64_t is_register = 0;
  bool operator==(const Size&) const = default;
};

struct SizeRule {
  enum class Op : int64_t { kAdd, kMultiply, kFloorDivide, kMin, kMax };
  Op op;
  Size lhs, rhs;
};

/// The program may go on only if `slack` is not negative.
struct Condition {
  Size slack;
  int64_t symbols;    ///< It is decided once this many are set.
  int64_t complaint;  ///< In `texts`.
};

/// A base address plus `offset`. Bases from `kFirstPort` on are the inputs, then the outputs.
struct Argument {
  static constexpr int64_t kZero = 0;       ///< Passes the offset itself: a size.
  static constexpr int64_t kArena = 1;      ///< Values between kernels.
  static constexpr int64_t kWorkspace = 2;  ///< Values between the phases of one kernel.
  static constexpr int64_t kScratch = 3;    ///< Private to each worker; starts with a `Fault`.
  static constexpr int64_t kFirstPort = 4;
  int64_t base;
  Size offset;
  bool operator==(const Argument&) const = default;
};

/// What a kernel reports about a value that failed a check.
struct Fault {
  int64_t check;  ///< One more than the check's position in its step; zero for none.
  int64_t value;
};

/// A run of elements within a schedule's table.
struct Range {
  int64_t first = 0;
  int64_t count = 0;
};

struct Step {
  enum class Kind : int64_t {
    kLaunch,    ///< Calls function `target` on at most `amount` workers.
    kCopy,      ///< Copies `amount` bytes to the first argument from the second.
    kReadSize,  ///< Sets symbol `target` to the int64 at the argument.
    kJump,      ///< Continues at step `target`.
    /// The same, if the bool at the argument is false. Unless it is negative, `amount` says how
    /// often that is true first.
    kJumpUnless,
  };
  Kind kind;
  int64_t target = 0;
  Size amount{};
  Range arguments{};
  Range checks{};  ///< The message of each check, in `texts`.
  /// Of a routine, the bytes of each input, of its result and of its workspace, in `sizes`.
  Range operand_bytes{};
};

struct Port {
  int64_t name;  ///< In `texts`.
  int64_t dtype, element_bytes;
  Range shape;     ///< In `sizes`.
  Range capacity;  ///< The shape with each data-dependent size at its bound.
  int64_t reuses;  ///< For an output, the input whose buffer it takes, or -1.
};

template <class T>
struct Table {
  int64_t byte_offset = 0;
  int64_t count = 0;
};

/// The header of the block; its tables follow.
struct Schedule {
  int64_t input_symbols = 0;  ///< The symbols after these are set by `kReadSize`.
  Size arena_bytes, workspace_bytes, scratch_bytes;
  Table<int64_t> symbols;  ///< Names, in `texts`.
  Table<SizeRule> rules;
  Table<Condition> conditions;
  Table<Step> steps;
  Table<Argument> arguments;
  Table<Port> inputs, outputs;
  Table<Size> sizes;
  Table<int64_t> texts;  ///< Offsets into `characters`.
  Table<char> characters;

  template <class T>
  std::span<const T> operator[](Table<T> table) const {
    const char* start = reinterpret_cast<const char*>(this) + table.byte_offset;
    return {reinterpret_cast<const T*>(start), static_cast<size_t>(table.count)};
  }

  template <class T>
  std::span<const T> slice(Table<T> table, Range range) const {
    return (*this)[table].subspan(range.first, range.count);
  }

  const char* text(int64_t index) const { return &(*this)[characters][(*this)[texts][index]]; }
  int64_t register_count() const { return symbols.count + rules.count; }
};

}  // namespace weft::core
