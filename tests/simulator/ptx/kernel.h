#pragma once

// A kernel as it is run: one flat list of instructions, with every call inlined.

#include <array>
#include <string>
#include <vector>

#include "simulator/api.h"
#include "simulator/ptx/type.h"

namespace weft::simulator {

constexpr int kWarpSize = 32;

/// A set of a warp's lanes.
using Mask = uint32_t;
constexpr Mask kAllLanes = ~Mask{0};

/// Literals and special registers are registers too, which are filled before a warp starts.
using Register = uint32_t;
constexpr Register kZero = 0;
constexpr Register kSink = 1;  ///< takes results that nothing reads

/// Constant memory is global memory that cannot be written. The parameters of calls are local.
enum class Space : uint8_t { kGlobal, kShared, kLocal, kParameter, kGeneric };

/// A generic address is an address in a space plus that space's window.
constexpr int kWindowShift = 48;
constexpr Address window_of(Space space) { return static_cast<Address>(space) << kWindowShift; }
constexpr Space space_of(Address generic) {
  return generic < window_of(Space::kGeneric) ? static_cast<Space>(generic >> kWindowShift)
                                              : Space::kGlobal;
}

enum class Flow : uint8_t {
  kNext,
  kBranch,         ///< to the label `immediate`
  kIndexedBranch,  ///< to entry `in[0]` of the table `immediate`
  kExit,
  kCollective,  ///< runs when the lanes in `members` have all arrived
  kBarrier,     ///< waits for the block; `immediate` is a BarrierResult of the predicates `in[1]`
};

enum BarrierResult : uint8_t { kCountOfTrue, kAllTrue, kAnyTrue };

enum class Rounding : uint8_t { kNearest, kTowardZero, kDown, kUp };

/// How a floating-point instruction treats its operands and its result.
struct FloatMode {
  Rounding rounding = Rounding::kNearest;
  bool to_integer = false;
  bool flush = false;     ///< .ftz
  bool saturate = false;  ///< .sat
  bool relu = false;
  bool finite = false;  ///< .satfinite

  bool operator==(const FloatMode&) const = default;
};

class Warp;
struct Instruction;
using Handler = void (*)(Warp&, const Instruction&);

struct Instruction {
  Handler run = nullptr;
  Flow flow = Flow::kNext;
  Type type{};
  Type source_type{};
  Space space = Space::kGeneric;
  uint8_t count = 1;  ///< of a vector's elements, or of matrices
  FloatMode mode{};
  uint64_t immediate = 0;  ///< an address's offset, or whatever else `run` needs
  std::array<Register, 4> out{kSink, kSink, kSink, kSink};
  std::array<Register, 10> in{};
  Register members = kZero;
  Register guard = kZero;
  bool skip_if = true;  ///< the value of the guard that turns the instruction off
  int line = 0;
};

/// The shared, local or parameter variables of a kernel. They are packed in storage, but their
/// addresses lie far apart, and are aligned no better than was declared.
struct Segment {
  static constexpr int kSpacingShift = 20;

  struct Variable {
    std::string name;
    Address address;
    uint64_t offset;
    uint64_t bytes;
  };

  std::vector<Variable> variables;
  uint64_t bytes = 0;

  Address add(std::string_view name, uint64_t size, uint64_t alignment) {
    const Address address = ((variables.size() + 1) << kSpacingShift) + alignment;
    const uint64_t offset = (bytes + alignment - 1) / alignment * alignment;
    variables.push_back({std::string(name), address, offset, size});
    bytes = offset + size;
    return address;
  }
};

struct Dim3 {
  uint32_t x = 1, y = 1, z = 1;

  bool operator==(const Dim3&) const = default;
  uint64_t volume() const { return uint64_t{x} * y * z; }
  Dim3 position_of(uint64_t index) const {
    return {static_cast<uint32_t>(index % x), static_cast<uint32_t>(index / x % y),
            static_cast<uint32_t>(index / x / y)};
  }
};

/// All that special registers tell a thread.
struct ThreadIdentity {
  Dim3 grid, block, block_position, position;
  uint32_t index;  ///< within the block
  uint32_t dynamic_shared_bytes;
};

using SpecialRegister = uint64_t (*)(const ThreadIdentity&);

struct Kernel {
  std::string name;
  std::string_view text;  ///< of the whole module
  std::vector<Instruction> code;
  std::vector<uint32_t> labels;                     ///< positions in `code`
  std::vector<std::vector<uint32_t>> label_tables;  ///< indices into `labels`

  Register registers = kSink + 1;
  std::vector<std::pair<Register, uint64_t>> literals;
  std::vector<std::pair<Register, SpecialRegister>> specials;

  Segment parameters, local;
  Segment shared;  ///< its first variable stands for dynamic shared memory, and has no size here

  uint64_t max_threads = 1024;
  std::optional<Dim3> required_block;

  bool has_barriers = false;
  bool has_fences = false;      ///< so it may order writes in ways that are not tracked
  unsigned shared_granule = 4;  ///< divides the size of every access to shared memory
};

}  // namespace weft::simulator
