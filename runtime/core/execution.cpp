#include "weft/runtime/core/execution.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace weft::core {
namespace {

int64_t apply(SizeRule::Op op, int64_t a, int64_t b) {
  switch (op) {
    case SizeRule::Op::kAdd:
      return a + b;
    case SizeRule::Op::kMultiply:
      return a * b;
    case SizeRule::Op::kFloorDivide:
      return b == 0 ? 0 : (a / b) - static_cast<int64_t>(a % b < 0);
    case SizeRule::Op::kMin:
      return std::min(a, b);
    case SizeRule::Op::kMax:
      return std::max(a, b);
  }
  return 0;
}

}  // namespace

Execution::Execution(const Schedule& schedule, int64_t* registers)
    : schedule_(schedule), registers_(registers) {
  std::fill(registers + schedule.input_symbols, registers + schedule.symbols.count, 0);
  apply_size_rules();
}

void Execution::apply_size_rules() {
  int64_t* result = registers_ + schedule_.symbols.count;
  for (const SizeRule& rule : schedule_[schedule_.rules]) {
    *result++ = apply(rule.op, (*this)[rule.lhs], (*this)[rule.rhs]);
  }
}

void Execution::bind(void* const* ports, std::byte* memory) {
  ports_ = ports;
  memory_ = memory;
}

std::span<void* const> Execution::ports() const {
  return {ports_, static_cast<size_t>(schedule_.inputs.count + schedule_.outputs.count)};
}

std::span<const int64_t> Execution::symbols() const {
  return {registers_, static_cast<size_t>(schedule_.symbols.count)};
}

bool Execution::set_symbol(int64_t symbol, int64_t value, char* message) {
  registers_[symbol] = value;
  apply_size_rules();
  return meets_conditions(symbol + 1, message);
}

bool Execution::meets_conditions(int64_t symbols, char* message) const {
  for (const Condition& condition : schedule_[schedule_.conditions]) {
    if (condition.symbols != symbols || (*this)[condition.slack] >= 0) continue;
    size_t length = snprintf(message, kMessageBytes, "%s", schedule_.text(condition.complaint));
    for (int64_t i = 0; i < symbols && length < kMessageBytes; ++i) {
      length += snprintf(message + length, kMessageBytes - length, "%s %s = %" PRId64,
                         i == 0 ? ", where" : ",", schedule_.text(schedule_[schedule_.symbols][i]),
                         registers_[i]);
    }
    return false;
  }
  return true;
}

void Execution::describe(const Step& step, const Fault& fault, char* message) const {
  const char* pattern = schedule_.text(step.checks.first + fault.check - 1);
  const char* hole = strstr(pattern, "{}");
  if (hole == nullptr) {
    snprintf(message, kMessageBytes, "%s", pattern);
  } else {
    const int before = static_cast<int>(hole - pattern);
    snprintf(message, kMessageBytes, "%.*s%" PRId64 "%s", before, pattern, fault.value, hole + 2);
  }
}

int64_t Execution::bytes_of(const Port& port, Range sizes) const {
  int64_t bytes = port.element_bytes;
  for (const Size size : schedule_.slice(schedule_.sizes, sizes)) bytes *= (*this)[size];
  return bytes;
}

int64_t Execution::memory_bytes(int workers) const {
  return (*this)[schedule_.arena_bytes] + (*this)[schedule_.workspace_bytes] +
         (workers * (*this)[schedule_.scratch_bytes]);
}

std::byte* Execution::scratch(int64_t worker) const {
  return memory_ + memory_bytes(static_cast<int>(worker));
}

int64_t Execution::resolve(const Argument& argument, int64_t worker) const {
  const void* base = nullptr;
  switch (argument.base) {
    case Argument::kZero:
      break;
    case Argument::kArena:
      base = memory_;
      break;
    case Argument::kWorkspace:
      base = memory_ + (*this)[schedule_.arena_bytes];
      break;
    case Argument::kScratch:
      base = scratch(worker);
      break;
    default:
      base = ports_[argument.base - Argument::kFirstPort];
  }
  return reinterpret_cast<int64_t>(base) + (*this)[argument.offset];
}

void* Execution::address(const Step& step, size_t position) const {
  const Argument& argument = schedule_.slice(schedule_.arguments, step.arguments)[position];
  return reinterpret_cast<void*>(resolve(argument, 0));  // NOLINT(performance-no-int-to-ptr)
}

bool Execution::launch(const Step& step, KernelFunction function, Team* team, char* message) const {
  struct Launch {
    const Execution& execution;
    const Step& step;
    KernelFunction function;
  };
  // Each worker resolves its own arguments from the read-only schedule, which is in its cache.
  const auto share = [](const void* context, int64_t worker, int64_t workers) {
    const auto& [self, step, function] = *static_cast<const Launch*>(context);
    int64_t arguments[kMaxKernelArguments];
    int64_t* next = arguments;
    for (const Argument& argument :
         self.schedule_.slice(self.schedule_.arguments, step.arguments)) {
      *next++ = self.resolve(argument, worker);
    }
    if (step.checks.count > 0) *reinterpret_cast<Fault*>(self.scratch(worker)) = {};
    function(arguments, worker, workers);
  };

  const Launch context{*this, step, function};
  const int64_t workers = std::min<int64_t>((*this)[step.amount], team ? team->size() : 1);
  if (workers > 1) {
    team->run(workers, share, &context);
  } else if (workers == 1) {
    share(&context, 0, 1);
  }

  for (int64_t worker = 0; step.checks.count > 0 && worker < workers; ++worker) {
    const auto& fault = *reinterpret_cast<const Fault*>(scratch(worker));
    if (fault.check == 0) continue;
    describe(step, fault, message);
    return false;
  }
  return true;
}

bool Execution::run(void* const* functions, Team* team, char* message) {
  const std::span<const Step> steps = schedule_[schedule_.steps];
  for (size_t next = 0; next < steps.size();) {
    const Step& step = steps[next++];
    switch (step.kind) {
      case Step::Kind::kLaunch:
        if (!launch(step, reinterpret_cast<KernelFunction>(functions[step.target]), team, message))
          return false;
        break;
      case Step::Kind::kCopy:
        memmove(address(step, 0), address(step, 1), (*this)[step.amount]);
        break;
      case Step::Kind::kReadSize:
        if (!set_symbol(step.target, *static_cast<const int64_t*>(address(step, 0)), message))
          return false;
        break;
      case Step::Kind::kJump:
        next = step.target;
        break;
      case Step::Kind::kJumpUnless:
        if (!*static_cast<const bool*>(address(step, 0))) next = step.target;
        break;
    }
  }
  return true;
}

}  // namespace weft::core
