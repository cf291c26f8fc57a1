#include "weft/frontend/ops/linalg/lapack_call.h"

#include "weft/frontend/ops/linalg/matrices.h"
#include "weft/runtime/linalg/routines.h"

namespace weft::detail {
namespace {

/// Each call into OpenBLAS takes one global lock, so the smaller the matrices, the fewer workers
/// gain. It has buffers for only so many callers.
SymInt useful_workers(const SymInt& count, const SymInt& elements) {
  constexpr int64_t kMatrixElementsPerWorker = 64;
  constexpr int64_t kBatchElementsPerWorker = 2048;
  constexpr int64_t kMostWorkers = 32;
  const SymInt by_size =
      sym::min(elements / kMatrixElementsPerWorker, count * elements / kBatchElementsPerWorker) + 1;
  return sym::min(sym::min(count, by_size), kMostWorkers);
}

void check_operand(const LapackCall& call, const Tensor& matrices) {
  WEFT_CHECK(matrices.dtype() == kFloat32 || matrices.dtype() == kFloat64, call.op,
             ": expected float32 or float64 matrices, got ", matrices.dtype(), ' ',
             matrices.sym_sizes());
  for (const SymInt& size : {matrices.sym_size(-2), matrices.sym_size(-1), call.workspace}) {
    WEFT_CHECK(!size.is_constant() || size.constant() <= INT32_MAX, call.op, ": shape ",
               matrices.sym_sizes(), " is too large for LAPACK's 32-bit sizes");
  }
}

/// True for each record, but computing it throws if the routine failed there.
Tensor succeeded(const LapackCall& call, const Tensor& statuses) {
  Tensor status = statuses.to(kInt64);
  const auto demand = [&](const Tensor& ok, const auto&... message) {
    status = Tensor(require(status.value(), ok.value(), concat(call.op, ": ", message...)));
  };
  demand(status != literal(lapack::kNoLibrary), "cannot load OpenBLAS (", lapack::kLibraryName,
         ')');
  if (!call.failure.empty()) demand(status == literal(0), call.failure);
  return status >= literal(0);
}

LapackResult run(const LapackCall& call, const Tensor& matrices, std::vector<Value> inputs) {
  constexpr int64_t kAlignedElements = 16;
  check_operand(call, matrices);
  inputs.insert(inputs.begin(), column_major(matrices));
  const DType dtype = matrices.dtype();
  const Shape batch = batch_shape(matrices);
  const SymInt count = element_count(batch);
  const Shape matrix = matrices.sym_sizes().last(2);

  SymInt record_size = 1;
  for (const Shape& part : call.parts) record_size += element_count(part);
  // Every workspace is aligned alike, so the bits do not depend on which worker has a matrix.
  const SymInt workspace = (call.workspace / kAlignedElements + 1) * kAlignedElements;
  const SymInt workers = useful_workers(count, element_count(matrix));
  Shape options = call.options;
  options.resize(2, 0);
  const std::string routine = concat(lapack::kRoutinePrefix, call.routine);
  const Shape sizes{count, record_size, workspace, size_of(dtype), matrix[0], matrix[1]};
  const Value records = detail::call(
      {routine, workers, workers * workspace * size_of(dtype), followed_by(sizes, options)}, dtype,
      {count, record_size}, inputs);

  const auto field = [&](const SymInt& start, const SymInt& length) {
    return Tensor(slice(records, {1, size_value(start), length}));
  };
  const Tensor ok = succeeded(call, field(record_size - 1, 1));
  LapackResult result{records, {}};
  for (SymInt start = 0; const Shape& part : call.parts) {
    const bool is_matrix = part.size() == 2;
    const Tensor elements = where(ok, field(start, element_count(part)), literal(0));
    const Tensor stored(
        reshape(elements.value(), followed_by(batch, is_matrix ? Shape{part[1], part[0]} : part)));
    result.parts.push_back(is_matrix ? adjoint_of(stored) : stored);
    start += element_count(part);
  }
  return result;
}

}  // namespace

Value column_major(const Tensor& matrices) { return {adjoint_of(matrices).value().node}; }

LapackResult factorise(const LapackCall& call, const Tensor& matrices) {
  return run(call, matrices, {});
}

Tensor solve_systems(const LapackCall& call, const Value& systems, const Shape& batch,
                     const Tensor& right_sides) {
  const Value positions =
      expand(reshape(iota({element_count(batch)}, 0), batch), batch_shape(right_sides));
  return run(call, right_sides, {systems, positions}).parts[0];
}

}  // namespace weft::detail
