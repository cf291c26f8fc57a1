#include <bit>
#include <utility>

#include <mlir/IR/Matchers.h>

#include "weft/codegen/access.h"
#include "weft/codegen/emitter.h"

namespace weft::codegen {

/// How far ahead of a read its buffer is fetched.
constexpr int64_t kPrefetchBytes = 2048;

namespace {

/// How many lanes a constant mask enables, if those are the first. Zero for any other mask.
int64_t leading_lanes(Number mask) {
  mlir::DenseIntElementsAttr constant;
  if (!mask || !mlir::matchPattern(mask.value(), mlir::m_Constant(&constant))) return 0;
  const auto lanes = constant.getValues<bool>();
  return llvm::is_sorted(lanes, std::greater()) ? llvm::count(lanes, true) : 0;
}

/// Stores the first `count` lanes of `value`, in pieces that need no mask.
void store_in_pieces(const Memory& memory, Number offset, Number value, int64_t count) {
  for (int64_t first = 0; first < count;) {
    const auto size = static_cast<int64_t>(std::bit_floor<uint64_t>(count - first));
    const Number piece = lanes_from(value, first, size);
    memory.store(offset + first, size == 1 ? first_lane(piece) : piece);
    first += size;
  }
}

}  // namespace

Number Emitter::lane_offsets(const Index& stride, int64_t lanes) {
  const bool is_small = stride.is_constant() && std::abs(stride.constant()) < INT32_MAX / lanes;
  const DType dtype = is_small ? kInt32 : kInt64;
  return lane_numbers(builder_, lanes, dtype) * emit_index(stride).cast(dtype);
}

Number Emitter::emit_load(const Expr* load) {
  if (threads_ != nullptr && emit_wide_load(load)) return {};
  const Memory& memory = buffers_[load->code];
  Binding* across = vector_binding(formula_.variables.used_by(load->index) |
                                   formula_.variables.used_by(load->guards));
  if (across == nullptr)
    return memory.load(emit_offset(load->code, load->index), 0, emit_guards(load->guards, {}));

  const std::optional<Index> stride =
      formula_.variables.stride(load->index, sym::variable(across->variable));
  if (stride && *stride != 1 && emit_transposed(load, *across, *stride)) return {};
  const Number mask = emit_guards(load->guards, across->mask());
  if (!stride)
    return memory.gather(integer(0), emit_index(load->index).broadcast(across->lanes), mask);

  const Number first = emit_lane_zero(load->index);
  if (is_shuffled(*stride) && llvm::is_contained(phase_.prefetched, load->code)) {
    const int64_t ahead = kPrefetchBytes / size_of(load->dtype);
    for (int64_t part = 0; part < std::abs(stride->constant()); ++part) {
      const int64_t distance = ahead + (part * across->lanes);
      memory.prefetch(first + (stride->constant() > 0 ? distance : -distance), false);
    }
  }
  if (*stride == 1) return memory.load(first, across->lanes, mask);
  if (is_shuffled(*stride))
    return memory.load_strided(first, stride->constant(), across->lanes, mask);
  return memory.gather(first, lane_offsets(*stride, across->lanes), mask);
}

/// The unrolled counter whose copies lie side by side at `offset`, if it can be transposed with the
/// lanes.
Emitter::Binding* Emitter::unrolled_beside(const Index& offset, const Binding& across) {
  if (across.mask() && across.last_lanes == 0) return nullptr;
  const auto along = llvm::find_if(bindings_, [&](Binding& binding) {
    return binding.lanes == 1 && binding.copies >= 2 && binding.copies <= across.lanes &&
           binding_of(binding.variable) == &binding &&
           formula_.variables.stride(offset, sym::variable(binding.variable)) == 1;
  });
  return along == bindings_.end() ? nullptr : &*along;
}

/// Visits the start and the mask of each vector in a run of `columns` elements for each lane.
void Emitter::for_each_of_run(const Binding& across, int64_t columns,
                              llvm::function_ref<void(int64_t, Number)> visit) {
  const int64_t end = columns * (across.mask() ? across.last_lanes : across.lanes);
  for (int64_t start = 0; start < end; start += across.lanes) {
    visit(start, end - start < across.lanes
                     ? lane_numbers(builder_, across.lanes, kInt32) < end - start
                     : Number());
  }
}

/// Reads along the copies of an unrolled counter, and transposes in registers.
bool Emitter::emit_transposed(const Expr* load, Binding& across, const Index& stride) {
  Binding* along = load->guards.empty() ? unrolled_beside(load->index, across) : nullptr;
  if (along == nullptr) return false;
  const bool is_run =
      stride == along->copies && interleaving_shuffles(along->copies) <= kMostInterleavingShuffles;
  if (!is_run && along->copies < 3) return false;

  const Memory& memory = buffers_[load->code];
  const int64_t current = std::exchange(along->copy, 0);
  const Number first = emit_lane_zero(load->index);
  Numbers rows;
  if (is_run) {
    for_each_of_run(across, along->copies, [&](int64_t start, Number mask) {
      rows.push_back(memory.load(first + start, across.lanes, mask));
    });
    rows.resize(along->copies, Number(rows.back()));
    rows = deinterleave(rows);
  } else {
    const Number step = emit_index(stride);
    const Number mask = along->copies < across.lanes
                            ? lane_numbers(builder_, across.lanes, kInt32) < along->copies
                            : Number();
    for (int64_t lane = 0; lane < (across.mask() ? across.last_lanes : across.lanes); ++lane) {
      const Number start = first + step * lane;
      rows.push_back(memory.load(start, across.lanes, mask));
      if (llvm::is_contained(phase_.prefetched, load->code))
        memory.prefetch(start + (2 * kCacheLine / size_of(load->dtype)), false);
    }
    rows.resize(across.lanes, Number(rows.back()));
    transpose(rows);
  }
  for (; along->copy < along->copies; ++along->copy) remember(load, rows[along->copy]);
  along->copy = current;
  return true;
}

/// Where the copies of an unrolled counter fill the gaps between lanes, the last copy stores for
/// them all.
bool Emitter::emit_interleaved(const Store& store) {
  const Binding* across = vector_binding(counters_of(formula_, store));
  Binding* along = across != nullptr ? unrolled_beside(store.offset, *across) : nullptr;
  if (along == nullptr ||
      formula_.variables.stride(store.offset, sym::variable(across->variable)) != along->copies)
    return false;
  if (along->copy < along->copies - 1) return true;

  along->copy = 0;
  const Number first = emit_lane_zero(store.offset);
  Numbers columns;
  for (; along->copy < along->copies; ++along->copy)
    columns.push_back(value(store.value).broadcast(across->lanes));
  --along->copy;
  const Numbers run = interleave(columns);
  for_each_of_run(*across, along->copies, [&](int64_t start, Number mask) {
    write(store.buffer, first + start, run[start / across->lanes], mask);
  });
  return true;
}

/// Stores consecutive elements.
void Emitter::write(int buffer, Number offset, Number value, Number mask) {
  const Memory& memory = buffers_[buffer];
  // Before AVX-512, a masked store may take twenty times as long as a plain one.
  if (const int64_t count = backend_.vector_bytes() < kCacheLine ? leading_lanes(mask) : 0)
    return store_in_pieces(memory, offset, value, count);
  if (mask || !llvm::is_contained(phase_.streamed, buffer))
    return memory.store(offset, value, mask);
  // A result that overwrites an operand is in the cache already.
  Number is_apart = integer(1).cast(kBool);
  for (const auto [other, about] : llvm::enumerate(formula_.buffers)) {
    if (std::cmp_not_equal(other, buffer) && about.elements == formula_.buffers[buffer].elements)
      is_apart = is_apart & (buffers_[other].address() != memory.address());
  }
  memory.stream(offset, value, is_apart);
}

void Emitter::emit_store(const Store& store, Number value) {
  const Memory& memory = buffers_[store.buffer];
  const Binding* across = vector_binding(counters_of(formula_, store));
  if (across == nullptr) return memory.store(emit_offset(store.buffer, store.offset), value);

  value = value.broadcast(across->lanes);
  const std::optional<Index> stride =
      formula_.variables.stride(store.offset, sym::variable(across->variable));
  if (!stride) return memory.scatter(integer(0), emit_index(store.offset), value, across->mask());
  const Number first = emit_lane_zero(store.offset);
  if (*stride == 1) return write(store.buffer, first, value, across->mask());
  if (is_shuffled(*stride))
    return memory.store_strided(first, stride->constant(), value, across->mask());
  memory.scatter(first, lane_offsets(*stride, across->lanes), value, across->mask());
}

}  // namespace weft::codegen
