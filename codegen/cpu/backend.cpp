#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "weft/codegen/cpu/target.h"
#include "weft/codegen/maths/library.h"

namespace weft::codegen::cpu {
namespace {

class NeonBackend : public Backend {
 public:
  int64_t vector_bytes() const override { return 16; }
  int long_double_bits() const override { return 128; }
};

class Sse4Backend : public Backend {
 public:
  int64_t vector_bytes() const override { return 16; }
  char vector_abi() const override { return 'b'; }
  bool has_fma() const override { return false; }
  bool converts_float16() const override { return false; }
};

class Avx2Backend : public Backend {
 public:
  int64_t vector_bytes() const override { return 32; }
  char vector_abi() const override { return 'd'; }
};

class Avx512Backend : public Backend {
 public:
  int64_t vector_bytes() const override { return 64; }
  char vector_abi() const override { return 'e'; }
  bool converts_int64_vectors() const override { return true; }
  int64_t table_entries(DType dtype) const override { return 2 * vector_bytes() / size_of(dtype); }
  bool handles_exponents() const override { return true; }

  Number look_up(llvm::ArrayRef<double> table, Number index) const override {
    mlir::ImplicitLocOpBuilder& builder = index.builder();
    const auto in_register = [&](llvm::ArrayRef<double> entries) {
      const Number wide(builder,
                        mlir::arith::ConstantOp::create(builder, builder.getF64VectorAttr(entries)),
                        kFloat64);
      return wide.cast(index.dtype() == kInt32 ? kFloat32 : kFloat64);
    };
    const Number low = in_register(table.take_front(table.size() / 2));
    const Number high = in_register(table.take_back(table.size() / 2));
    return maths::by_registers(index, *this, [&](llvm::ArrayRef<Number> whole) {
      return call("vpermi2var", {low, whole[0], high});
    });
  }

  Number scale(Number x, Number exponent) const override {
    return maths::by_registers({x, exponent}, *this, [](llvm::ArrayRef<Number> whole) {
      return call_unmasked("scalef", {whole[0], whole[1]});
    });
  }

  Number exponent(Number x) const override {
    return maths::by_registers(
        x, *this, [](llvm::ArrayRef<Number> whole) { return call_unmasked("getexp", {whole[0]}); });
  }

  Number mantissa(Number x) const override {
    // Bits 0 and 1 pick the interval from 1 to 2, bit 2 drops the sign of -0, and bit 3 asks for
    // NaN.
    constexpr int kControl = 0b1100;
    return maths::by_registers(x, *this, [](llvm::ArrayRef<Number> whole) {
      return call_unmasked("getmant", {whole[0], immediate(whole[0], kControl, kInt32)});
    });
  }

 private:
  static Number immediate(Number beside, int64_t value, DType dtype) {
    return Number::constant(beside.builder(), beside.builder().getI64IntegerAttr(value), dtype);
  }

  /// The result has the type of the first operand.
  static Number call(const std::string& instruction, llvm::ArrayRef<Number> operands) {
    mlir::ImplicitLocOpBuilder& builder = operands[0].builder();
    const DType dtype = operands[0].dtype();
    const auto values = llvm::map_to_vector(operands, [](const Number& x) { return x.value(); });
    const std::string name =
        "llvm.x86.avx512." + instruction + (dtype == kFloat32 ? ".ps.512" : ".pd.512");
    auto op = mlir::LLVM::CallIntrinsicOp::create(builder, values[0].getType(),
                                                  builder.getStringAttr(name), values);
    return {builder, op.getResult(0), dtype};
  }

  /// For the instructions whose only intrinsic takes a mask and a rounding mode.
  static Number call_unmasked(const std::string& instruction, llvm::SmallVector<Number> operands) {
    constexpr int kCurrentRounding = 4;
    const Number x = operands[0];
    const Number every_lane = immediate(x, -1, x.dtype() == kFloat32 ? kInt16 : kInt8);
    operands.append({x, every_lane, immediate(x, kCurrentRounding, kInt32)});
    return call("mask." + instruction, operands);
  }
};

}  // namespace

const Backend& backend_for(const Target& target) {
  static const Backend& sse4 = *new Sse4Backend;
  static const Backend& avx2 = *new Avx2Backend;
  static const Backend& avx512 = *new Avx512Backend;
  static const Backend& neon = *new NeonBackend;
  if (target.level == Target::kAArch64) return neon;
  if (target.level >= 4) return avx512;
  return target.level == 3 ? avx2 : sse4;
}

}  // namespace weft::codegen::cpu
