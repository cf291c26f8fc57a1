// RNN, GRU and LSTM. Each direction is one `scan`, with the inputs' products hoisted out of it.

#include <ranges>

#include "weft/frontend/files/elements.h"
#include "weft/frontend/onnx/ops/common.h"

namespace weft::onnx {
namespace {

enum Input : uint8_t {
  kSequence,
  kWeights,
  kRecurrence,
  kBiases,
  kLengths,
  kFirstState,
  kFirstMemory,
  kPeepholes
};

/// One direction's weights and functions.
struct Cell {
  const Call& call;
  Tensor recurrence;  ///< [hidden, gates * hidden].
  Tensor bias;        ///< Of the recurrence.
  Tensor peepholes;
  std::vector<std::function<Tensor(const Tensor&)>> activations{};

  Tensor recur(const Tensor& hidden) const { return matmul(hidden, recurrence) + bias; }

  Tensor activate(size_t which, const Tensor& x) const {
    if (!call.has("clip")) return activations[which](x);
    return activations[which](x.clamp(literal(-call.real("clip")), literal(call.real("clip"))));
  }
};

struct Kind {
  int64_t gates;
  int states;
  std::vector<std::string> activations;
  /// From the input's product and the state, the next state.
  Tensors (*step)(const Cell&, const Tensor&, const Tensors&);
};

Tensors rnn_step(const Cell& cell, const Tensor& input, const Tensors& state) {
  return {cell.activate(0, input + cell.recur(state[0]))};
}

Tensors gru_step(const Cell& cell, const Tensor& input, const Tensors& state) {
  const Tensor& hidden = state[0];
  const Tensors given = input.chunk(3, -1);
  const Tensors weights = cell.recurrence.chunk(3, -1);
  const Tensors biases = cell.bias.chunk(3, -1);
  const auto recur = [&](int gate, const Tensor& from) {
    return matmul(from, weights[gate]).add(biases[gate]);
  };
  const Tensor update = cell.activate(0, given[0] + recur(0, hidden));
  const Tensor reset = cell.activate(0, given[1] + recur(1, hidden));
  const Tensor recalled = cell.call.flag("linear_before_reset") ? reset.mul(recur(2, hidden))
                                                                : recur(2, reset * hidden);
  return {(literal(1) - update) * cell.activate(1, given[2] + recalled) + update * hidden};
}

Tensors lstm_step(const Cell& cell, const Tensor& input, const Tensors& state) {
  enum Gate : uint8_t { kIn, kOut, kForget, kCandidate };
  const Tensors sums = (input + cell.recur(state[0])).chunk(4, -1);
  const auto gate = [&](Gate which, const Tensor& memory) {
    if (!cell.peepholes.defined()) return cell.activate(0, sums[which]);
    return cell.activate(
        0, sums[which] + cell.peepholes.unflatten(0, {3, -1}).select(0, which) * memory);
  };
  const Tensor in = gate(kIn, state[1]);
  const Tensor forget =
      cell.call.flag("input_forget") ? Tensor(literal(1) - in) : gate(kForget, state[1]);
  const Tensor memory = forget * state[1] + in * cell.activate(1, sums[kCandidate]);
  return {gate(kOut, memory) * cell.activations[2](memory), memory};
}

/// The functions of both directions. Each takes the next alpha and beta, if it has such.
auto activations_of(const Call& call, const Kind& kind, int64_t directions) {
  std::vector<std::string> names;
  for (int64_t i = 0; i < directions; ++i) names.append_range(kind.activations);
  const size_t count = names.size();
  names = call.get<std::vector<std::string>>("activations", names);
  WEFT_CHECK(names.size() >= count, "expected ", count, " activations, got ", names.size());

  std::map<std::string, size_t> used;
  std::vector<std::function<Tensor(const Tensor&)>> functions;
  for (const std::string& name : names) {
    // The number of parameters that each takes.
    static const std::map<std::string, int> known{
        {"Relu", 0}, {"Sigmoid", 0},   {"Softplus", 0},        {"Softsign", 0},   {"Tanh", 0},
        {"Elu", 1},  {"LeakyRelu", 1}, {"ThresholdedRelu", 1}, {"HardSigmoid", 2}};
    WEFT_CHECK(known.contains(name), "unsupported activation ", files::excerpt(name));
    Node node{.builtin = find_operator(name)};
    for (const std::string parameter :
         std::views::take(std::array{"alpha", "beta"}, known.at(name))) {
      const auto values =
          call.get<std::vector<double>>("activation_" + parameter, std::vector<double>());
      if (const size_t next = used[parameter]++; next < values.size())
        node.attributes[parameter] = values[next];
    }
    functions.emplace_back([node, &call](const Tensor& x) {
      return as_tensor(node.builtin->build({node, call.scope, {x}}).values[0]);
    });
  }
  return functions;
}

/// The outputs, [time, batch, hidden], and then the last state.
Tensors run_direction(const Cell& cell, const Kind& kind, const Tensor& inputs,
                      const Tensors& initial, bool is_reverse) {
  const Call& call = cell.call;
  const SymInt steps = inputs.sym_size(0);
  // Past an item's length, its state stands still and its outputs are zeros.
  const auto step = [&](const Tensors& state, const Tensors& rows) {
    Tensors next = kind.step(cell, rows[0], state);
    if (!call.has(kLengths)) return ScanResults(next, {next[0]});
    const Tensor is_running = rows[1] < along_axis(call[kLengths], 0, 2);
    const Tensor output = where(is_running, next[0], literal(0));
    for (size_t i = 0; i < next.size(); ++i) next[i] = where(is_running, next[i], state[i]);
    return ScanResults(next, {output});
  };
  auto [last, results] = scan(step, initial, {inputs, positions(steps)}, 0, is_reverse);
  results.append_range(last);
  return results;
}

auto recurrent(Kind kind) {
  return [kind = std::move(kind)](const Call& call) {
    const auto time_first = [&](const Tensor& x) {
      return call.flag("layout") ? x.transpose(0, 1) : x;
    };
    const Tensor x = time_first(widened(call.of_rank(kSequence, 3)));
    const std::string_view direction =
        call.choice("direction", {"forward", "reverse", "bidirectional"});
    const int64_t directions = direction == "bidirectional" ? 2 : 1;
    const int64_t hidden = call.of_rank(kRecurrence, 3).size(2);
    const int64_t width = kind.gates * hidden;
    WEFT_CHECK(hidden > 0 && call[kRecurrence].size(1) == width, "the recurrence has shape ",
               call[kRecurrence].sym_sizes());
    const auto activations = activations_of(call, kind, directions);

    std::vector<Tensors> parts(1 + kind.states);
    for (int64_t d = 0; d < directions; ++d) {
      const auto own = [&](int position, int64_t rank) {
        return call.has(position) ? widened(call.of_rank(position, rank)).select(0, d) : Tensor();
      };
      const Tensor biases =
          (call.has(kBiases) ? own(kBiases, 2) : x.new_zeros({2 * width})).reshape({2, width});
      Cell cell{call, own(kRecurrence, 3).t(), biases.select(0, 1), own(kPeepholes, 2)};
      cell.activations.assign_range(std::span(activations).subspan(d * kind.activations.size()));
      Tensors initial;
      for (int position = kFirstState; position < kFirstState + kind.states; ++position) {
        initial.push_back(
            call.has(position)
                ? with_equal_size(time_first(widened(call.of_rank(position, 3))).select(0, d), 0,
                                  x.sym_size(1))
                : x.new_zeros({x.sym_size(1), hidden}));
      }
      const Tensor inputs =
          product(x, widened(call.of_rank(kWeights, 3)).select(0, d).t()) + biases.select(0, 0);
      const Tensors results =
          run_direction(cell, kind, inputs, initial, d == 1 || direction == "reverse");
      for (const auto& [part, result] : std::views::zip(parts, results))
        part.push_back(result.type_as(call[0]));
    }

    const Tensor outputs = stack(parts[0], 1);
    Tensors results{call.flag("layout") ? outputs.movedim(2, 0) : outputs};
    for (const Tensors& state : std::views::drop(parts, 1))
      results.push_back(time_first(stack(state)));
    return results;
  };
}

}  // namespace

Operators recurrent_operators() {
  return {
      {"GRU", recurrent({3, 1, {"Sigmoid", "Tanh"}, gru_step})},
      {"LSTM", recurrent({4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step})},
      {"RNN", recurrent({1, 1, {"Tanh"}, rnn_step})},
  };
}

}  // namespace weft::onnx
