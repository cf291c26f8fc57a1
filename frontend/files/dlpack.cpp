#include "weft/frontend/files/dlpack.h"

#include <algorithm>
#include <array>

#include "weft/frontend/files/dlpack_structs.h"
#include "weft/frontend/files/elements.h"
#include "weft/frontend/ops/creation.h"
#include "weft/frontend/tensor_state.h"
#include "weft/runtime/check.h"

namespace weft {
namespace {

constexpr DLPackVersion kVersion{1, 0};
/// `kDLBool`, which headers before 0.8 lack.
constexpr uint8_t kBoolCode = 6;

DLDataType described(DType dtype) {
  const auto code = [&]() -> uint8_t {
    if (dtype == kBool) return kBoolCode;
    if (dtype == kBFloat16) return kDLBfloat;
    if (is_floating(dtype)) return kDLFloat;
    return is_signed_integer(dtype) ? kDLInt : kDLUInt;
  };
  return {.code = code(), .bits = static_cast<uint8_t>(8 * size_of(dtype)), .lanes = 1};
}

DType dtype_described_by(DLDataType type) {
  for (size_t i = 0; i < kDTypes.size(); ++i) {
    const DLDataType own = described(static_cast<DType>(i));
    if (own.code == type.code && own.bits == type.bits && own.lanes == type.lanes)
      return static_cast<DType>(i);
  }
  fail("Weft has no dtype with code ", +type.code, ", ", +type.bits, " bits and ", type.lanes,
       " lanes");
}

/// It holds the buffer and not the tensor, which may be given other elements later.
template <class Managed>
struct Export {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): `exported` sets the device.
  Managed managed{};
  IntList sizes;
  IntList strides;
  BufferRef buffer;
};

template <class Managed>
Managed* exported(const Tensor& tensor) {
  WEFT_CHECK(tensor.defined(), "toDLPack: the tensor is undefined");
  void* data = tensor.data_ptr();
  auto* owner = new Export<Managed>{.sizes = tensor.sizes(),
                                    .strides = tensor.strides(),
                                    .buffer = tensor.state().storage().node()->buffer};
  Managed& managed = owner->managed;
  managed.manager_ctx = owner;
  managed.deleter = [](Managed* self) { delete static_cast<Export<Managed>*>(self->manager_ctx); };
  managed.dl_tensor = {.data = tensor.numel() > 0 ? data : nullptr,
                       .device = {tensor.is_cuda() ? kDLCUDA : kDLCPU, 0},
                       .ndim = static_cast<int32_t>(tensor.dim()),
                       .dtype = described(tensor.dtype()),
                       .shape = owner->sizes.data(),
                       .strides = owner->strides.data(),
                       .byte_offset = 0};
  return &managed;
}

Tensor wrap(const DLTensor& source, std::function<void(void*)> deleter) try {
  const DLDeviceType where = source.device.device_type;
  WEFT_CHECK(where == kDLCPU || where == kDLCUDAHost || where == kDLCUDA,
             "the memory is on a device of type ", static_cast<int>(where),
             ", not on the host or a CUDA GPU");
  const DType dtype = dtype_described_by(source.dtype);
  const TensorOptions options =
      TensorOptions(dtype).device(where == kDLCUDA ? Device(kCUDA, source.device.device_id) : kCPU);
  WEFT_CHECK(source.ndim >= 0 && source.ndim <= kMaxRank, "a tensor has 0 to ", kMaxRank,
             " dimensions, not ", source.ndim);
  WEFT_CHECK(source.ndim == 0 || source.shape != nullptr, "the shape is null");
  const IntList sizes = std::span(source.shape, source.ndim);
  if (files::checked_byte_count(dtype, sizes) == 0)
    return from_blob(source.data, sizes, std::move(deleter), options);

  WEFT_CHECK(source.data != nullptr, "the data of shape ", sizes, " is null");
  void* data = static_cast<std::byte*>(source.data) + source.byte_offset;
  WEFT_CHECK(reinterpret_cast<uintptr_t>(data) % size_of(dtype) == 0,
             "the data is not aligned for ", dtype);
  if (source.strides == nullptr) return from_blob(data, sizes, std::move(deleter), options);

  IntList strides = std::span(source.strides, source.ndim);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 1) strides[axis] = std::max<int64_t>(strides[axis], 0);  // It is never used.
    WEFT_CHECK(strides[axis] >= 0, "shape ", sizes, " has a negative stride in ", strides,
               "; export a contiguous copy");
  }
  return from_blob(data, sizes, strides, std::move(deleter), options);
} catch (const Error& error) {
  fail("fromDLPack: ", error.what());
}

template <class Managed>
Tensor imported(Managed* managed) {
  return wrap(managed->dl_tensor, [managed](void*) {
    if (managed->deleter != nullptr) managed->deleter(managed);
  });
}

}  // namespace

DLManagedTensor* toDLPack(const Tensor& tensor) { return exported<DLManagedTensor>(tensor); }

DLManagedTensorVersioned* toDLPackVersioned(const Tensor& tensor) {
  auto* managed = exported<DLManagedTensorVersioned>(tensor);
  managed->version = kVersion;
  return managed;
}

Tensor fromDLPack(DLManagedTensor* managed) {
  WEFT_CHECK(managed != nullptr, "fromDLPack: the pointer is null");
  return imported(managed);
}

Tensor fromDLPackVersioned(DLManagedTensorVersioned* managed) {
  WEFT_CHECK(managed != nullptr, "fromDLPack: the pointer is null");
  WEFT_CHECK(managed->version.major == kVersion.major, "fromDLPack: Weft reads DLPack ",
             kVersion.major, ", not version ", managed->version.major);
  if ((managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0) return imported(managed);
  // A tensor cannot refuse writes. The value of foreign memory is a copy.
  Tensor copy(wrap(managed->dl_tensor, nullptr).value());
  if (managed->deleter != nullptr) managed->deleter(managed);
  return copy;
}

}  // namespace weft
