#pragma once

#include <array>
#include <optional>
#include <string>

#include "weft/runtime/check.h"
#include "weft/runtime/dtype.h"

/// ONNX's numbers for the types of elements.
namespace weft::onnx {

struct ElementType {
  std::string_view name;
  std::optional<DType> dtype{};
};

// clang-format off
inline constexpr auto kElementTypes = std::to_array<ElementType>({
    {"undefined"}, {"float", kFloat32}, {"uint8", kUInt8}, {"int8", kInt8}, {"uint16"},
    {"int16", kInt16}, {"int32", kInt32}, {"int64", kInt64}, {"string"}, {"bool", kBool},
    {"float16", kFloat16}, {"double", kFloat64}, {"uint32"}, {"uint64"}, {"complex64"},
    {"complex128"}, {"bfloat16", kBFloat16}, {"float8e4m3fn"}, {"float8e4m3fnuz"}, {"float8e5m2"},
    {"float8e5m2fnuz"}, {"uint4"}, {"int4"}, {"float4e2m1"}, {"float8e8m0"}, {"uint2"}, {"int2"},
    {"float6e2m3"}, {"float6e3m2"}});
// clang-format on

inline bool is_known_type(int64_t code) { return code >= 0 && code < std::ssize(kElementTypes); }

/// Empty if Weft lacks it.
inline std::optional<DType> find_dtype(int64_t code) {
  return is_known_type(code) ? kElementTypes[code].dtype : std::nullopt;
}

inline std::string type_name(int64_t code) {
  return is_known_type(code) ? std::string(kElementTypes[code].name) : concat("number ", code);
}

}  // namespace weft::onnx
