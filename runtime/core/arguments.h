#pragma once

#include "weft/runtime/core/abi.h"
#include "weft/runtime/core/execution.h"

namespace weft::core {

/// Holds a caller's tensors against the ports of a schedule, and writes what is wrong to `message`.
struct Arguments {
  const Schedule& schedule;
  char* message;

  weft_status check_type(const Port& port, const weft_tensor& tensor) const;
  /// Reads the named dimensions from a tensor's shape into `registers`.
  weft_status read_symbols(const Port& port, const weft_tensor& tensor, const int64_t* max_sizes,
                           int64_t* registers) const;
  weft_status check_shape(const Execution& sizes, const Port& port,
                          const weft_tensor& tensor) const;
  /// What the model's ops need of the named dimensions.
  weft_status check_conditions(const Execution& sizes) const {
    return sizes.meets_conditions(schedule.input_symbols, message) ? WEFT_OK : WEFT_BAD_ARGUMENT;
  }
  /// Checks all about the tensor, and gives its address. `strides` may be null.
  weft_status bind(const Execution& sizes, const Port& port, const weft_tensor& tensor,
                   const int64_t* strides, void*& address) const;
  /// `shape` is the port's shape or its capacity.
  void describe(const Execution& sizes, const Port& port, Range shape, weft_tensor& tensor) const;
};

}  // namespace weft::core
