#pragma once

#include <string_view>

/// Files of the runtime that the build copies into the compiler.
namespace weft::codegen::aot {

/// A relocatable object with the thread team, the schedule's interpreter and the C ABI.
std::string_view core_object(bool is_aarch64);

/// The text of `runtime/core/abi.h`.
std::string_view abi_header();

}  // namespace weft::codegen::aot
