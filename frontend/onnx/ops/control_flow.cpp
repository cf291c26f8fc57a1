// If, Loop and Scan become Weft's own branches and loops. Those keep their shapes fixed, so a Loop
// whose shapes change from step to step is unrolled instead.

#include <algorithm>
#include <ranges>

#include "weft/frontend/eval.h"
#include "weft/frontend/onnx/ops/common.h"

namespace weft::onnx {
namespace {

/// Positions `first` to `last`; by default, to the end.
template <class List>
List part_of(const List& list, int64_t first, std::optional<int64_t> last = {}) {
  const int64_t end = last.value_or(std::ssize(list));
  WEFT_CHECK(first <= end && end <= std::ssize(list),
             "it has too few inputs, or its body too few outputs");
  return List(list.begin() + first, list.begin() + end);
}

/// Whether a condition holds, if that can be told now.
std::optional<bool> decided(const Tensor& condition) {
  if (const std::optional<Scalar> folded = folded_number(condition)) return folded->toBool();
  return is_evaluable(condition) ? std::optional(known_integer(condition) != 0) : std::nullopt;
}

Values branch(const Call& call) {
  const Graph& if_true = call.graph("then_branch");
  const Graph& if_false = call.graph("else_branch");
  if (const std::optional<bool> holds = decided(call[0]))
    return call.scope.inner().build(*holds ? if_true : if_false, {});

  // `cond` skips only the work on its operands. Shapes stay outside, where they still fold.
  std::set<std::string> captures = if_true.captures;
  captures.insert_range(if_false.captures);
  std::vector<std::string_view> names;
  Tensors operands;
  for (const std::string& name : captures) {
    const Tensor* tensor = std::get_if<Tensor>(&call.scope[name]);
    if (tensor == nullptr || !tensor->defined() || is_evaluable(*tensor) || is_foldable(*tensor))
      continue;
    names.emplace_back(name);
    operands.push_back(*tensor);
  }
  const auto traced = [&](const Graph& graph) {
    return [&](const Tensors& stand_ins) {
      Scope scope = call.scope.inner();
      for (const auto& [name, tensor] : std::views::zip(names, stand_ins))
        scope.define(name, tensor);
      return as_tensors(scope.build(graph, {}));
    };
  };
  return as_values(cond(call[0], traced(if_true), traced(if_false), operands));
}

class Loop {
 public:
  explicit Loop(const Call& call)
      : call_(call),
        body_(call.graph("body")),
        initial_(part_of(call.inputs, 2)),
        limit_(call.has(0) ? call[0].reshape({}) : size_scalar(INT64_MAX)),
        starts_(call.has(1) ? call[1].reshape({}) : constant(true, kBool)) {}

  Values build() const {
    try {
      return body_.outputs.size() > 1 + initial_.size() ? stacking() : carrying();
    } catch (const Error&) {
      if (!decided(runs(size_scalar(0), starts_)).has_value()) throw;
      return unrolled(std::current_exception());
    }
  }

 private:
  struct Step {
    Tensor proceeds;
    Values carried;
    Tensors outputs;
  };

  Step step(const Tensor& position, const Values& carried) const {
    Values inputs{position, constant(true, kBool)};
    inputs.append_range(carried);
    const Values results = call_.scope.inner().build(body_, inputs);
    const Values next = part_of(results, 1, 1 + std::ssize(carried));
    // With no condition to start from, a loop only counts.
    return {call_.has(1) ? as_tensor(results[0]).reshape({}) : starts_, next,
            as_tensors(part_of(results, 1 + std::ssize(carried)))};
  }

  Tensor runs(const Tensor& position, const Tensor& proceeds) const {
    return position.lt(limit_).logical_and(proceeds);
  }

  Values carrying() const {
    Tensors first{size_scalar(0), starts_};
    first.append_range(as_tensors(initial_));
    const auto body = [&](const Tensors& now) {
      const Step taken = step(now[0], as_values(part_of(now, 2)));
      Tensors next{now[0].add(literal(1)), taken.proceeds};
      next.append_range(as_tensors(taken.carried));
      return next;
    };
    return as_values(part_of(
        while_loop([&](const Tensors& now) { return runs(now[0], now[1]); }, body, first), 2));
  }

  /// A stack needs its size in advance, so this must run to its limit.
  Values stacking() const {
    constexpr const char* kStopsEarly =
        "a loop that stacks outputs must know its number of steps before it runs";
    WEFT_CHECK(call_.has(0) && decided(starts_) == true, kStopsEarly);
    const auto body = [&](const Tensors& carried, const Tensors& rows) {
      const Step taken = step(rows[0], as_values(carried));
      WEFT_CHECK(decided(taken.proceeds) == true, kStopsEarly);
      return ScanResults(as_tensors(taken.carried), taken.outputs);
    };
    auto [results, stacks] =
        scan(body, as_tensors(initial_), {positions(sym::max(known_size(limit_), 0))});
    results.append_range(stacks);
    return as_values(results);
  }

  /// Builds one step after another. If it cannot tell whether one runs, the first `refusal` stands.
  Values unrolled(const std::exception_ptr& refusal) const {
    Step last{starts_, initial_, {}};
    std::vector<Tensors> rows;
    for (int64_t position = 0;; ++position) {
      const std::optional<bool> goes_on = decided(runs(size_scalar(position), last.proceeds));
      if (!goes_on) std::rethrow_exception(refusal);
      if (!*goes_on) break;
      WEFT_CHECK(position < kMostUnrolledSteps,
                 "a loop whose shapes change, or that stacks outputs until a condition fails, "
                 "takes at most ",
                 kMostUnrolledSteps, " steps");
      last = step(size_scalar(position), last.carried);
      // Otherwise each test of the condition would compute all the steps before it again.
      if (!is_foldable(last.proceeds) && is_evaluable(last.proceeds)) settle(last);
      rows.resize(last.outputs.size());
      for (const auto& [row, output] : std::views::zip(rows, last.outputs)) row.push_back(output);
    }
    Values results = last.carried;
    for (const Tensors& row : rows) results.emplace_back(stack(row));
    if (results.size() + 1 < body_.outputs.size()) {
      // No step ran, so only building one tells the shapes of the empty stacks.
      for (const Tensor& output : step(size_scalar(0), initial_).outputs)
        results.emplace_back(output.new_zeros(followed_by({0}, output.sym_sizes())));
    }
    return results;
  }

  static void settle(const Step& step) {
    Tensors pending{step.proceeds};
    for (const Value& value : step.carried) {
      const Tensor* tensor = std::get_if<Tensor>(&value);
      if (tensor != nullptr && tensor->defined() && is_evaluable(*tensor))
        pending.push_back(*tensor);
    }
    eval(pending);
  }

  static constexpr int64_t kMostUnrolledSteps = 10'000;

  const Call& call_;
  const Graph& body_;
  Values initial_;
  Tensor limit_, starts_;
};

/// `inputs` are the states and then the sequences.
Tensors scan_once(const Call& call, const Tensors& inputs) {
  const int64_t states = std::ssize(inputs) - call.count("num_scan_inputs");
  WEFT_CHECK(states >= 0, "it has fewer inputs than num_scan_inputs");
  const auto setting = [&](const char* name, size_t position) {
    const IntList list = call.integers(name);
    return position < list.size() ? list[position] : 0;
  };
  const auto directed = [&](const Tensor& rows, const char* name, size_t position) {
    return setting(name, position) != 0 ? rows.flip(0) : rows;
  };

  Tensors sequences;
  for (const Tensor& x : part_of(inputs, states)) {
    const size_t i = sequences.size();
    const Tensor rows = directed(x.movedim(axis_of(x, setting("scan_input_axes", i)), 0),
                                 call.opset() < 9 ? "directions" : "scan_input_directions", i);
    sequences.push_back(i == 0 ? rows : with_equal_size(rows, 0, sequences[0].sym_size(0)));
  }
  const auto body = [&](Tensors arguments, const Tensors& rows) {
    arguments.append_range(rows);
    const Tensors results =
        as_tensors(call.scope.inner().build(call.graph("body"), as_values(arguments)));
    return ScanResults(part_of(results, 0, states), part_of(results, states));
  };
  auto [results, stacks] = scan(body, part_of(inputs, 0, states), sequences);
  for (const auto& [i, rows] : std::views::enumerate(stacks))
    results.push_back(
        directed(rows, "scan_output_directions", i).movedim(0, setting("scan_output_axes", i)));
  return results;
}

Tensors scan_sequences(const Call& call) {
  if (call.opset() >= 9) return scan_once(call, as_tensors(call.inputs));
  // In opset 8, everything has a batch first.
  WEFT_CHECK(!call.has(0), "unsupported sequence_lens");
  const auto item = [&](const Tensors&, const Tensors& inputs) {
    return ScanResults(Tensors(), scan_once(call, inputs));
  };
  return std::get<1>(scan(item, Tensors(), as_tensors(part_of(call.inputs, 1))));
}

}  // namespace

Operators control_flow_operators() {
  return {
      {"If", branch},
      {"Loop", [](const Call& call) { return Loop(call).build(); }},
      {"Scan", scan_sequences},
  };
}

}  // namespace weft::onnx
