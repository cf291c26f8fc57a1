#include "weft/codegen/vector_memory.h"

#include <numeric>

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/Matchers.h>

namespace weft::codegen {

namespace {

namespace vector = mlir::vector;

bool enables_only_first_lane(Number mask) {
  mlir::DenseIntElementsAttr lanes;
  return mlir::matchPattern(mask.value(), mlir::m_Constant(&lanes)) && lanes.getValues<bool>()[0] &&
         llvm::count(lanes.getValues<bool>(), true) == 1;
}

/// The vector whose each lane is at `place(lane)` in `sources`, laid end to end.
Number collect(llvm::ArrayRef<Number> sources, llvm::function_ref<int64_t(int64_t)> place) {
  const int64_t lanes = sources[0].lanes();
  auto picks =
      llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) { return place(lane) % lanes; });
  if (sources.size() == 1) return pick_lanes(sources[0], sources[0], picks);
  Number result = sources[0];
  for (int64_t next = 1; next < std::ssize(sources); ++next) {
    for (int64_t lane = 0; lane < lanes; ++lane) {
      if (place(lane) / lanes == next) picks[lane] = lanes + (place(lane) % lanes);
    }
    result = pick_lanes(result, sources[next], picks);
    std::ranges::iota(picks, 0);
  }
  return result;
}

/// The consecutive elements that hold a strided vector.
struct Span {
  Span(int64_t stride, int64_t lanes)
      : first(std::min<int64_t>(0, stride * (lanes - 1))),
        lane_at(llvm::PowerOf2Ceil(std::abs(stride) * lanes), lanes) {
    for (int64_t lane = 0; lane < lanes; ++lane)
      lane_at[place_of.emplace_back((lane * stride) - first)] = lane;
  }

  /// With zeros in the gaps.
  Number spread(Number x) const { return pick_lanes(x, x.like(0), lane_at); }

  int64_t first;
  llvm::SmallVector<int64_t> place_of;
  llvm::SmallVector<int64_t> lane_at;
};

}  // namespace

Number lane_numbers(mlir::ImplicitLocOpBuilder& builder, int64_t lanes, DType dtype) {
  const auto numbers = llvm::to_vector(llvm::seq(static_cast<int32_t>(lanes)));
  return Number(builder,
                mlir::arith::ConstantOp::create(builder, builder.getI32VectorAttr(numbers)), kInt32)
      .cast(dtype);
}

Number first_lane(Number x) {
  return {x.builder(), vector::ExtractOp::create(x.builder(), x.value(), 0), x.dtype()};
}

Number any_lane(Number condition) {
  if (condition.lanes() == 0) return condition;
  mlir::ImplicitLocOpBuilder& builder = condition.builder();
  return {builder,
          vector::ReductionOp::create(builder, vector::CombiningKind::OR, condition.value()),
          kBool};
}

Number branch(Number condition, llvm::function_ref<Number()> taken, Number skipped) {
  mlir::ImplicitLocOpBuilder& builder = condition.builder();
  auto op = mlir::scf::IfOp::create(builder, skipped.value().getType(), condition.value(),
                                    /*withElseRegion=*/true);
  const mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(op.thenBlock());
  mlir::scf::YieldOp::create(builder, taken().value());
  builder.setInsertionPointToEnd(op.elseBlock());
  mlir::scf::YieldOp::create(builder, skipped.value());
  return {builder, op.getResult(0), skipped.dtype()};
}

Number if_any(Number condition, llvm::function_ref<Number()> rare, Number usual) {
  mlir::ImplicitLocOpBuilder& builder = condition.builder();
  const Number any = any_lane(condition);
  const mlir::Value unlikely =
      mlir::LLVM::ExpectOp::create(builder, any.value(), any.like(0).value());
  return branch({builder, unlikely, kBool}, rare, usual);
}

Number pick_lanes(Number a, Number b, llvm::ArrayRef<int64_t> lanes) {
  return {a.builder(), vector::ShuffleOp::create(a.builder(), a.value(), b.value(), lanes),
          a.dtype()};
}

Number lanes_from(Number x, int64_t first, int64_t count) {
  if (x.lanes() == 0) return x.broadcast(count);
  if (x.lanes() == count) return x;
  const auto lanes = llvm::map_to_vector(llvm::seq(first, first + count),
                                         [&](int64_t lane) { return lane % x.lanes(); });
  return pick_lanes(x, x, lanes);
}

Number joined(llvm::ArrayRef<Number> parts) {
  if (parts.size() == 1) return parts[0];
  const Number low = joined(parts.take_front(parts.size() / 2));
  const Number high = joined(parts.take_back(parts.size() / 2));
  return pick_lanes(low, high, llvm::to_vector(llvm::seq(2 * low.lanes())));
}

void transpose(llvm::MutableArrayRef<Number> rows) {
  const auto size = static_cast<int64_t>(rows.size());
  // Each round swaps the off-diagonal blocks of one size.
  for (int64_t block = size / 2; block >= 1; block /= 2) {
    llvm::SmallVector<int64_t> low;
    llvm::SmallVector<int64_t> high;
    for (int64_t lane = 0; lane < size; ++lane) {
      low.push_back((lane & block) != 0 ? size + lane - block : lane);
      high.push_back(low.back() + block);
    }
    for (int64_t row = 0; row < size; ++row) {
      if ((row & block) != 0) continue;
      const Number a = rows[row];
      const Number b = rows[row + block];
      rows[row] = pick_lanes(a, b, low);
      rows[row + block] = pick_lanes(a, b, high);
    }
  }
}

llvm::SmallVector<Number> deinterleave(llvm::ArrayRef<Number> run) {
  const int64_t count = std::ssize(run);
  llvm::SmallVector<Number> columns(run);
  if (count % 2 == 1) {
    for (int64_t column = 0; count > 1 && column < count; ++column)
      columns[column] = collect(run, [&](int64_t row) { return (row * count) + column; });
    return columns;
  }
  // Every second element makes a matrix of every second column.
  for (const int64_t parity : {0, 1}) {
    llvm::SmallVector<Number> half;
    for (int64_t i = 0; i < count; i += 2)
      half.push_back(collect(run.slice(i, 2), [&](int64_t lane) { return (2 * lane) + parity; }));
    for (const auto [i, column] : llvm::enumerate(deinterleave(half)))
      columns[(2 * i) + parity] = column;
  }
  return columns;
}

llvm::SmallVector<Number> interleave(llvm::ArrayRef<Number> columns) {
  const int64_t count = std::ssize(columns);
  const int64_t lanes = columns[0].lanes();
  if (count == 1) return {columns[0]};
  llvm::SmallVector<Number> run;
  if (count % 2 == 1 || count == 2) {
    for (int64_t start = 0; start < count * lanes; start += lanes) {
      run.push_back(collect(columns, [&](int64_t lane) {
        return ((start + lane) % count * lanes) + ((start + lane) / count);
      }));
    }
    return run;
  }
  std::array<llvm::SmallVector<Number>, 2> halves;
  for (const auto [i, column] : llvm::enumerate(columns)) halves[i % 2].push_back(column);
  for (auto& half : halves) half = interleave(half);
  for (const auto [even, odd] : llvm::zip(halves[0], halves[1]))
    llvm::append_range(run, interleave({even, odd}));
  return run;
}

mlir::Type Memory::element_type(mlir::MLIRContext* context, DType dtype) {
  return ir::register_type(context, dtype == kBool ? kUInt8 : dtype);
}

mlir::Value Memory::position(Number offset) const {
  return builder_->createOrFold<mlir::arith::IndexCastOp>(builder_->getIndexType(), offset.value());
}

Number Memory::zeros(int64_t lanes) const {
  const auto type = mlir::VectorType::get(lanes, element_type(builder_->getContext(), dtype_));
  return {*builder_, mlir::arith::ConstantOp::create(*builder_, builder_->getZeroAttr(type)),
          stored_dtype()};
}

mlir::Value Memory::or_all(Number mask, int64_t lanes) const {
  if (!mask) mask = Number::constant(*builder_, builder_->getI64IntegerAttr(1), kBool);
  return mask.broadcast(lanes).value();
}

Number Memory::load(Number offset, int64_t lanes, Number mask) const {
  if (lanes == 0) {
    // Every buffer has room for one element, so a disabled read can go there.
    if (mask) offset = select(mask, offset, offset.like(0));
    return loaded(mlir::memref::LoadOp::create(*builder_, memref_, position(offset)));
  }
  const auto type = mlir::VectorType::get(lanes, element_type(builder_->getContext(), dtype_));
  if (!mask) return loaded(vector::LoadOp::create(*builder_, type, memref_, position(offset)));
  return loaded(vector::MaskedLoadOp::create(*builder_, type, memref_, position(offset),
                                             or_all(mask, lanes), zeros(lanes).value()));
}

Number Memory::load_strided(Number offset, int64_t stride, int64_t lanes, Number mask) const {
  const Span span(stride, lanes);
  if (mask) {
    const Number all =
        load(offset + span.first, std::ssize(span.lane_at), span.spread(mask.broadcast(lanes)));
    return pick_lanes(all, all, span.place_of);
  }
  // Masked reads do not start a hardware prefetch. So the last read overlaps the one before, to end
  // with the last element.
  const int64_t last_start = (std::abs(stride) - 1) * (lanes - 1);
  llvm::SmallVector<Number> reads;
  for (int64_t start = 0; start < last_start; start += lanes)
    reads.push_back(load(offset + (span.first + start), lanes));
  const int64_t covered = std::ssize(reads) * lanes;
  reads.push_back(load(offset + (span.first + last_start), lanes));
  return collect(reads, [&](int64_t lane) {
    const int64_t place = span.place_of[lane];
    return place < covered ? place : covered + place - last_start;
  });
}

Number Memory::gather(Number offset, Number lane_offsets, Number mask) const {
  const mlir::Value fill = zeros(lane_offsets.lanes()).value();
  return loaded(vector::GatherOp::create(*builder_, llvm::cast<mlir::VectorType>(fill.getType()),
                                         memref_, position(offset), lane_offsets.value(),
                                         or_all(mask, lane_offsets.lanes()), fill));
}

void Memory::store(Number offset, Number value, Number mask) const {
  // LLVM 22 turns a narrowing store with one enabled lane into a store of the wide element.
  if (mask && enables_only_first_lane(mask)) return store(offset, first_lane(value));
  const mlir::Value stored = value.cast(stored_dtype()).value();
  if (value.lanes() == 0) {
    mlir::memref::StoreOp::create(*builder_, stored, memref_, position(offset));
  } else if (mask) {
    vector::MaskedStoreOp::create(*builder_, memref_, position(offset), mask.value(), stored);
  } else {
    vector::StoreOp::create(*builder_, stored, memref_, position(offset));
  }
}

void Memory::store_strided(Number offset, int64_t stride, Number value, Number mask) const {
  const Span span(stride, value.lanes());
  store(offset + span.first, span.spread(value),
        span.spread({*builder_, or_all(mask, value.lanes()), kBool}));
}

void Memory::stream(Number offset, Number value, Number worthwhile) const {
  const int64_t bytes = value.lanes() * size_of(dtype_);
  const Number is_aligned =
      ((address() + offset * size_of(dtype_)) & (std::min<int64_t>(bytes, 64) - 1)) == 0;
  auto op = mlir::scf::IfOp::create(*builder_, (worthwhile & is_aligned).value(),
                                    /*withElseRegion=*/true);
  const mlir::OpBuilder::InsertionGuard guard(*builder_);
  builder_->setInsertionPointToStart(op.thenBlock());
  vector::StoreOp::create(*builder_, value.cast(stored_dtype()).value(), memref_, position(offset),
                          /*nontemporal=*/true, llvm::Align(std::min<int64_t>(bytes, 64)));
  builder_->setInsertionPointToStart(op.elseBlock());
  store(offset, value);
}

Number Memory::address() const {
  const mlir::Value index =
      mlir::memref::ExtractAlignedPointerAsIndexOp::create(*builder_, memref_);
  return {*builder_, mlir::arith::IndexCastOp::create(*builder_, builder_->getI64Type(), index),
          kInt64};
}

void Memory::scatter(Number offset, Number lane_offsets, Number value, Number mask) const {
  vector::ScatterOp::create(*builder_, mlir::Type(), memref_, position(offset),
                            lane_offsets.value(), or_all(mask, value.lanes()),
                            value.cast(stored_dtype()).value());
}

llvm::SmallVector<Number> Memory::load_aligned(Number offset, int64_t count, Number enabled) const {
  if (enabled) offset = select(enabled, offset, offset.like(0));
  const auto type = mlir::VectorType::get(count, element_type(builder_->getContext(), dtype_));
  auto all = vector::LoadOp::create(*builder_, type, memref_, position(offset));
  all.setAlignment(count * size_of(dtype_));
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t lane) {
    return loaded(vector::ExtractOp::create(*builder_, all, lane));
  });
}

void Memory::store_aligned(Number offset, llvm::ArrayRef<Number> values) const {
  mlir::Value all = zeros(std::ssize(values)).value();
  for (const auto [lane, value] : llvm::enumerate(values)) {
    all = vector::InsertOp::create(*builder_, value.cast(stored_dtype()).value(), all,
                                   static_cast<int64_t>(lane));
  }
  vector::StoreOp::create(*builder_, all, memref_, position(offset))
      .setAlignment(values.size() * size_of(dtype_));
}

void Memory::prefetch(Number offset, bool for_writing) const {
  mlir::memref::PrefetchOp::create(*builder_, memref_, position(offset), for_writing,
                                   /*localityHint=*/3, /*isDataCache=*/true);
}

}  // namespace weft::codegen
