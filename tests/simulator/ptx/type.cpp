#include "simulator/ptx/type.h"

#include <unordered_map>

namespace weft::simulator {

std::optional<Type> find_type(std::string_view name) {
  using enum Type::Kind;
  static const std::unordered_map<std::string_view, Type> types{{"pred", kPredicate},
                                                                {"b8", {kUnsigned, 8}},
                                                                {"b16", {kUnsigned, 16}},
                                                                {"b32", kU32},
                                                                {"b64", kU64},
                                                                {"u8", {kUnsigned, 8}},
                                                                {"u16", {kUnsigned, 16}},
                                                                {"u32", kU32},
                                                                {"u64", kU64},
                                                                {"s8", {kSigned, 8}},
                                                                {"s16", {kSigned, 16}},
                                                                {"s32", {kSigned, 32}},
                                                                {"s64", {kSigned, 64}},
                                                                {"f16", {kFloat, 16}},
                                                                {"bf16", {kBrainFloat, 16}},
                                                                {"f32", kF32},
                                                                {"f64", kF64},
                                                                {"u16x2", {kUnsigned, 16, 2}},
                                                                {"s16x2", {kSigned, 16, 2}},
                                                                {"f16x2", {kFloat, 16, 2}},
                                                                {"bf16x2", {kBrainFloat, 16, 2}}};
  const auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace weft::simulator
