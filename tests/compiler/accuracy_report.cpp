// What `./dev accuracy` runs: the worst error of each maths function, and its speed.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <print>
#include <span>

#include <weft/runtime/core/cpu_level.h>

#include "compiler/maths_sweep.h"
#include "compiler/values.h"

namespace weft::test {
namespace {

constexpr int64_t kPointsInRound = 1'000'000;

/// Nanoseconds for an element, on one thread, with operands in the cache and in the domain.
double time_of(const MathsFunction& function, DType dtype) {
  constexpr int64_t kElements = 1 << 15;
  const Tensor fractions = stored((rand({kElements}) * 0.98 + 0.01).to(dtype));
  const Tensor y = stored((rand({kElements}) * 3 + 0.1).to(dtype));
  const Tensor from_one = stored(fractions * 5 + 1);
  const Tensor x = isnan(function.compiled(from_one, y)).any().item<bool>() ? fractions : from_one;
  std::chrono::duration<double, std::nano> best = std::chrono::hours(1);
  for (int run = 0; run < 100; ++run) {
    const auto start = std::chrono::steady_clock::now();
    eval(function.compiled(x, y));
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / kElements;
}

/// Returns whether each function is as accurate as promised.
bool report(const std::vector<MathsFunction>& functions, DType dtype, int rounds) {
  std::vector<WorstError> worst(functions.size());
  for (int round = 0; round < rounds; ++round) {
    const Operands operands = sweep_operands(dtype, kPointsInRound, round);
    for (size_t i = 0; i < functions.size(); ++i)
      worst[i] =
          std::ranges::max(worst[i], worst_error(functions[i], operands), {}, &WorstError::ulp);
  }
  bool all_hold = true;
  for (size_t i = 0; i < functions.size(); ++i) {
    const MathsFunction& function = functions[i];
    const bool holds = worst[i].ulp <= function.promised_ulp;
    all_hold &= holds;
    std::print("{:8} {} {:6.2f} ns {:6.2f} ULP at {:.17g}", function.name, concat(dtype),
               time_of(function, dtype), worst[i].ulp, worst[i].x);
    if (function.arity == 2) std::print(", {:.17g}", worst[i].y);
    std::puts(holds ? "" : "  TOO LARGE");
  }
  return all_hold;
}

int run(std::span<char*> arguments) {
  int rounds = 2;
  std::vector<MathsFunction> functions;
  for (const std::string_view argument : arguments) {
    const auto named = std::ranges::find(maths_functions(), argument, &MathsFunction::name);
    if (named != maths_functions().end()) {
      functions.push_back(*named);
    } else if (std::from_chars(argument.begin(), argument.end(), rounds).ptr != argument.end() ||
               rounds < 1) {
      std::fputs("usage: ./dev accuracy [MILLIONS_OF_POINTS] [FUNCTION...]\n", stderr);
      return 2;
    }
  }
  if (functions.empty()) functions = maths_functions();

  const char* asked = std::getenv("WEFT_CPU");  // NOLINT(concurrency-mt-unsafe)
  const std::string best = concat("x86-64-v", core::cpu_level());
  if (asked != nullptr && asked > best) {
    std::println("{}: this CPU does not have it", asked);
    return 0;
  }
  std::println("{}, {} million points", asked != nullptr ? asked : best.c_str(), rounds);
  set_num_threads(1);
  const bool float32_holds = report(functions, kFloat32, rounds);
  return report(functions, kFloat64, rounds) && float32_holds ? 0 : 1;
}

}  // namespace
}  // namespace weft::test

int main(int count, char** arguments) {
  return weft::test::run({arguments + 1, arguments + count});
}
