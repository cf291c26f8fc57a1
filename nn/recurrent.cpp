#include "weft/nn/recurrent.h"

#include "weft/runtime/check.h"

namespace weft::nn {
namespace {

using weft::detail::CellKind;

CellKind kind_named(const char* op, const std::string& nonlinearity) {
  WEFT_CHECK(nonlinearity == "tanh" || nonlinearity == "relu", op, ": there is no nonlinearity '",
             nonlinearity, "'; expected tanh or relu");
  return nonlinearity == "tanh" ? CellKind::kTanh : CellKind::kRelu;
}

template <class Options>
weft::detail::Recurrence recurrence_of(CellKind kind, const Options& options) {
  return {kind,
          options.bias,
          options.num_layers,
          options.dropout,
          options.bidirectional,
          options.batch_first};
}

Tensors parts_of(const std::optional<TensorPair>& state) {
  return state ? Tensors{std::get<0>(*state), std::get<1>(*state)} : Tensors(2);
}

void check_widths(const char* op, int64_t input_size, int64_t hidden_size) {
  WEFT_CHECK(input_size > 0 && hidden_size > 0, op,
             ": input_size and hidden_size must be positive, but are ", input_size, " and ",
             hidden_size);
}

}  // namespace

detail::RNNBase::RNNBase(const char* name, int64_t input_size, int64_t hidden_size,
                         weft::detail::Recurrence recurrence, int64_t proj_size)
    : input_size(input_size),
      hidden_size(hidden_size),
      proj_size(proj_size),
      name_(name),
      recurrence_(recurrence) {
  const auto& [kind, bias, num_layers, dropout, bidirectional, batch_first] = recurrence;
  check_widths(name, input_size, hidden_size);
  WEFT_CHECK(num_layers > 0, name, ": num_layers must be positive, but is ", num_layers);
  WEFT_CHECK(dropout >= 0 && dropout <= 1, name, ": dropout must lie between 0 and 1, but is ",
             dropout);
  WEFT_CHECK(proj_size >= 0 && proj_size < hidden_size, name, ": proj_size is ", proj_size,
             ", but must be smaller than hidden_size, ", hidden_size, ", and not negative");

  const int64_t gates = hidden_size * gate_count(kind);
  const int64_t output = proj_size > 0 ? proj_size : hidden_size;
  const int64_t directions = bidirectional ? 2 : 1;
  for (int64_t layer = 0; layer < num_layers; ++layer) {
    for (int64_t direction = 0; direction < directions; ++direction) {
      const auto add = [&](const char* part, const Shape& shape) {
        weights_.emplace_back(concat(part, "_l", layer, direction == 1 ? "_reverse" : ""),
                              uniform_parameter(shape, hidden_size));
      };
      add("weight_ih", {gates, layer == 0 ? input_size : output * directions});
      add("weight_hh", {gates, output});
      if (bias) add("bias_ih", {gates});
      if (bias) add("bias_hh", {gates});
      if (proj_size > 0) add("weight_hr", {proj_size, hidden_size});
    }
  }
}

void detail::RNNBase::list_members(MemberList& list) {
  for (auto& [name, weight] : weights_) list.add(name, weight);
}

Tensors detail::RNNBase::run(const Tensor& input, Tensors state) const {
  return recurrence_.run(name_, input, std::move(state), weights_.values(), is_training());
}

std::string detail::RNNBase::extra_repr() const {
  std::string text = concat(input_size, ", ", hidden_size);
  if (proj_size > 0) text += concat(", proj_size=", proj_size);
  if (recurrence_.num_layers > 1) text += concat(", num_layers=", recurrence_.num_layers);
  if (!recurrence_.has_biases) text += ", bias=False";
  if (recurrence_.batch_first) text += ", batch_first=True";
  if (recurrence_.dropout > 0) text += concat(", dropout=", recurrence_.dropout);
  if (recurrence_.bidirectional) text += ", bidirectional=True";
  return text;
}

RNN::RNN(int64_t input_size, int64_t hidden_size, const RNNOptions& options)
    : Module("RNN", input_size, hidden_size,
             recurrence_of(kind_named("RNN", options.nonlinearity), options)) {}

TensorPair RNN::forward(const Tensor& input, const Tensor& hx) const {
  const Tensors results = run(input, {hx});
  return {results[0], results[1]};
}

GRU::GRU(int64_t input_size, int64_t hidden_size, const GRUOptions& options)
    : Module("GRU", input_size, hidden_size, recurrence_of(CellKind::kGru, options)) {}

TensorPair GRU::forward(const Tensor& input, const Tensor& hx) const {
  const Tensors results = run(input, {hx});
  return {results[0], results[1]};
}

LSTM::LSTM(int64_t input_size, int64_t hidden_size, const LSTMOptions& options)
    : Module("LSTM", input_size, hidden_size, recurrence_of(CellKind::kLstm, options),
             options.proj_size) {}

std::tuple<Tensor, TensorPair> LSTM::forward(const Tensor& input,
                                             const std::optional<TensorPair>& hx) const {
  const Tensors results = run(input, parts_of(hx));
  return {results[0], TensorPair(results[1], results[2])};
}

detail::CellBase::CellBase(const char* name, CellKind kind, int64_t input_size, int64_t hidden_size,
                           bool bias)
    : name_(name), kind_(kind) {
  check_widths(name, input_size, hidden_size);
  const int64_t gates = hidden_size * gate_count(kind);
  weight_ih = uniform_parameter({gates, input_size}, hidden_size);
  weight_hh = uniform_parameter({gates, hidden_size}, hidden_size);
  if (bias) bias_ih = uniform_parameter({gates}, hidden_size);
  if (bias) bias_hh = uniform_parameter({gates}, hidden_size);
}

Tensors detail::CellBase::step(const Tensor& input, Tensors state) const {
  const weft::detail::Cell cell{kind_, weight_ih, weight_hh, bias_ih, bias_hh};
  return cell.step(name_, input, std::move(state));
}

std::string detail::CellBase::extra_repr() const {
  return concat(weight_ih.size(1), ", ", weight_hh.size(1), bias_ih.defined() ? "" : ", bias=False",
                kind_ == CellKind::kRelu ? ", nonlinearity=relu" : "");
}

RNNCell::RNNCell(int64_t input_size, int64_t hidden_size, const RNNCellOptions& options)
    : Module("RNNCell", kind_named("RNNCell", options.nonlinearity), input_size, hidden_size,
             options.bias) {}

GRUCell::GRUCell(int64_t input_size, int64_t hidden_size, CellOptions options)
    : Module("GRUCell", CellKind::kGru, input_size, hidden_size, options.bias) {}

LSTMCell::LSTMCell(int64_t input_size, int64_t hidden_size, CellOptions options)
    : Module("LSTMCell", CellKind::kLstm, input_size, hidden_size, options.bias) {}

TensorPair LSTMCell::forward(const Tensor& input, const std::optional<TensorPair>& hx) const {
  const Tensors state = step(input, parts_of(hx));
  return {state[0], state[1]};
}

}  // namespace weft::nn
