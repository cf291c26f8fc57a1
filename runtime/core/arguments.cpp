#include "weft/runtime/core/arguments.h"

#include <cinttypes>

#include "weft/runtime/core/engine.h"

namespace weft::core {
namespace {

/// A kernel may read the first element of a tensor whose every access is masked off.
alignas(kAlignment) constexpr std::byte kNoElements[kAlignment]{};

const char* dtype_name(int64_t dtype) {
  static constexpr const char* kNames[] = {"bool",  "uint8",   "int8",     "int16",   "int32",
                                           "int64", "float16", "bfloat16", "float32", "float64"};
  return dtype >= WEFT_BOOL && dtype <= WEFT_FLOAT64 ? kNames[dtype] : "an unknown dtype";
}

}  // namespace

weft_status Arguments::check_type(const Port& port, const weft_tensor& tensor) const {
  if (tensor.dtype != port.dtype) {
    return refuse(WEFT_BAD_ARGUMENT, message, "'%s' must be %s, not %s", schedule.text(port.name),
                  dtype_name(port.dtype), dtype_name(tensor.dtype));
  }
  if (tensor.rank != port.shape.count) {
    return refuse(WEFT_BAD_ARGUMENT, message, "'%s' must have %" PRId64 " dimensions, not %d",
                  schedule.text(port.name), port.shape.count, tensor.rank);
  }
  return WEFT_OK;
}

weft_status Arguments::read_symbols(const Port& port, const weft_tensor& tensor,
                                    const int64_t* max_sizes, int64_t* registers) const {
  if (const weft_status status = check_type(port, tensor)) return status;
  for (int axis = 0; const Size size : schedule.slice(schedule.sizes, port.shape)) {
    const int64_t given = tensor.shape[axis++];
    if (size.is_register == 0 || size.value >= schedule.input_symbols) continue;
    if (given < 0 || given > max_sizes[size.value]) {
      return refuse(WEFT_BAD_ARGUMENT, message,
                    "'%s' is %" PRId64 " in '%s', but the context takes 0 to %" PRId64,
                    schedule.text(schedule[schedule.symbols][size.value]), given,
                    schedule.text(port.name), max_sizes[size.value]);
    }
    registers[size.value] = given;
  }
  return WEFT_OK;
}

weft_status Arguments::check_shape(const Execution& sizes, const Port& port,
                                   const weft_tensor& tensor) const {
  for (int axis = 0; const Size size : schedule.slice(schedule.sizes, port.capacity)) {
    if (tensor.shape[axis] != sizes[size]) {
      return refuse(WEFT_BAD_ARGUMENT, message,
                    "dimension %d of '%s' must be %" PRId64 ", not %" PRId64, axis,
                    schedule.text(port.name), sizes[size], tensor.shape[axis]);
    }
    ++axis;
  }
  return WEFT_OK;
}

weft_status Arguments::bind(const Execution& sizes, const Port& port, const weft_tensor& tensor,
                            const int64_t* strides, void*& address) const {
  if (const weft_status status = check_type(port, tensor)) return status;
  if (const weft_status status = check_shape(sizes, port, tensor)) return status;
  if (std::count(tensor.shape, tensor.shape + tensor.rank, 0) > 0) {
    address = const_cast<std::byte*>(kNoElements);
    return WEFT_OK;
  }
  const char* name = schedule.text(port.name);
  address = tensor.data;
  if (address == nullptr) return refuse(WEFT_BAD_ARGUMENT, message, "'%s' has no data", name);
  if ((reinterpret_cast<uintptr_t>(address) & (port.element_bytes - 1)) != 0)
    return refuse(WEFT_BAD_ARGUMENT, message, "'%s' is not aligned to its dtype", name);

  int64_t dense = 1;
  for (int axis = tensor.rank - 1; strides != nullptr && axis >= 0; dense *= tensor.shape[axis--]) {
    if (tensor.shape[axis] == 1 || strides[axis] == dense) continue;
    return refuse(WEFT_BAD_ARGUMENT, message, "stride %d of '%s' must be %" PRId64 ", not %" PRId64,
                  axis, name, dense, strides[axis]);
  }
  return WEFT_OK;
}

void Arguments::describe(const Execution& sizes, const Port& port, Range shape,
                         weft_tensor& tensor) const {
  tensor.dtype = static_cast<weft_dtype>(port.dtype);
  tensor.rank = 0;
  for (const Size size : schedule.slice(schedule.sizes, shape))
    tensor.shape[tensor.rank++] = sizes[size];
}

}  // namespace weft::core
