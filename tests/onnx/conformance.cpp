// Runs ONNX's own operator cases, each in a process of its own. A case passes, or is refused with
// an error; a wrong answer or a crash fails the run.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <print>
#include <set>
#include <span>

#include <weft/frontend/files/disk.h>
#include <weft/frontend/files/elements.h>
#include <weft/frontend/onnx/tensor_reader.h>
#include <weft/runtime/check.h>
#include <weft/weft.h>

namespace weft {
namespace {

namespace fs = std::filesystem;

/// From best to worst. A noisy case differs only where Weft has zero, and the recorded answer has
/// what float32's rounding left of one. It is no pass.
enum Outcome : uint8_t { kPassed, kNoisy, kRefused, kWrong, kCrashed };
using Verdict = std::pair<Outcome, std::string>;
constexpr std::array kOutcomeNames{"passed", "noisy", "refused", "wrong", "crashed"};

// ONNX's own runner has these tolerances.
constexpr double kAbsoluteTolerance = 1e-7;
double relative_tolerance(DType dtype) { return dtype == kBFloat16 ? 0x1p-6 : 1e-3; }

constexpr unsigned kMostSeconds = 120;

/// PREFIX_0.pb, PREFIX_1.pb and so on.
Tensors read_tensors(const fs::path& prefix) {
  Tensors tensors;
  for (fs::path path; fs::exists(path = concat(prefix.string(), '_', tensors.size(), ".pb"));) {
    const BufferRef file = files::read_or_map(path);
    tensors.emplace_back(onnx::TensorReader(path).read(files::text_of(*file)).value);
  }
  return tensors;
}

std::vector<Scalar> elements_of(const Tensor& tensor) {
  return with_element_type_of(tensor.dtype(), [&]<class T>(T) {
    std::vector<Scalar> elements;
    for (const T element : tensor.to_vector<T>()) elements.emplace_back(element);
    return elements;
  });
}

/// `noise` is float32's resolution at the largest element of the recorded tensor.
Outcome compare(Scalar actual, Scalar expected, DType dtype, double noise) {
  if (!is_floating(dtype)) return actual.integer() == expected.integer() ? kPassed : kWrong;
  const double a = actual.real();
  const double b = expected.real();
  if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b)) ? kPassed : kWrong;
  if (std::abs(a - b) <= kAbsoluteTolerance + (relative_tolerance(dtype) * std::abs(b)))
    return kPassed;
  return std::abs(a) <= kAbsoluteTolerance && std::abs(b) <= noise ? kNoisy : kWrong;
}

Verdict compare(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype() || actual.sizes() != expected.sizes()) {
    return {kWrong, concat(actual.dtype(), ' ', actual.sizes(), " instead of ", expected.dtype(),
                           ' ', expected.sizes())};
  }
  const std::vector<Scalar> got = elements_of(actual);
  const std::vector<Scalar> wanted = elements_of(expected);
  double noise = 0;
  for (const Scalar& element : wanted) {
    if (std::isfinite(element.real()))
      noise = std::max(noise, std::abs(element.real()) * FLT_EPSILON);
  }
  Verdict worst;
  for (size_t i = 0; i < got.size(); ++i) {
    const Outcome outcome = compare(got[i], wanted[i], actual.dtype(), noise);
    if (outcome > worst.first)
      worst = {outcome, concat("element ", i, " is ", got[i], " instead of ", wanted[i])};
  }
  return worst;
}

Verdict judge(const fs::path& folder) try {
  const OnnxModel model = load_onnx(folder / "model.onnx");
  std::vector<Verdict> verdicts;
  for (const fs::path& set : fs::directory_iterator(folder)) {
    if (!fs::is_directory(set)) continue;
    const Tensors actual = model(read_tensors(set / "input"));
    const Tensors expected = read_tensors(set / "output");
    if (actual.size() != expected.size()) return {kWrong, concat(actual.size(), " outputs")};
    eval(actual);
    for (size_t i = 0; i < actual.size(); ++i) verdicts.push_back(compare(actual[i], expected[i]));
  }
  WEFT_CHECK(!verdicts.empty(), "it has no data");
  return std::ranges::max(verdicts);
} catch (const Error& error) {
  const std::string message = error.what();
  return {message.contains("internal error") ? kCrashed : kRefused, message};
}

/// Reports all but a pass, and a refusal of what is out of scope.
Outcome run_apart(const fs::path& folder, bool is_in_scope) {
  const auto report = [&](Outcome outcome, const std::string& why) {
    if (outcome == kPassed || (outcome == kRefused && !is_in_scope)) return;
    std::println(stderr, "{} {}: {}", kOutcomeNames[outcome], folder.filename().string(), why);
  };
  const pid_t child = fork();
  WEFT_CHECK(child >= 0, "cannot start a process");
  if (child == 0) {
    alarm(kMostSeconds);
    const auto [outcome, why] = judge(folder);
    report(outcome, why);
    _exit(outcome);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFEXITED(status) && WEXITSTATUS(status) <= kCrashed)
    return static_cast<Outcome>(WEXITSTATUS(status));
  report(kCrashed, concat("status ", status));
  return kCrashed;
}

using Tally = std::array<int, kOutcomeNames.size()>;

void summarise(const char* label, const Tally& tally) {
  std::println("{}: {} passed, {} noisy, {} refused, {} wrong, {} crashed", label, tally[kPassed],
               tally[kNoisy], tally[kRefused], tally[kWrong], tally[kCrashed]);
}

int run_cases(const fs::path& root, std::span<char*> filters) {
  std::ifstream list(root / "in-scope.txt");
  const std::set<std::string> in_scope(std::istream_iterator<std::string>(list), {});
  std::set<fs::path> folders;
  for (const fs::path& path : fs::recursive_directory_iterator(root)) {
    const auto is_named = [&](const char* part) {
      return path.parent_path().filename().string().contains(part);
    };
    if (path.filename() == "model.onnx" &&
        (filters.empty() || std::ranges::any_of(filters, is_named)))
      folders.insert(path.parent_path());
  }
  WEFT_CHECK(!folders.empty(), "there is no case in ", root);

  Tally all{};
  Tally scoped{};
  for (const fs::path& folder : folders) {
    const bool is_in_scope = in_scope.empty() || in_scope.contains(folder.filename());
    const Outcome outcome = run_apart(folder, is_in_scope);
    ++all[outcome];
    if (is_in_scope) ++scoped[outcome];
  }
  if (!in_scope.empty()) summarise("In scope", scoped);
  summarise("All", all);
  return all[kWrong] + all[kCrashed] == 0 ? 0 : 1;
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) try {
  WEFT_CHECK(argc >= 2, "usage: weft-conformance FOLDER [PART OF A NAME]...");
  return weft::run_cases(argv[1], std::span(argv + 2, argv + argc));
} catch (const std::runtime_error& error) {
  std::println(stderr, "{}", error.what());
  return 2;
}
