#include "weft/codegen/nvptx/backend.h"

#include <format>

#include <llvm/ADT/StringExtras.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/LLVMIR/NVVMDialect.h>
#include <mlir/IR/BuiltinOps.h>

#include "weft/codegen/threads.h"

namespace weft::codegen::nvptx {
namespace {

/// The end of a kernel orders its atomics with everything after it.
constexpr mlir::LLVM::AtomicOrdering kRelaxed = mlir::LLVM::AtomicOrdering::monotonic;
constexpr llvm::StringLiteral kScope = "device";

/// The address of an element, read from the descriptor that its memref is lowered to.
mlir::Value address(const Memory& memory, Number offset) {
  constexpr int64_t kAlignedPointerField = 1;
  mlir::ImplicitLocOpBuilder& builder = offset.builder();
  const auto type = llvm::cast<mlir::MemRefType>(memory.memref().getType());
  const auto pointer =
      mlir::LLVM::LLVMPointerType::get(builder.getContext(), type.getMemorySpaceAsInt());
  const auto sizes = mlir::LLVM::LLVMArrayType::get(builder.getI64Type(), 1);
  const auto descriptor = mlir::LLVM::LLVMStructType::getLiteral(
      builder.getContext(), {pointer, pointer, builder.getI64Type(), sizes, sizes});
  const mlir::Value base = mlir::LLVM::ExtractValueOp::create(
      builder,
      mlir::UnrealizedConversionCastOp::create(builder, descriptor, memory.memref()).getResult(0),
      kAlignedPointerField);
  return mlir::LLVM::GEPOp::create(builder, pointer, type.getElementType(), base, offset.value());
}

mlir::Type four_of(mlir::Type type) {
  return mlir::LLVM::LLVMStructType::getLiteral(type.getContext(), {type, type, type, type});
}

Threads::Numbers unpack_four(mlir::ImplicitLocOpBuilder& builder, mlir::Value all, DType dtype) {
  return llvm::map_to_vector(llvm::seq<int64_t>(4), [&](int64_t i) {
    return Number(builder, mlir::LLVM::ExtractValueOp::create(builder, all, i), dtype);
  });
}

Number integer_address(const Memory& memory, Number offset, DType dtype) {
  mlir::ImplicitLocOpBuilder& builder = offset.builder();
  const mlir::Type type = ir::register_type(builder.getContext(), dtype);
  return {builder, mlir::LLVM::PtrToIntOp::create(builder, type, address(memory, offset)), dtype};
}

/// Inline PTX, whose operands are numbered from `$0`: the result, if it has one, then the inputs.
/// Without a result, it is there for its effect on memory.
Number assemble(mlir::ImplicitLocOpBuilder& builder, const std::string& text,
                std::optional<DType> result, const Threads::Numbers& inputs = {}) {
  const auto letter = [](DType dtype) {
    return dtype == kFloat32 ? "f" : dtype == kInt64 ? "l" : "r";
  };
  std::vector<std::string> constraints;
  llvm::SmallVector<mlir::Type> types;
  if (result) {
    constraints.push_back(std::format("={}", letter(*result)));
    types.push_back(ir::register_type(builder.getContext(), *result));
  }
  llvm::SmallVector<mlir::Value> operands;
  for (const Number& input : inputs) {
    constraints.emplace_back(letter(input.dtype()));
    operands.push_back(input.value());
  }
  if (!result) constraints.emplace_back("~{memory}");
  auto op = mlir::LLVM::InlineAsmOp::create(
      builder, types, operands, text, llvm::join(constraints, ","), /*has_side_effects=*/!result,
      /*is_align_stack=*/false, mlir::LLVM::TailCallKind::None, nullptr, nullptr);
  return result ? Number(builder, op.getRes(), *result) : Number();
}

class Nvvm : public Backend, public Threads {
 public:
  std::string library_prefix() const override { return kLibraryPrefix.str(); }
  bool converts_bfloat16() const override { return true; }
  const Threads* threads() const override { return this; }

  Position position(mlir::ImplicitLocOpBuilder& builder) const override {
    const mlir::Type type = builder.getI32Type();
    return {{builder, mlir::NVVM::ThreadIdXOp::create(builder, type), kInt32},
            {builder, mlir::NVVM::BlockIdXOp::create(builder, type), kInt32},
            {builder, mlir::NVVM::GridDimXOp::create(builder, type), kInt32}};
  }

  void synchronize(mlir::ImplicitLocOpBuilder& builder) const override {
    mlir::NVVM::Barrier0Op::create(builder);
  }

  mlir::Attribute shared_space(mlir::Builder& builder) const override {
    return builder.getI64IntegerAttr(static_cast<int64_t>(mlir::NVVM::NVVMMemorySpace::Shared));
  }

  Number exchange(Number x, int64_t distance) const override {
    const mlir::Value every_thread = x.like(-1).value();
    const mlir::Value last_lane = x.like(kWarpSize - 1).value();
    return {x.builder(),
            mlir::NVVM::ShflOp::create(x.builder(), x.value().getType(), every_thread, x.value(),
                                       x.like(distance).value(), last_lane,
                                       mlir::NVVM::ShflKind::bfly, mlir::UnitAttr()),
            kInt32};
  }

  Number update(Atomic::Kind kind, const Memory& memory, Number offset, Number x) const override {
    const mlir::LLVM::AtomicBinOp op = kind == Atomic::Kind::kAdd ? mlir::LLVM::AtomicBinOp::add
                                       : kind == Atomic::Kind::kMaximum
                                           ? mlir::LLVM::AtomicBinOp::max
                                           : mlir::LLVM::AtomicBinOp::xchg;
    return {x.builder(),
            mlir::LLVM::AtomicRMWOp::create(x.builder(), op, address(memory, offset), x.value(),
                                            kRelaxed, kScope),
            x.dtype()};
  }

  Number replace_zero(const Memory& memory, Number offset, Number x) const override {
    const mlir::Value outcome =
        mlir::LLVM::AtomicCmpXchgOp::create(x.builder(), address(memory, offset), x.like(0).value(),
                                            x.value(), kRelaxed, kRelaxed, kScope);
    return {x.builder(), mlir::LLVM::ExtractValueOp::create(x.builder(), outcome, int64_t{0}),
            x.dtype()};
  }

  Number rough_exp2(Number x) const override {
    return assemble(x.builder(), "ex2.approx.ftz.f32 $0, $1;", kFloat32, {x});
  }

  void copy(const Memory& to, Number to_offset, const Memory& from, Number from_offset,
            int64_t bytes, Number exists) const override {
    if (exists) from_offset = select(exists, from_offset, from_offset.like(0));
    // A pointer to global memory has the same value as a generic one.
    Numbers inputs{integer_address(to, to_offset, kInt32),
                   integer_address(from, from_offset, kInt64)};
    if (exists) inputs.push_back(select(exists, inputs[0].like(bytes), inputs[0].like(0)));
    const std::string text =
        std::format("cp.async.{}.shared.global [$0], [$1], {}{};",
                    bytes == kWidestAccess ? "cg" : "ca", bytes, exists ? ", $2" : "");
    assemble(to_offset.builder(), text, {}, inputs);
  }

  void group_copies(mlir::ImplicitLocOpBuilder& builder) const override {
    assemble(builder, "cp.async.commit_group;", {});
  }

  void await_copies(mlir::ImplicitLocOpBuilder& builder, int64_t pending) const override {
    assemble(builder, std::format("cp.async.wait_group {};", pending), {});
  }

  Number pack(DType dtype, Number low, Number high) const override {
    const std::string text =
        std::format("cvt.rn.{}x2.f32 $0, $1, $2;", dtype == kFloat16 ? "f16" : "bf16");
    return assemble(low.builder(), text, kInt32, {high, low});
  }

  Numbers load_matrices(const Memory& memory, Number offset, bool transposes) const override {
    mlir::ImplicitLocOpBuilder& builder = offset.builder();
    const mlir::Value all = mlir::NVVM::LdMatrixOp::create(
        builder, four_of(builder.getI32Type()), address(memory, offset), 4,
        transposes ? mlir::NVVM::MMALayout::col : mlir::NVVM::MMALayout::row,
        mlir::NVVM::LdStMatrixShapeAttr::get(builder.getContext(), 8, 8),
        mlir::NVVM::LdStMatrixEltType::B16);
    return unpack_four(builder, all, kInt32);
  }

  Numbers multiply_matrices(DType dtype, const Numbers& left, const Numbers& right,
                            const Numbers& sums) const override {
    mlir::ImplicitLocOpBuilder& builder = sums[0].builder();
    // The intrinsics take pairs of float16 as vectors, and pairs of bfloat16 as integers.
    const auto values = [&](const Numbers& numbers) {
      return llvm::map_to_vector(numbers, [&](const Number& x) -> mlir::Value {
        if (dtype != kFloat16 || x.dtype() != kInt32) return x.value();
        return mlir::LLVM::BitcastOp::create(
            builder, mlir::VectorType::get(2, builder.getF16Type()), x.value());
      });
    };
    const mlir::NVVM::MMATypes type =
        dtype == kFloat16 ? mlir::NVVM::MMATypes::f16 : mlir::NVVM::MMATypes::bf16;
    const mlir::Value all = mlir::NVVM::MmaOp::create(
        builder, four_of(builder.getF32Type()), values(left), values(right), values(sums),
        {16, 8, 16}, std::nullopt, std::nullopt, std::array{type, type},
        std::array{mlir::NVVM::MMALayout::row, mlir::NVVM::MMALayout::col});
    return unpack_four(builder, all, kFloat32);
  }
};

}  // namespace

const Backend& backend() {
  static const Nvvm& nvvm = *new Nvvm;  // Kernels may be compiled during exit.
  return nvvm;
}

}  // namespace weft::codegen::nvptx
