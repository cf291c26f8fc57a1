#include "weft/frontend/onnx/known.h"

#include "weft/frontend/onnx/fold.h"
#include "weft/runtime/check.h"

namespace weft::onnx {
namespace {

Numbers known_numbers(const Tensor& x) {
  if (std::optional<Numbers> folded = fold(x.value().node)) return *std::move(folded);
  WEFT_CHECK(
      is_evaluable(x), "a shape, an axis or a count comes from a tensor of shape ", x.sym_sizes(),
      " whose values are not known until the model runs; if they follow from sizes, fix those");
  Numbers numbers;
  if (x.is_floating_point()) {
    numbers.append_range(x.to_vector<double>());
  } else {
    for (const int64_t element : x.to_vector<int64_t>()) numbers.emplace_back(Fraction{element});
  }
  return numbers;
}

Scalar constant_of(const Number& number) {
  const std::optional<Scalar> constant = as_constant(number);
  if (!constant)
    fail("expected a plain number, got one that depends on ", std::get<Fraction>(number).numerator);
  return *constant;
}

Tensor lone(const Tensor& x) {
  WEFT_CHECK(element_count(x.sym_sizes()) == 1, "expected one number, got shape ", x.sym_sizes());
  return x;
}

}  // namespace

Shape known_sizes(const Tensor& x) {
  Shape sizes;
  for (const Number& number : known_numbers(x.to(kInt64)))
    sizes.push_back(std::get<Fraction>(number).numerator);
  return sizes;
}

IntList known_integers(const Tensor& x) {
  IntList integers;
  for (const Number& number : known_numbers(x)) integers.push_back(constant_of(number).integer());
  return integers;
}

std::vector<double> known_reals(const Tensor& x) {
  std::vector<double> reals;
  for (const Number& number : known_numbers(x)) reals.push_back(constant_of(number).real());
  return reals;
}

SymInt known_size(const Tensor& x) { return known_sizes(lone(x))[0]; }
int64_t known_integer(const Tensor& x) { return known_integers(lone(x))[0]; }
double known_real(const Tensor& x) { return known_reals(lone(x))[0]; }

std::optional<Scalar> folded_number(const Tensor& x) {
  if (element_count(x.sym_sizes()) != 1) return std::nullopt;
  return fold(x.value().node).and_then([](const Numbers& all) { return as_constant(all[0]); });
}

bool is_foldable(const Tensor& x) { return fold(x.value().node).has_value(); }
bool is_evaluable(const Tensor& x) { return x.value().node->scopes == 0; }

}  // namespace weft::onnx
