#pragma once

#include <string>
#include <tuple>

#include "weft/nn/module.h"
#include "weft/nn/recurrence.h"

/// An input is [steps, batch, features], or has no batch. An absent state is zeros. The steps run
/// as one loop inside the program, so their number does not add to the time to compile.
namespace weft::nn {

struct RNNOptions {
  int64_t num_layers = 1;
  std::string nonlinearity = "tanh";  ///< Or "relu".
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
};

struct GRUOptions {
  int64_t num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
};

struct LSTMOptions {
  int64_t num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
  int64_t proj_size = 0;
};

struct RNNCellOptions {
  bool bias = true;
  std::string nonlinearity = "tanh";
};

struct CellOptions {
  bool bias = true;
};

namespace detail {

/// Its parameters are `weight_ih_l0`, `weight_hh_l0` and so on.
class RNNBase : public ModuleBase {
 public:
  RNNBase(const char* name, int64_t input_size, int64_t hidden_size,
          weft::detail::Recurrence recurrence, int64_t proj_size = 0);
  std::string extra_repr() const override;

  int64_t input_size, hidden_size, proj_size;

 protected:
  Tensors run(const Tensor& input, Tensors state) const;
  void list_members(MemberList& list) override;

 private:
  const char* name_;
  weft::detail::Recurrence recurrence_;
  StateDict weights_;
};

class CellBase : public ModuleBase {
 public:
  CellBase(const char* name, weft::detail::CellKind kind, int64_t input_size, int64_t hidden_size,
           bool bias);
  std::string extra_repr() const override;

  Tensor weight_ih, weight_hh, bias_ih, bias_hh;
  WEFT_MEMBERS(weight_ih, weight_hh, bias_ih, bias_hh)

 protected:
  Tensors step(const Tensor& input, Tensors state) const;

 private:
  const char* name_;
  weft::detail::CellKind kind_;
};

}  // namespace detail

struct RNN : Module<RNN, detail::RNNBase> {
  RNN(int64_t input_size, int64_t hidden_size, const RNNOptions& options = {});
  /// The output of each step, and the final state.
  TensorPair forward(const Tensor& input, const Tensor& hx = {}) const;
};

struct GRU : Module<GRU, detail::RNNBase> {
  GRU(int64_t input_size, int64_t hidden_size, const GRUOptions& options = {});
  TensorPair forward(const Tensor& input, const Tensor& hx = {}) const;
};

struct LSTM : Module<LSTM, detail::RNNBase> {
  LSTM(int64_t input_size, int64_t hidden_size, const LSTMOptions& options = {});
  /// A state is the pair of `h` and `c`.
  std::tuple<Tensor, TensorPair> forward(const Tensor& input,
                                         const std::optional<TensorPair>& hx = {}) const;
};

struct RNNCell : Module<RNNCell, detail::CellBase> {
  RNNCell(int64_t input_size, int64_t hidden_size, const RNNCellOptions& options = {});
  Tensor forward(const Tensor& input, const Tensor& hx = {}) const { return step(input, {hx})[0]; }
};

struct GRUCell : Module<GRUCell, detail::CellBase> {
  GRUCell(int64_t input_size, int64_t hidden_size, CellOptions options = {});
  Tensor forward(const Tensor& input, const Tensor& hx = {}) const { return step(input, {hx})[0]; }
};

struct LSTMCell : Module<LSTMCell, detail::CellBase> {
  LSTMCell(int64_t input_size, int64_t hidden_size, CellOptions options = {});
  TensorPair forward(const Tensor& input, const std::optional<TensorPair>& hx = {}) const;
};

}  // namespace weft::nn
