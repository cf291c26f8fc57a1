#include "compare.h"

#include <cmath>
#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

namespace weft::test {
namespace {

using nlohmann::json;

/// Wide enough for both int64 and float64.
using Numbers = std::vector<long double>;

constexpr size_t kGradientSeed = 9;

const std::map<std::string, std::vector<json>>& recorded_calls() {
  static const auto calls = [] {
    std::map<std::string, std::vector<json>> by_op;
    std::ifstream file(WEFT_RECORDED);
    for (std::string line; std::getline(file, line);) {
      const json call = json::parse(line);
      by_op[call["op"]].push_back(call);
    }
    return by_op;
  }();
  return calls;
}

std::optional<DType> dtype_named(const std::string& name) {
  return find_by_name<DType>(kDTypes, name);
}

Numbers parse(const std::string& text) {
  Numbers numbers;
  std::istringstream words(text);
  for (std::string word; words >> word;) numbers.push_back(std::stold(word));
  return numbers;
}

/// As in record.py.
Numbers pattern(int64_t count, size_t seed, DType dtype) {
  Numbers numbers;
  for (auto state = static_cast<uint32_t>(seed + 1); count > 0; --count) {
    state = (state * 1664525) + 1013904223;
    const int byte = static_cast<int>(state >> 24);
    numbers.push_back(is_floating(dtype) ? (byte - 128) / 64.0 : byte % 2 * (byte % 100));
  }
  return numbers;
}

Tensor make_tensor(const Numbers& numbers, const Shape& shape, DType dtype) {
  // A floating-point `Scalar` would round a large int64.
  const Tensor flat = is_floating(dtype)
                          ? tensor(numbers, dtype)
                          : tensor(std::vector<int64_t>(numbers.begin(), numbers.end()), dtype);
  return flat.view(shape).clone();
}

/// The error allowed, relative to an element or to `floor`, whichever is larger.
long double tolerance(DType dtype) {
  if (dtype == kFloat64) return 1e-14;
  if (dtype == kFloat32) return 2e-6;
  if (dtype == kFloat16) return 0x1p-10;
  return dtype == kBFloat16 ? 0x1p-7 : 0;
}

/// Reports the first difference. With no `floor`, the sign of a zero counts too.
void check_values(const Tensor& actual, const std::string& recorded, long double relative,
                  long double floor) {
  const Numbers expected = parse(recorded);
  const Numbers values = with_type_of(actual.dtype(), [&]<class T>(T) {
    const std::vector<T> elements = actual.to_vector<T>();
    return Numbers(elements.begin(), elements.end());
  });
  REQUIRE(values.size() == expected.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const long double want = expected[i];
    const long double got = values[i];
    const long double allowed = relative * std::max(std::abs(want), floor);
    bool matches = std::isfinite(want) ? std::abs(got - want) <= allowed : got == want;
    if (std::isnan(want)) matches = std::isnan(got);
    if (want == 0 && floor == 0) matches = matches && std::signbit(got) == std::signbit(want);
    if (matches) continue;
    FAIL_CHECK(std::setprecision(10)
               << "element " << i << " is " << got << ", but PyTorch's is " << want);
    return;
  }
}

void check_call(const json& recorded, const std::function<Tensor(Arguments&)>& call) {
  Arguments arguments(recorded["args"]);
  if (recorded.contains("error")) {
    CHECK_THROWS_MATCHES(eval(call(arguments)), Error,
                         Catch::Predicate<Error>([](const Error& error) {
                           return !std::string_view(error.what()).starts_with("internal");
                         }));
    return;
  }

  const Tensor result = call(arguments);
  CHECK(name_of(result.dtype()) == recorded["dtype"].get<std::string>());
  CHECK(result.sizes().vec() == recorded["shape"].get<std::vector<int64_t>>());
  if (!recorded.contains("values")) return;

  CHECK(result.requires_grad() == recorded.contains("grads"));
  const json grads = recorded.value("grads", json::array());
  std::vector<Tensor> outputs{result.clone()};
  if (result.requires_grad()) {
    result.backward(make_tensor(pattern(result.numel(), kGradientSeed, result.dtype()),
                                result.sym_sizes(), result.dtype()));
  }
  for (const Tensor& leaf : arguments.leaves()) {
    if (leaf.grad().defined()) outputs.push_back(leaf.grad());
  }
  eval(outputs);

  // Sums of the pattern's numbers cancel, so their errors are measured against those numbers.
  const bool is_chosen = recorded["args"][0].contains("values");
  check_values(outputs[0], recorded["values"], tolerance(result.dtype()), is_chosen ? 0 : 1);
  for (size_t input = 0; input < grads.size(); ++input) {
    CAPTURE(input);
    const Tensor grad = arguments.leaves()[input].grad();
    CHECK(grad.defined() == !grads[input].is_null());
    if (!grad.defined() || grads[input].is_null()) continue;
    CHECK(grad.dtype() == arguments.leaves()[input].dtype());
    // PyTorch's gradient has been rounded to the result's dtype on its way.
    const long double relative = std::max(tolerance(grad.dtype()), tolerance(result.dtype()));
    check_values(grad, grads[input], relative, 1);
  }
}

Scalar to_scalar(const json& number) {
  if (number.is_boolean()) return number.get<bool>();
  if (number.is_number_integer()) return number.get<int64_t>();
  return number.is_string() ? std::stod(number.get<std::string>()) : number.get<double>();
}

}  // namespace

const json& Arguments::take() { return recorded_.at(position_++); }

bool Arguments::skip_null() { return recorded_.at(position_).is_null() && take().is_null(); }

Tensor Arguments::make_input(const json& spec) {
  Tensor leaf;
  for (const auto& [key, sizes] : spec.items()) {
    const std::optional<DType> dtype = dtype_named(key);
    if (!dtype) continue;
    const Shape shape = sizes.get<std::vector<int64_t>>();
    const int64_t count = element_count(shape).constant();
    leaf = make_tensor(
        spec.contains("values") ? parse(spec["values"]) : pattern(count, leaves_.size(), *dtype),
        shape, *dtype);
  }
  leaves_.push_back(leaf.requires_grad_(leaf.is_floating_point()));
  const std::string view = spec.value("view", "");
  if (view == "transposed") return leaf.transpose(0, -1);
  return view == "strided" ? leaf.slice(-1, 1, {}, 2) : leaf;
}

void Arguments::read(Scalar& number) { number = to_scalar(take()); }

void Arguments::read(Tensor& tensor) {
  if (!skip_null()) tensor = make_input(take());
}

void Arguments::read(Operand& operand) {
  const json& argument = take();
  operand = argument.is_object() ? Operand(make_input(argument)) : Operand(to_scalar(argument));
}

void Arguments::read(IntList& list) {
  for (const json& number : take()) list.push_back(number.get<int64_t>());
}

void Arguments::read(Shape& shape) { shape = next<IntList>(); }

void Arguments::read(std::vector<Scalar>& numbers) {
  for (const json& number : take()) numbers.push_back(to_scalar(number));
}

void Arguments::read(std::vector<Tensor>& tensors) {
  for (const json& spec : take()) tensors.push_back(make_input(spec));
}

void Arguments::read(std::string_view& text) { text = take().get_ref<const std::string&>(); }

void Arguments::read(DType& dtype) {
  dtype = dtype_named(take()).value();  // NOLINT(bugprone-unchecked-optional-access)
}

void Arguments::read(TensorOptions& options) {
  if (!skip_null()) options = next<DType>();
}

void Arguments::read(nn::Reduction& reduction) {
  using enum nn::Reduction;
  const std::map<std::string, nn::Reduction> by_name{
      {"none", kNone}, {"mean", kMean}, {"sum", kSum}};
  reduction = by_name.at(take());
}

void compare_calls(const std::string& name, const std::function<Tensor(Arguments&)>& call) {
  for (const json& recorded : recorded_calls().at(name)) {
    INFO(name << recorded["args"]);
    CHECK_NOTHROW(check_call(recorded, call));
  }
}

std::vector<std::string> recorded_ops() {
  std::vector<std::string> names;
  for (const auto& [name, calls] : recorded_calls()) names.push_back(name);
  return names;
}

}  // namespace weft::test
