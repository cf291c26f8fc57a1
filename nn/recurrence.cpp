#include "weft/nn/recurrence.h"

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/nn/equal_part.h"

namespace weft {
namespace {

using detail::Cell;
using detail::CellKind;
using detail::Recurrence;

/// The width of the gates. That of `h` differs if an LSTM projects.
int64_t hidden_size(const Cell& cell) { return cell.w_ih.size(0) / gate_count(cell.kind); }

void check_cell(const char* op, const Cell& cell, const Tensor& input) {
  detail::check_floating(op, input);
  WEFT_CHECK(cell.w_ih.dim() == 2 && input.sym_size(-1) == cell.w_ih.sym_size(1), op,
             ": an input of shape ", input.sym_sizes(), " does not match input weights of shape ",
             cell.w_ih.sym_sizes());
  const auto check = [&](const char* name, const Tensor& weight, const Shape& shape) {
    if (!weight.defined()) return;
    detail::check_same_dtype(op, input, weight);
    WEFT_CHECK(weight.sym_sizes() == shape, op, ": expected ", name, " of shape ", shape, ", got ",
               weight.sym_sizes());
  };
  const int64_t hidden = hidden_size(cell);
  const int64_t gates = hidden * gate_count(cell.kind);
  const int64_t output = cell.w_hr.defined() ? cell.w_hr.size(0) : hidden;
  check("w_ih", cell.w_ih, {gates, input.sym_size(-1)});
  check("w_hh", cell.w_hh, {gates, output});
  check("b_ih", cell.b_ih, {gates});
  check("b_hh", cell.b_hh, {gates});
  check("w_hr", cell.w_hr, {output, hidden});
}

/// Checks the parts of `state` that are given, and makes the others zeros.
void complete_state(const char* op, const Cell& cell, const Tensor& input, const Shape& leading,
                    Tensors& state) {
  const size_t parts = cell.kind == CellKind::kLstm ? 2 : 1;
  WEFT_CHECK(state.size() == parts, op, ": expected a state of ", parts, " tensors, got ",
             state.size());
  for (size_t i = 0; i < parts; ++i) {
    const Shape shape = followed_by(leading, {i == 0 ? cell.w_hh.size(1) : hidden_size(cell)});
    if (!state[i].defined()) state[i] = input.new_zeros(shape);
    detail::check_same_dtype(op, input, state[i]);
    WEFT_CHECK(state[i].sym_sizes() == shape, op, ": an input of shape ", input.sym_sizes(),
               " needs a state of shape ", shape, ", got ", state[i].sym_sizes());
  }
}

/// All that the gates take from outside the recurrence. A GRU scales part of its second bias.
Tensor from_input(const Cell& cell, const Tensor& input) {
  const Tensor gates = linear(input, cell.w_ih, cell.b_ih);
  return cell.kind == CellKind::kGru || !cell.b_hh.defined() ? gates : Tensor(gates + cell.b_hh);
}

Tensors next_state(const Cell& cell, const Tensor& given, const Tensors& state) {
  const auto gate = [&](const Tensor& gates, int64_t position) {
    return detail::equal_part(gates, gates.dim() - 1, position, gate_count(cell.kind));
  };
  const Tensor& h = state[0];
  if (cell.kind == CellKind::kGru) {
    const Tensor own = linear(h, cell.w_hh, cell.b_hh);
    const Tensor reset = sigmoid(gate(given, 0) + gate(own, 0));
    const Tensor keep = sigmoid(gate(given, 1) + gate(own, 1));
    const Tensor fresh = tanh(gate(given, 2) + reset * gate(own, 2));
    return {(h - fresh) * keep + fresh};
  }
  const Tensor gates = given + linear(h, cell.w_hh);
  if (cell.kind == CellKind::kTanh) return {tanh(gates)};
  if (cell.kind == CellKind::kRelu) return {relu(gates)};
  const Tensor c =
      sigmoid(gate(gates, 1)) * state[1] + sigmoid(gate(gates, 0)) * tanh(gate(gates, 2));
  const Tensor output = sigmoid(gate(gates, 3)) * tanh(c);
  return {cell.w_hr.defined() ? linear(output, cell.w_hr) : output, c};
}

std::vector<Cell> cells_of(const char* op, const Recurrence& net, const Tensors& params) {
  const int64_t count = net.num_layers * (net.bidirectional ? 2 : 1);
  const int64_t each = net.has_biases ? 4 : 2;
  const bool projects = net.kind == CellKind::kLstm && std::ssize(params) == count * (each + 1);
  WEFT_CHECK(count > 0 && (projects || std::ssize(params) == count * each), op, ": ",
             net.num_layers, " layers need ", count * each, " weights and biases, got ",
             params.size());
  std::vector<Cell> cells;
  for (auto next = params.begin(); next != params.end();) {
    Cell& cell = cells.emplace_back(Cell{net.kind, *next++, *next++});
    if (net.has_biases) {
      cell.b_ih = *next++;
      cell.b_hh = *next++;
    }
    if (projects) cell.w_hr = *next++;
  }
  return cells;
}

Tensor join(const Tensors& parts, int64_t dim) {
  return parts.size() == 1 ? parts[0] : cat(parts, dim);
}

TensorPair pair_of(const Tensors& parts) { return {parts[0], parts[1]}; }

}  // namespace

Tensors Cell::step(const char* op, const Tensor& input, Tensors state) const {
  WEFT_CHECK(input.dim() == 1 || input.dim() == 2, op,
             ": expected an input of 1 or 2 dimensions, got shape ", input.sym_sizes());
  check_cell(op, *this, input);
  complete_state(op, *this, input, input.sym_sizes().first(input.dim() - 1), state);
  return next_state(*this, from_input(*this, input), state);
}

Tensors Recurrence::run(const char* op, const Tensor& input, Tensors state, const Tensors& params,
                        bool train) const {
  WEFT_CHECK(input.dim() == 2 || input.dim() == 3, op,
             ": expected an input of 2 or 3 dimensions, got shape ", input.sym_sizes());
  const bool swaps = batch_first && input.dim() == 3;
  Tensor sequence = swaps ? input.transpose(0, 1) : input;
  WEFT_CHECK(sequence.sym_size(0) != 0, op, ": the input of shape ", input.sym_sizes(),
             " has no steps");
  const std::vector<Cell> cells = cells_of(op, *this, params);
  check_cell(op, cells[0], input);
  Shape leading = sequence.sym_sizes().first(input.dim() - 1);
  leading[0] = std::ssize(cells);
  complete_state(op, cells[0], input, leading, state);

  const int64_t directions = bidirectional ? 2 : 1;
  std::vector<Tensors> finals(state.size());
  for (int64_t layer = 0; layer < num_layers; ++layer) {
    if (layer > 0) sequence = weft::dropout(sequence, dropout, train);
    Tensors outputs;
    for (int64_t direction = 0; direction < directions; ++direction) {
      const int64_t position = (layer * directions) + direction;
      const Cell& cell = cells[position];
      check_cell(op, cell, sequence);
      Tensors initial;
      for (const Tensor& part : state) initial.push_back(part[position]);
      const auto step = [&](const Tensors& now, const Tensors& given) {
        const Tensors next = next_state(cell, given[0], now);
        return ScanResults(next, {next[0]});
      };
      const auto [last, steps] =
          scan(step, initial, {from_input(cell, sequence)}, 0, /*reverse=*/direction == 1);
      outputs.push_back(steps[0]);
      for (size_t i = 0; i < last.size(); ++i) finals[i].push_back(last[i].unsqueeze(0));
    }
    sequence = join(outputs, -1);
  }

  Tensors results{swaps ? sequence.transpose(0, 1) : sequence};
  for (const Tensors& parts : finals) results.push_back(join(parts, 0));
  return results;
}

TensorPair rnn_tanh(const Tensor& input, const Tensor& hx, const Tensors& params, bool has_biases,
                    int64_t num_layers, double dropout, bool train, bool bidirectional,
                    bool batch_first) {
  const Recurrence net{CellKind::kTanh, has_biases,    num_layers,
                       dropout,         bidirectional, batch_first};
  return pair_of(net.run("rnn_tanh", input, {hx}, params, train));
}

TensorPair rnn_relu(const Tensor& input, const Tensor& hx, const Tensors& params, bool has_biases,
                    int64_t num_layers, double dropout, bool train, bool bidirectional,
                    bool batch_first) {
  const Recurrence net{CellKind::kRelu, has_biases,    num_layers,
                       dropout,         bidirectional, batch_first};
  return pair_of(net.run("rnn_relu", input, {hx}, params, train));
}

TensorPair gru(const Tensor& input, const Tensor& hx, const Tensors& params, bool has_biases,
               int64_t num_layers, double dropout, bool train, bool bidirectional,
               bool batch_first) {
  const Recurrence net{CellKind::kGru, has_biases, num_layers, dropout, bidirectional, batch_first};
  return pair_of(net.run("gru", input, {hx}, params, train));
}

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& input, const Tensors& hx,
                                        const Tensors& params, bool has_biases, int64_t num_layers,
                                        double dropout, bool train, bool bidirectional,
                                        bool batch_first) {
  const Recurrence net{CellKind::kLstm, has_biases,    num_layers,
                       dropout,         bidirectional, batch_first};
  const Tensors results = net.run("lstm", input, hx, params, train);
  return {results[0], results[1], results[2]};
}

Tensor rnn_tanh_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                     const Tensor& b_ih, const Tensor& b_hh) {
  return Cell{CellKind::kTanh, w_ih, w_hh, b_ih, b_hh}.step("rnn_tanh_cell", input, {hx})[0];
}

Tensor rnn_relu_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                     const Tensor& b_ih, const Tensor& b_hh) {
  return Cell{CellKind::kRelu, w_ih, w_hh, b_ih, b_hh}.step("rnn_relu_cell", input, {hx})[0];
}

Tensor gru_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                const Tensor& b_ih, const Tensor& b_hh) {
  return Cell{CellKind::kGru, w_ih, w_hh, b_ih, b_hh}.step("gru_cell", input, {hx})[0];
}

TensorPair lstm_cell(const Tensor& input, const Tensors& hx, const Tensor& w_ih, const Tensor& w_hh,
                     const Tensor& b_ih, const Tensor& b_hh) {
  return pair_of(Cell{CellKind::kLstm, w_ih, w_hh, b_ih, b_hh}.step("lstm_cell", input, hx));
}

}  // namespace weft
