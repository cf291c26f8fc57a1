#pragma once

#include <tuple>
#include <vector>

#include "weft/frontend/tensor.h"

/// Recurrent networks as functions, with LibTorch's arguments. recurrent.h has the modules.
namespace weft {

// `params` holds, for each layer and direction: w_ih, w_hh, then b_ih and b_hh if `has_biases`,
// then an LSTM's w_hr if it projects. The results are the output and the final state.
TensorPair rnn_tanh(const Tensor& input, const Tensor& hx, const Tensors& params, bool has_biases,
                    int64_t num_layers, double dropout, bool train, bool bidirectional,
                    bool batch_first);
TensorPair rnn_relu(const Tensor& input, const Tensor& hx, const Tensors& params, bool has_biases,
                    int64_t num_layers, double dropout, bool train, bool bidirectional,
                    bool batch_first);
TensorPair gru(const Tensor& input, const Tensor& hx, const Tensors& params, bool has_biases,
               int64_t num_layers, double dropout, bool train, bool bidirectional,
               bool batch_first);
std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& input, const Tensors& hx,
                                        const Tensors& params, bool has_biases, int64_t num_layers,
                                        double dropout, bool train, bool bidirectional,
                                        bool batch_first);

// One step.
Tensor rnn_tanh_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                     const Tensor& b_ih = {}, const Tensor& b_hh = {});
Tensor rnn_relu_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                     const Tensor& b_ih = {}, const Tensor& b_hh = {});
Tensor gru_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                const Tensor& b_ih = {}, const Tensor& b_hh = {});
TensorPair lstm_cell(const Tensor& input, const Tensors& hx, const Tensor& w_ih, const Tensor& w_hh,
                     const Tensor& b_ih = {}, const Tensor& b_hh = {});

namespace detail {

enum class CellKind : uint8_t { kTanh, kRelu, kGru, kLstm };

constexpr int64_t gate_count(CellKind kind) {
  if (kind == CellKind::kLstm) return 4;
  return kind == CellKind::kGru ? 3 : 1;
}

/// One layer in one direction. A state is `{h}`, or an LSTM's `{h, c}`; an undefined part of it
/// stands for zeros. An input may lack the batch dimension, and then its state does too.
struct Cell {
  CellKind kind;
  Tensor w_ih, w_hh, b_ih{}, b_hh{}, w_hr{};

  Tensors step(const char* op, const Tensor& input, Tensors state) const;
};

struct Recurrence {
  CellKind kind;
  bool has_biases;
  int64_t num_layers;
  double dropout;
  bool bidirectional;
  bool batch_first;

  /// The output, then the parts of the final state.
  Tensors run(const char* op, const Tensor& input, Tensors state, const Tensors& params,
              bool train) const;
};

}  // namespace detail
}  // namespace weft
