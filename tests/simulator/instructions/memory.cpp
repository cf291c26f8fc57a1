// Loads, stores, atomics and asynchronous copies.

#include <algorithm>
#include <cstring>

#include "simulator/failure.h"
#include "simulator/instructions/families.h"
#include "simulator/instructions/formats.h"
#include "simulator/instructions/lanewise.h"

namespace weft::simulator {
namespace {

constexpr unsigned kWidestAccess = 16;

template <typename T>
void load(Warp& warp, const Instruction& instruction) {
  const int count = instruction.count;
  Cursor cursor(warp.memory(), instruction, Use::kRead, sizeof(T) * count);
  const std::byte* sources[kWarpSize];
  warp.for_each_lane([&](int lane) {
    sources[lane] = cursor.at(warp.thread(lane), warp.address(instruction, lane));
  });
  const Type type = instruction.type.is_signed() ? instruction.type : kU64;
  for (int i = 0; i < count; ++i) {
    Row& result = warp[instruction.out[i]];
    for_each_bit(warp.active(), [&](int lane) {
      T value;
      std::memcpy(&value, sources[lane] + i * sizeof(T), sizeof(T));
      result[lane] = type.extend(value);
    });
  }
}

template <typename T>
void store(Warp& warp, const Instruction& instruction) {
  Cursor cursor(warp.memory(), instruction, Use::kWrite, sizeof(T) * instruction.count);
  warp.for_each_lane([&](int lane) {
    T values[4];
    for (int i = 0; i < instruction.count; ++i) values[i] = warp[instruction.in[1 + i]][lane];
    cursor.write(warp.thread(lane), warp.address(instruction, lane), values);
  });
}

/// Takes what loads, stores and atomics have in common, up to their operands.
Instruction take_access(Decoding& d) {
  Kernel& kernel = d.builder().kernel();
  if (d.take_any({"acquire", "release", "acq_rel"})) kernel.has_fences = true;
  d.ignore({"weak",
            "relaxed",
            "volatile",
            "cta",
            "cluster",
            "gpu",
            "sys",
            "nc",
            "ca",
            "cg",
            "cs",
            "lu",
            "cv",
            "wb",
            "wt",
            "L1::evict_normal",
            "L1::evict_unchanged",
            "L1::evict_first",
            "L1::evict_last",
            "L1::no_allocate",
            "L2::64B",
            "L2::128B",
            "L2::256B"});
  Instruction access{.type = d.take_type(), .space = d.take_space()};
  access.count = d.take("v4") ? 4 : d.take("v2") ? 2 : 1;
  const unsigned bytes = access.type.bytes() * access.count;
  d.expect(bytes > 0 && bytes <= kWidestAccess);
  if (access.space == Space::kShared || access.space == Space::kGeneric)
    kernel.shared_granule = std::min(kernel.shared_granule, bytes);
  return access;
}

void decode_ld(Decoding& d) {
  constexpr Handler kLoads[] = {load<uint8_t>, load<uint16_t>, load<uint32_t>, load<uint64_t>};
  Instruction access = take_access(d);
  access.run = kLoads[std::countr_zero(access.type.bytes())];
  d.expect(d.take_results(access) == access.count);
  d.take_address(access);
  d.emit(access);
}

void decode_st(Decoding& d) {
  constexpr Handler kStores[] = {store<uint8_t>, store<uint16_t>, store<uint32_t>, store<uint64_t>};
  Instruction access = take_access(d);
  access.run = kStores[std::countr_zero(access.type.bytes())];
  d.take_address(access);
  d.expect(d.take_sources(access.type, access, 1) == access.count);
  d.emit(access);
}

struct Update {
  uint64_t old, b, c;
  Type type;
  Space space;

  bool old_is_less() const { return type.rank(old) < type.rank(b); }
};

uint64_t atomic_sum(const Update& x) {
  if (!x.type.is_float()) return x.old + x.b;
  // In global memory, single precision flushes subnormals.
  const bool flush = x.type == kF32 && x.space == Space::kGlobal;
  const Type type = x.type.element();
  uint64_t result = 0;
  for (int shift = 0; shift < x.type.count * type.bits; shift += type.bits) {
    const double sum =
        read_float(type, x.old >> shift, flush) + read_float(type, x.b >> shift, flush);
    result |= write_float(type, sum, {.flush = flush}) << shift;
  }
  return result;
}

void run_atomic(Warp& warp, const Instruction& instruction, uint64_t (*update)(const Update&)) {
  const unsigned bytes = instruction.type.bytes();
  Cursor cursor(warp.memory(), instruction, Use::kAtomic, bytes);
  warp.for_each_lane([&](int lane) {
    std::byte* data = cursor.at(warp.thread(lane), warp.address(instruction, lane));
    require(cursor.space() != Space::kLocal, kIllegalAddress, "an atomic on local memory");
    uint64_t old = 0;
    std::memcpy(&old, data, bytes);
    const uint64_t result =
        update({old, warp[instruction.in[1]][lane], warp[instruction.in[2]][lane], instruction.type,
                cursor.space()});
    std::memcpy(data, &result, bytes);
    warp[instruction.out[0]][lane] = old;
  });
}

#define WEFT_ATOMIC(...)                                                                    \
  [](Warp& warp, const Instruction& instruction) {                                          \
    run_atomic(warp, instruction, [](const Update& x) -> uint64_t { return __VA_ARGS__; }); \
  }

constexpr std::pair<std::string_view, Handler> kAtomics[] = {
    {"add", WEFT_ATOMIC(atomic_sum(x))},
    {"min", WEFT_ATOMIC(x.old_is_less() ? x.old : x.b)},
    {"max", WEFT_ATOMIC(x.old_is_less() ? x.b : x.old)},
    {"inc", WEFT_ATOMIC(x.old_is_less() ? x.old + 1 : 0)},
    {"dec", WEFT_ATOMIC(x.old == 0 || x.old > x.type.extend(x.b) ? x.b : x.old - 1)},
    {"and", WEFT_ATOMIC(x.old & x.b)},
    {"or", WEFT_ATOMIC(x.old | x.b)},
    {"xor", WEFT_ATOMIC(x.old ^ x.b)},
    {"exch", WEFT_ATOMIC(x.b)},
    {"cas", WEFT_ATOMIC(x.old == x.type.extend(x.b) ? x.c : x.old)},
};

void decode_atomic(Decoding& d) {
  Instruction access = take_access(d);
  d.ignore({"noftz"});
  const auto* operation =
      std::ranges::find_if(kAtomics, [&](const auto& row) { return d.take(row.first); });
  d.expect(operation != std::end(kAtomics) && access.count == 1);
  d.expect(!access.type.is_float() || operation->first == "add");
  access.run = operation->second;
  if (d.opcode() == "atom") access.out[0] = d.take_result();
  d.take_address(access);
  access.in[1] = d.take_source(access.type);
  if (operation->first == "cas") access.in[2] = d.take_source();
  d.emit(access);
}

/// Reads `in[2]` bytes at the global address `in[1]`, and pads them with zeros to `count`.
void start_copy(Warp& warp, const Instruction& instruction) {
  warp.for_each_lane([&](int lane) {
    const uint32_t present = warp[instruction.in[2]][lane];
    require(present <= instruction.count, kIllegalInstruction, "cp.async reads ", present,
            " bytes for a copy of ", instruction.count);
    warp.memory().start_copy(warp.thread(lane), instruction, warp.address(instruction, lane),
                             warp[instruction.in[1]][lane], present);
  });
}

void commit_copies(Warp& warp, const Instruction&) {
  warp.for_each_lane([&](int lane) { warp.memory().commit_copies(warp.thread(lane)); });
}

void await_copies(Warp& warp, const Instruction& instruction) {
  warp.for_each_lane(
      [&](int lane) { warp.memory().await_copies(warp.thread(lane), instruction.immediate); });
}

void decode_cp(Decoding& d) {
  d.take_one({"async"});
  if (d.take("commit_group")) return d.emit({.run = commit_copies});
  if (d.take("wait_group"))
    return d.emit({.run = await_copies, .immediate = d.take_operand().value});
  if (d.take("wait_all")) {
    d.emit({.run = commit_copies});
    return d.emit({.run = await_copies});
  }
  const bool bypasses_l1 = d.take_one({"ca", "cg"}) == 1;
  d.ignore({"L2::64B", "L2::128B", "L2::256B"});
  Instruction source{.run = integer_handler("add"), .space = d.take_space()};
  Instruction copy{.run = start_copy, .space = d.take_space()};
  d.expect(source.space == Space::kGlobal && copy.space == Space::kShared);
  d.take_address(copy);
  d.take_address(source);
  source.in[1] = d.builder().literal(source.immediate);
  copy.in[1] = d.compute(source);

  const uint64_t bytes = d.take_operand().value;
  d.expect(bytes == 16 || (!bypasses_l1 && (bytes == 4 || bytes == 8)));
  copy.count = bytes;
  copy.in[2] = d.builder().literal(bytes);
  if (d.has_operand()) {
    // The last operand is the source's size, or a predicate that says to ignore the source.
    const bool is_predicate = d.builder().locate(d.peek_operand()).type == kPredicate;
    copy.in[2] = d.take_source();
    if (is_predicate) {
      copy.in[2] = d.compute({.run = WEFT_LANEWISE(x.a & 1 ? 0 : x.immediate),
                              .immediate = bytes,
                              .in = {copy.in[2]}});
    }
  }
  d.emit(copy);
}

}  // namespace

bool decode_memory(Decoding& d) {
  return dispatch(d, {{"ld", decode_ld},
                      {"ldu", decode_ld},
                      {"st", decode_st},
                      {"atom", decode_atomic},
                      {"red", decode_atomic},
                      {"cp", decode_cp}});
}

}  // namespace weft::simulator
