// One operator of each larger family, against the layer or op that means the same. ONNX's own
// cases cover the rest: see `./dev conformance`.

#include "writer.h"

namespace weft::test::onnx {
namespace {

/// Runs one node on weights alone. An undefined input is left out.
Tensors run_node(const std::string& type, const Tensors& inputs, const Bytes& attributes = "",
                 int output_count = 1) {
  Bytes graph;
  Names sources;
  Names results;
  for (const Tensor& x : inputs) {
    sources.push_back(x.defined() ? concat('x', sources.size()) : "");
    if (x.defined()) graph += weight(sources.back(), x);
  }
  for (int i = 0; i < output_count; ++i) graph += output(results.emplace_back(concat('y', i)));
  return loaded(model(graph + node(type, sources, results, attributes), 24))();
}

TEST_CASE("Conv and the pools pad their two ends apart") {
  Dice dice(1);
  const Tensor x = dice.tensor({2, 4, 6});
  const Tensor filter = dice.tensor({6, 2, 3});
  const Bytes window =
      integers("kernel_shape", {3}) + integers("pads", {0, 2}) + integers("strides", {2});
  check_close(run_node("Conv", {x, filter}, window + integer("group", 2))[0],
              conv1d(pad(x, {0, 2}), filter, {}, 2, 0, 1, 2));
  check_close(run_node("AveragePool", {x}, window)[0], avg_pool1d(x, 3, 2, 0, /*ceil_mode=*/true));
}

TEST_CASE("GRU stops each item at its own length") {
  Dice dice(2);
  const Tensor x = dice.tensor({4, 2, 3});
  const Tensor w = dice.tensor({1, 6, 3});
  const Tensor r = dice.tensor({1, 6, 2});
  const Tensor last =
      run_node("GRU", {x, w, r, {}, tensor({4, 2})}, integer("linear_before_reset", 1), 2)[1];
  // PyTorch has the reset gate first.
  const Tensor order = tensor({2, 3, 0, 1, 4, 5});
  const Tensor states = std::get<0>(gru(x, zeros({1, 2, 2}),
                                        {w[0].index_select(0, order), r[0].index_select(0, order)},
                                        false, 1, 0, false, false, false));
  check_close(last[0], stack({states[3][0], states[1][1]}));
}

TEST_CASE("Attention shares heads and hides the future") {
  Dice dice(3);
  const Tensor query = dice.tensor({2, 4, 5, 8});
  const Tensor key = dice.tensor({2, 2, 5, 8});
  const Tensor value = dice.tensor({2, 2, 5, 3});
  check_close(run_node("Attention", {query, key, value}, integer("is_causal", 1))[0],
              scaled_dot_product_attention(query, key, value, {}, 0, /*is_causal=*/true, {},
                                           /*enable_gqa=*/true));
}

TEST_CASE("DFT finds a tone, and its inverse gives the signal back") {
  const Tensor signal = tensor({0.0, 1.0, 0.0, -1.0}).view({1, 4, 1});
  const Tensor spectrum = run_node("DFT", {signal}, integer("onesided", 1))[0];
  check_close(spectrum[0], tensor({{0.0, 0.0}, {0.0, -2.0}, {0.0, 0.0}}));
  check_close(run_node("DFT", {spectrum}, integer("onesided", 1) + integer("inverse", 1))[0],
              signal);
}

TEST_CASE("QuantizeLinear rounds halves to even, and saturates") {
  const Tensor quantised =
      run_node("QuantizeLinear", {tensor({-3.0, 1.0, 3.0, 1000.0}), tensor(2.0)})[0];
  check_close(quantised, tensor({0, 0, 2, 255}, kUInt8));
}

TEST_CASE("NonMaxSuppression is not swayed by a box that is struck out") {
  const Tensor boxes = tensor({{{0.0, 0.0, 1.0, 4.0}, {0.0, 1.0, 1.0, 5.0}, {0.0, 2.0, 1.0, 6.0}}});
  check_close(run_node("NonMaxSuppression",
                       {boxes, tensor({{{0.9, 0.8, 0.7}}}), tensor({3}), tensor({0.5})})[0],
              tensor({{0, 0, 0}, {0, 0, 2}}));
}

}  // namespace
}  // namespace weft::test::onnx
