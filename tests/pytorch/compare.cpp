#include "compare.h"

#include <array>
#include <cmath>
#include <cstdlib>
#include <filesystem>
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
constexpr size_t kWeightSeed = 99;

struct Call {
  json arguments;
  /// The list of results or "error", then the list of gradients or null.
  json outcome;
  /// In a live run: the outcome when PyTorch runs it in the next wider float. That is nearer to the
  /// truth than its own, which rounds at every step, so either is right.
  json wide;
  /// Whether the results are `slopes_of` the op's, so that their gradients are second derivatives.
  bool is_twice;
  /// Of linear algebra and resampling in a live run: the longest side of a matrix or an image.
  int64_t order;
};

const std::map<std::string, std::vector<Call>>& recorded_calls() {
  static const auto calls = [] {
    std::map<std::string, std::vector<Call>> by_op;
    const char* live = std::getenv("WEFT_RECORDED");  // NOLINT(concurrency-mt-unsafe)
    for (const auto& entry :
         std::filesystem::directory_iterator(live != nullptr ? live : WEFT_RECORDED)) {
      std::ifstream file(entry.path());
      for (std::string line; std::getline(file, line);) {
        json fields = json::parse(line);
        json notes = json::object();
        if (fields.back().is_object()) notes = std::exchange(fields.back(), nullptr);
        while (fields.size() < 4) fields.push_back(nullptr);
        by_op[fields[0]].push_back({fields[1], json::array({fields[2], fields[3]}), notes["wide"],
                                    notes.value("twice", false), notes.value("order", 0)});
      }
    }
    return by_op;
  }();
  return calls;
}

std::optional<DType> dtype_named(const std::string& name) {
  return find_by_name<DType>(kDTypes, name);
}

/// A recorded tensor has its dtype's name as a key, and its shape under that.
std::pair<DType, Shape> type_of(const json& spec) {
  for (const auto& [key, sizes] : spec.items()) {
    if (const std::optional<DType> dtype = dtype_named(key))
      return {*dtype, sizes.get<std::vector<int64_t>>()};
  }
  throw std::invalid_argument("not a tensor: " + spec.dump());
}

Numbers parse(const std::string& text) {
  Numbers numbers;
  std::istringstream words(text);
  for (std::string word; words >> word;) numbers.push_back(std::stold(word));
  return numbers;
}

/// As in record.py.
Numbers pattern(int64_t count, size_t seed, DType dtype, bool special = false) {
  constexpr std::array<double, 5> kSpecial{NAN, INFINITY, -INFINITY, 0.0, -0.0};
  Numbers numbers;
  for (auto state = static_cast<uint32_t>(seed + 1); count > 0; --count) {
    state = (state * 1664525) + 1013904223;
    const int byte = static_cast<int>(state >> 24);
    const bool is_special = special && byte % 7 == 0;
    if (is_floating(dtype)) {
      numbers.push_back(is_special ? kSpecial[byte % 5] : (byte - 128) / 64.0);
    } else {
      const bool is_signed = dtype != kBool && dtype != kUInt8;
      numbers.push_back(is_special && is_signed ? -(byte / 2) : byte % 2 * (byte % 100));
    }
  }
  return numbers;
}

/// `WEFT_TEST_DEVICE` names it.
Device tested_device() {
  const char* name = std::getenv("WEFT_TEST_DEVICE");  // NOLINT(concurrency-mt-unsafe)
  return name != nullptr ? name : "cpu";
}

Tensor make_tensor(const Numbers& numbers, const Shape& shape, DType dtype) {
  // A floating-point `Scalar` would round a large int64.
  const Tensor flat = is_floating(dtype)
                          ? tensor(numbers, dtype)
                          : tensor(std::vector<int64_t>(numbers.begin(), numbers.end()), dtype);
  return flat.view(shape).clone().to(tested_device());
}

/// The error allowed, relative to an element or to `floor`, whichever is larger.
long double tolerance(DType dtype) {
  if (dtype == kFloat64) return 1e-14;
  if (dtype == kFloat32) return 2e-6;
  if (dtype == kFloat16) return 0x1p-10;
  return dtype == kBFloat16 ? 0x1p-7 : 0;
}

/// The 16-bit float that a number was before it was printed with few digits.
long double restored(long double printed, DType dtype) {
  if (dtype == compute_dtype(dtype) || !std::isnormal(printed)) return printed;
  const long double unit = std::ldexp(tolerance(dtype), std::ilogb(printed));
  return std::round(printed / unit) * unit;
}

/// Describes the first difference, if any. With no `floor`, the sign of a zero counts too.
std::string difference(const Call& call, const Tensor& actual, const std::string& recorded,
                       long double relative, long double floor) {
  const Numbers expected = parse(recorded);
  if (call.order > 0 || call.is_twice) {
    // A stable factorisation of a well-conditioned matrix errs by n rounding errors of the largest
    // element, and so does sampling at a rounded coordinate up to n. Second derivatives test
    // formulas, and may lose half their digits by cancelling.
    relative = call.is_twice ? std::sqrt(relative) : relative * call.order;
    floor = 1;
    for (const long double number : expected)
      floor = std::isfinite(number) ? std::max(floor, std::abs(number)) : floor;
  }
  const Numbers values = with_type_of(actual.dtype(), [&]<class T>(T) {
    const std::vector<T> elements = actual.to_vector<T>();
    return Numbers(elements.begin(), elements.end());
  });
  REQUIRE(values.size() == expected.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const long double want = restored(expected[i], actual.dtype());
    const long double got = values[i];
    const long double allowed = relative * std::max(std::abs(want), floor);
    bool matches = std::isfinite(want) ? std::abs(got - want) <= allowed : got == want;
    if (std::isnan(want)) matches = std::isnan(got);
    if (want == 0 && floor == 0) matches = matches && std::signbit(got) == std::signbit(want);
    if (matches || (call.is_twice && !std::isfinite(want))) continue;  // There is no derivative.
    std::ostringstream text;
    text << std::setprecision(10) << "element " << i << " is " << got << ", but PyTorch's is "
         << want;
    return text.str();
  }
  return "";
}

Tensor pattern_like(const Tensor& model, size_t seed) {
  return make_tensor(pattern(model.numel(), seed, model.dtype()), model.sym_sizes(), model.dtype());
}

/// Sends a fixed gradient back from each result that has one.
void run_backward(const Results& results) {
  for (size_t seed = kGradientSeed; const Tensor& result : results) {
    if (result.requires_grad())
      result.backward(pattern_like(result, seed++), /*retain_graph=*/true);
  }
}

/// The gradients of a weighted sum of the results' squares. The leaves' squares are added, so that
/// each gradient exists and has one in turn.
Results slopes_of(const Results& results, Results leaves) {
  std::erase_if(leaves, std::not_fn(&Tensor::requires_grad));
  Tensor total = tensor(0.0);
  for (const Tensor& leaf : leaves) total = total + leaf.square().sum();
  for (size_t seed = kWeightSeed; const Tensor& result : results) {
    if (result.requires_grad())
      total = total + (result.square() * pattern_like(result, seed++)).sum();
  }
  return grad({total}, leaves, {}, {}, /*create_graph=*/true);
}

/// `difference` from the recorded numbers at `path`, unless those of `Call::wide` agree.
std::string difference_from_both(const Call& call, const std::string& path, const Tensor& actual,
                                 long double relative, long double floor) {
  const json::json_pointer at(path);
  const std::string problem = difference(call, actual, call.outcome[at], relative, floor);
  const bool has_wide = !problem.empty() && actual.is_floating_point() && call.wide.contains(at) &&
                        call.wide[at].is_string();
  return has_wide && difference(call, actual, call.wide[at], relative, floor).empty() ? ""
                                                                                      : problem;
}

void check_gradients(const std::vector<Tensor>& leaves, const Call& recorded,
                     long double relative) {
  const json& grads = recorded.outcome[1];
  for (size_t input = 0; input < grads.size(); ++input) {
    CAPTURE(input);
    const Tensor grad = leaves[input].grad();
    CHECK(grad.defined() == !grads[input].is_null());
    if (!grad.defined() || grads[input].is_null()) continue;
    CHECK(grad.dtype() == leaves[input].dtype());
    const long double allowed = std::max(tolerance(grad.dtype()), relative);
    const std::string problem =
        difference_from_both(recorded, "/1/" + std::to_string(input), grad, allowed, 1);
    if (!problem.empty()) FAIL_CHECK(problem);
  }
}

void check_call(const Call& recorded, const std::function<Results(Arguments&)>& call) {
  Arguments arguments(recorded.arguments);
  if (recorded.outcome[0] == "error") {
    CHECK_THROWS_MATCHES(eval(call(arguments)), Error,
                         Catch::Predicate<Error>([](const Error& error) {
                           return !std::string_view(error.what()).starts_with("internal");
                         }));
    return;
  }

  Results results = call(arguments);
  if (recorded.is_twice) results = slopes_of(results, arguments.leaves());
  REQUIRE(results.size() == recorded.outcome[0].size());
  std::vector<Tensor> outputs;
  for (size_t part = 0; part < results.size(); ++part) {
    CAPTURE(part);
    const json& expected = recorded.outcome[0][part];
    const auto [dtype, shape] = type_of(expected);
    CHECK(name_of(results[part].dtype()) == name_of(dtype));
    CHECK(results[part].sym_sizes() == shape);
    if (!arguments.leaves().empty() && results[part].dim() > 0)
      CHECK(results[part].device() == arguments.leaves()[0].device());
    if (!expected.contains("values")) continue;
    CHECK(results[part].requires_grad() == expected.contains("grad"));
    outputs.push_back(results[part].clone());
  }
  if (outputs.empty()) return;

  if (!recorded.outcome[1].is_null()) run_backward(results);
  for (const Tensor& leaf : arguments.leaves()) {
    if (leaf.grad().defined()) outputs.push_back(leaf.grad());
  }
  eval(outputs);

  // Sums of the pattern's numbers cancel, so their errors are measured against those numbers.
  const bool is_chosen = recorded.arguments[0].contains("values");
  long double coarsest = 0;
  for (size_t part = 0; part < results.size(); ++part) {
    CAPTURE(part);
    const long double relative = tolerance(results[part].dtype());
    const std::string problem =
        difference_from_both(recorded, "/0/" + std::to_string(part) + "/values", outputs[part],
                             relative, is_chosen ? 0 : 1);
    if (!problem.empty()) FAIL_CHECK(problem);
    coarsest = std::max(coarsest, relative);
  }
  // PyTorch's gradient has been rounded to the results' dtypes on its way.
  check_gradients(arguments.leaves(), recorded, coarsest);
}

/// From "start:stop:step".
Slice to_slice(const std::string& text) {
  std::array<std::optional<int64_t>, 3> parts;
  std::istringstream fields(text);
  for (std::optional<int64_t>& part : parts) {
    if (std::string field; std::getline(fields, field, ':') && !field.empty())
      part = std::stoll(field);
  }
  return {parts[0], parts[1], parts[2]};
}

Scalar to_scalar(const json& number) {
  if (number.is_boolean()) return number.get<bool>();
  if (number.is_number_integer()) return number.get<int64_t>();
  return number.is_string() ? std::stod(number.get<std::string>()) : number.get<double>();
}

}  // namespace

const json& Arguments::take() { return recorded_->at(position_++); }

bool Arguments::skip_null() { return recorded_->at(position_).is_null() && take().is_null(); }

void Arguments::read_list(const std::function<void()>& read_element) {
  const json& list = take();
  const json* outer = std::exchange(recorded_, &list);
  const size_t resume = std::exchange(position_, 0);
  while (position_ < list.size()) read_element();
  recorded_ = outer;
  position_ = resume;
}

Tensor Arguments::make_input(const json& spec) {
  const auto [dtype, shape] = type_of(spec);
  const int64_t count = element_count(shape).constant();
  Tensor leaf = make_tensor(
      spec.contains("values")
          ? parse(spec["values"])
          : pattern(count, spec.value("seed", leaves_.size()), dtype, spec.contains("special")),
      shape, dtype);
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

void Arguments::read(std::vector<TensorIndex>& items) {
  for (const json& item : take()) {
    if (item.is_object()) {
      items.emplace_back(make_input(item));
    } else if (item.is_string()) {
      items.push_back(item == "..." ? TensorIndex("...") : to_slice(item));
    } else if (item.is_null()) {
      items.emplace_back(None);
    } else {
      items.push_back(item.is_boolean() ? TensorIndex(item.get<bool>()) : item.get<int64_t>());
    }
  }
}

void Arguments::read(IntList& list) {
  for (const json& number : take()) list.push_back(number.get<int64_t>());
}

void Arguments::read(Shape& shape) { shape = next<IntList>(); }

void Arguments::read(std::string_view& text) { text = take().get_ref<const std::string&>(); }

void Arguments::read(DType& dtype) {
  dtype = dtype_named(take()).value();  // NOLINT(bugprone-unchecked-optional-access)
}

void Arguments::read(TensorOptions& options) {
  if (!skip_null()) options = next<DType>();
  options = options.device(tested_device());
}

void Arguments::read(nn::Reduction& reduction) {
  using enum nn::Reduction;
  const std::map<std::string, nn::Reduction> by_name{
      {"none", kNone}, {"mean", kMean}, {"sum", kSum}, {"batchmean", kBatchMean}};
  reduction = by_name.at(take());
}

void compare_calls(const std::string& name, const std::function<Results(Arguments&)>& call) {
  for (const Call& recorded : recorded_calls().at(name)) {
    INFO(name << recorded.arguments << (recorded.is_twice ? ", differentiated twice" : ""));
    CHECK_NOTHROW(check_call(recorded, call));
  }
}

std::vector<std::string>& tested_ops() {
  static std::vector<std::string> names;
  return names;
}

TEST_CASE("every recorded op has a row") {
  std::vector<std::string> recorded;
  for (const auto& [name, calls] : recorded_calls()) recorded.push_back(name);
  CHECK_THAT(tested_ops(), Catch::UnorderedEquals(recorded));
}

}  // namespace weft::test
