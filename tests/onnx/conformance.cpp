// Runs ONNX's own operator cases, each in a process of its own. A case passes, or is refused with
// an error; a wrong answer or a crash fails the run.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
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

enum Outcome : uint8_t { kPassed, kRefused, kWrong, kCrashed };
constexpr std::array kOutcomeNames{"passed", "refused", "wrong", "crashed"};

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

/// Empty if there is none.
std::string difference(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype() || actual.sizes() != expected.sizes()) {
    return concat(actual.dtype(), ' ', actual.sizes(), " instead of ", expected.dtype(), ' ',
                  expected.sizes());
  }
  return with_element_type_of(actual.dtype(), [&]<class T>(T) -> std::string {
    const std::vector<T> got = actual.to_vector<T>();
    const std::vector<T> wanted = expected.to_vector<T>();
    for (size_t i = 0; i < got.size(); ++i) {
      const Scalar a = static_cast<T>(got[i]);
      const Scalar b = static_cast<T>(wanted[i]);
      const double tolerance =
          kAbsoluteTolerance + (relative_tolerance(actual.dtype()) * std::abs(b.real()));
      const bool agrees = !b.isFloatingPoint()   ? a.integer() == b.integer()
                          : std::isnan(b.real()) ? std::isnan(a.real())
                          : std::isinf(b.real()) ? a.real() == b.real()
                                                 : std::abs(a.real() - b.real()) <= tolerance;
      if (!agrees) return concat("element ", i, " is ", a, " instead of ", b);
    }
    return "";
  });
}

std::pair<Outcome, std::string> judge(const fs::path& folder) try {
  const OnnxModel model = load_onnx(folder / "model.onnx");
  for (const fs::path& set : fs::directory_iterator(folder)) {
    if (!fs::is_directory(set)) continue;
    const Tensors actual = model(read_tensors(set / "input"));
    const Tensors expected = read_tensors(set / "output");
    if (actual.size() != expected.size()) return {kWrong, concat(actual.size(), " outputs")};
    eval(actual);
    for (size_t i = 0; i < actual.size(); ++i) {
      const std::string found = difference(actual[i], expected[i]);
      if (!found.empty()) return {kWrong, concat("output ", i, ": ", found)};
    }
  }
  return {kPassed, ""};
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
  std::println("{}: {} passed, {} refused, {} wrong, {} crashed", label, tally[kPassed],
               tally[kRefused], tally[kWrong], tally[kCrashed]);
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
