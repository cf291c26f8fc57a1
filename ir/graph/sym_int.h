#pragma once

#include <compare>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

namespace weft {

namespace sym {
struct Term;
}

/// An integer that may depend on named dimensions: a size under `compile`, or an index inside a
/// kernel. It is kept as a canonical polynomial, so `==` asks whether two are equal for all sizes.
class SymInt {
 public:
  SymInt(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor)
  SymInt(int64_t constant, std::vector<sym::Term> terms);

  bool is_constant() const { return terms_ == nullptr; }
  /// The part that depends on nothing.
  int64_t constant() const { return constant_; }
  const std::vector<sym::Term>& terms() const;

  friend bool operator==(const SymInt& a, const SymInt& b) {
    return a.constant_ == b.constant_ && (a.terms_ == b.terms_ || std::is_eq(order(a, b)));
  }
  /// An arbitrary total order, for use as a key. It says nothing about which is larger.
  friend std::strong_ordering order(const SymInt& a, const SymInt& b);

  friend SymInt operator+(const SymInt& a, const SymInt& b) {
    return a.is_constant() && b.is_constant() ? a.constant_ + b.constant_ : add(a, b);
  }
  friend SymInt operator*(const SymInt& a, const SymInt& b) {
    return a.is_constant() && b.is_constant() ? a.constant_ * b.constant_ : multiply(a, b);
  }
  friend SymInt operator-(const SymInt& a) { return a * -1; }
  friend SymInt operator-(const SymInt& a, const SymInt& b) { return a + -b; }
  /// Rounds toward minus infinity. The divisor must be positive.
  friend SymInt operator/(const SymInt& a, const SymInt& b) { return floor_divide(a, b); }
  friend SymInt operator%(const SymInt& a, const SymInt& b) { return a - a / b * b; }

  SymInt& operator+=(const SymInt& other) { return *this = *this + other; }
  SymInt& operator*=(const SymInt& other) { return *this = *this * other; }

 private:
  static SymInt add(const SymInt& a, const SymInt& b);
  static SymInt multiply(const SymInt& a, const SymInt& b);
  static SymInt floor_divide(const SymInt& a, const SymInt& b);

  int64_t constant_;
  std::shared_ptr<const std::vector<sym::Term>> terms_;
};

std::ostream& operator<<(std::ostream& out, const SymInt& value);

/// A dimension whose size is known only when a compiled model is called.
SymInt dim(const std::string& name);

}  // namespace weft
