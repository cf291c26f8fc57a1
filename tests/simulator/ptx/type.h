#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::simulator {

/// A PTX type. A value lies in the low bits of 64; the rest are arbitrary, so readers drop them.
struct Type {
  enum Kind : uint8_t { kUnsigned, kSigned, kFloat, kBrainFloat };

  Kind kind = kUnsigned;
  uint8_t bits = 64;  ///< of one element; 1 for a predicate
  uint8_t count = 1;  ///< 2 for a packed type such as f16x2

  bool operator==(const Type&) const = default;
  bool is_float() const { return kind >= kFloat; }
  bool is_signed() const { return kind == kSigned; }
  unsigned bytes() const { return bits * count / 8; }
  Type element() const { return {kind, bits}; }

  uint64_t mask() const { return ~uint64_t{0} >> (64 - bits); }
  uint64_t top_bit() const { return uint64_t{1} << (bits - 1); }
  uint64_t sign_bit() const { return is_signed() ? top_bit() : 0; }
  /// An unsigned number that is ordered as this type's integers are.
  uint64_t rank(uint64_t value) const { return (value & mask()) ^ sign_bit(); }
  /// Extends to 64 bits, by the sign if there is one.
  uint64_t extend(uint64_t value) const { return rank(value) - sign_bit(); }
};

constexpr Type kPredicate{Type::kUnsigned, 1};
constexpr Type kU32{Type::kUnsigned, 32};
constexpr Type kU64{Type::kUnsigned, 64};
constexpr Type kF32{Type::kFloat, 32};
constexpr Type kF64{Type::kFloat, 64};

std::optional<Type> find_type(std::string_view name);

}  // namespace weft::simulator
