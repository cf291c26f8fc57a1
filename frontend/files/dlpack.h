#pragma once

#include "weft/frontend/tensor.h"

// Only declared, so that a program may use any version of dlpack.h, or Weft's dlpack_structs.h.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

/// Sharing memory with other libraries. It counts as foreign: a write to it runs at once, and an op
/// that reads it takes a copy. The names are ATen's.
namespace weft {

// NOLINTBEGIN(readability-identifier-naming)

/// The memory stays valid until the consumer calls the result's deleter.
DLManagedTensor* toDLPack(const Tensor& tensor);
DLManagedTensorVersioned* toDLPackVersioned(const Tensor& tensor);

/// Calls the deleter of `managed` when nothing refers to the memory. If this throws, the caller
/// still owns it.
Tensor fromDLPack(DLManagedTensor* managed);
/// Memory that is flagged as read-only is copied.
Tensor fromDLPackVersioned(DLManagedTensorVersioned* managed);
inline Tensor fromDLPack(DLManagedTensorVersioned* managed) { return fromDLPackVersioned(managed); }

// NOLINTEND(readability-identifier-naming)

}  // namespace weft
