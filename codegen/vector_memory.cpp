#include "weft/codegen/vector_memory.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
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

Number if_any(Number condition, llvm::function_ref<Number()> rare, Number usual) {
  mlir::ImplicitLocOpBuilder& builder = condition.builder();
  mlir::Value any = condition.value();
  if (condition.lanes() > 0)
    any = vector::ReductionOp::create(builder, vector::CombiningKind::OR, any);
  auto branch =
      mlir::scf::IfOp::create(builder, usual.value().getType(), any, /*withElseRegion=*/true);
  const mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(branch.thenBlock());
  mlir::scf::YieldOp::create(builder, rare().value());
  builder.setInsertionPointToEnd(branch.elseBlock());
  mlir::scf::YieldOp::create(builder, usual.value());
  return {builder, branch.getResult(0), usual.dtype()};
}

Number pick_lanes(Number a, Number b, llvm::ArrayRef<int64_t> lanes) {
  return {a.builder(), vector::ShuffleOp::create(a.builder(), a.value(), b.value(), lanes),
          a.dtype()};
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
  // One masked read of the whole span, then a shuffle.
  const int64_t first = std::min<int64_t>(0, stride * (lanes - 1));
  const auto span = static_cast<int64_t>(llvm::PowerOf2Ceil(std::abs(stride) * lanes));
  llvm::SmallVector<int64_t> wanted;
  llvm::SmallVector<int64_t> enabling(span, lanes);
  for (int64_t lane = 0; lane < lanes; ++lane)
    enabling[wanted.emplace_back((lane * stride) - first)] = lane;

  const Number enabled(*builder_, or_all(mask, lanes), kBool);
  const Number all = load(offset + first, span, pick_lanes(enabled, enabled.like(0), enabling));
  return pick_lanes(all, all, wanted);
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

void Memory::scatter(Number offset, Number lane_offsets, Number value, Number mask) const {
  vector::ScatterOp::create(*builder_, mlir::Type(), memref_, position(offset),
                            lane_offsets.value(), or_all(mask, value.lanes()),
                            value.cast(stored_dtype()).value());
}

void Memory::prefetch(Number offset, bool for_writing) const {
  mlir::memref::PrefetchOp::create(*builder_, memref_, position(offset), for_writing,
                                   /*localityHint=*/3, /*isDataCache=*/true);
}

}  // namespace weft::codegen
