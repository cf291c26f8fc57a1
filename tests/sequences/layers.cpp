#include <cmath>

#include "api/support.h"

namespace weft::test {
namespace {

using Catch::Contains;

TEST_CASE("layers start as PyTorch's do") {
  manual_seed(1);
  const nn::Embedding table(200, 50, {.padding_idx = -1});
  CHECK(table.weight.std().item<double>() == Approx(1).margin(0.05));
  CHECK(table.weight[-1].abs().max().item<double>() == 0);

  const auto largest = [](const Tensor& weight) { return weight.abs().max().item<double>(); };
  CHECK(largest(nn::LSTM(100, 25).state_dict()["weight_ih_l0"]) == Approx(0.2).margin(1e-3));
  const nn::MultiheadAttention attention(24, 2);
  CHECK(largest(attention.in_proj_weight) == Approx(0.25).margin(5e-3));
  CHECK(largest(attention.in_proj_bias) + largest(attention.out_proj.bias) == 0);
}

TEST_CASE("the layers of a stack start equal and train apart") {
  const nn::TransformerEncoder encoder(nn::TransformerEncoderLayer(4, 2, {.dim_feedforward = 4}),
                                       2);
  const Tensor& first = encoder.layers[0].linear1.weight;
  const Tensor& second = encoder.layers[1].linear1.weight;
  CHECK(equal(first, second));
  CHECK(encoder.parameters().size() == 24);
  nn::init::zeros_(first);
  CHECK_FALSE(equal(first, second));
}

TEST_CASE("a pretrained table is frozen unless told otherwise") {
  const Tensor table = arange(6.0).view({3, 2});
  const auto frozen = nn::Embedding::from_pretrained(table, {.padding_idx = 1});
  CHECK(values(frozen(tensor({1}))) == Values{2, 3});
  CHECK_FALSE(frozen.weight.requires_grad());
  const auto bag = nn::EmbeddingBag::from_pretrained(table, {.freeze = false, .mode = "sum"});
  CHECK(values(bag(tensor({{0, 2}}))) == Values{4, 6});
  CHECK(bag.weight.requires_grad());
  CHECK_FALSE(table.requires_grad());
}

TEST_CASE("sparse layers give the gradients of dense ones") {
  const Tensor words = tensor({3, 1, 3, 0, 4});
  const auto gradient = [&](bool sparse) {
    const Tensor weight = computed(arange(10.0).view({5, 2}).clone()).requires_grad_();
    const Tensor rows = nn::functional::embedding(
        words, weight, {.padding_idx = 0, .max_norm = 8, .sparse = sparse});
    const Tensor bags =
        nn::functional::embedding_bag(words, weight, tensor({0, 2}), {.sparse = sparse});
    (rows.square().sum() + bags.square().sum()).backward();
    return weight.grad();
  };
  CHECK(allclose(gradient(true), gradient(false)));
}

TEST_CASE("dropout is active only in training") {
  manual_seed(1);
  const Tensor x = computed(randn({3, 2, 4}));
  nn::GRU gru(4, 4, {.num_layers = 2, .dropout = 0.5});
  nn::MultiheadAttention attention(4, 2, {.dropout = 0.5});
  nn::PositionalEncoding positions(4, {.max_len = 3});
  const auto check = [](nn::ModuleBase& layer, const std::function<Tensor()>& run) {
    CHECK_FALSE(equal(run(), run()));
    layer.eval();
    CHECK(equal(run(), run()));
  };
  check(gru, [&] { return std::get<0>(gru(x)); });
  check(attention, [&] { return std::get<0>(attention(x, x, x, Tensor(), false)); });
  check(positions, [&] { return positions(x); });
}

TEST_CASE("a recurrence has as many kernels for any number of steps") {
  const nn::LSTM lstm(4, 8);
  const auto kernels = [&](int64_t steps) {
    const Tensor output = std::get<0>(lstm(computed(ones({steps, 2, 4}))));
    return explain(grad({output.sum()}, lstm.parameters())).kernels.size();
  };
  CHECK(kernels(20) == kernels(200));
}

TEST_CASE("bad arguments are refused by name") {
  CHECK_THROWS_WITH(nn::Embedding(3, 2, {.padding_idx = 3}), Contains("Embedding: padding_idx 3"));
  CHECK_THROWS_WITH(eval(nn::Embedding(3, 2)(tensor({3}))), Contains("embedding: index 3"));
  CHECK_THROWS_WITH(eval(nn::EmbeddingBag(3, 2)(tensor({0, 1, 2}), tensor({0, 2, 1}))),
                    Contains("embedding_bag: offset 1"));
  CHECK_THROWS_WITH(nn::RNN(2, 2, {.nonlinearity = "elu"}), Contains("RNN: there is no"));
  CHECK_THROWS_WITH(nn::LSTM(2, 2, {.proj_size = 2}), Contains("LSTM: proj_size"));
  CHECK_THROWS_WITH(nn::GRU(2, 2)(ones({1, 3})), Contains("GRU: an input of shape [1, 3]"));
  CHECK_THROWS_WITH(nn::MultiheadAttention(5, 2), Contains("embed_dim 5"));
  CHECK_THROWS_WITH(nn::TransformerEncoderLayer(4, 2, {.activation = "elu"}), Contains("'elu'"));
  CHECK_THROWS_WITH(nn::PositionalEncoding(2, {.max_len = 3})(ones({4, 2})), Contains("max_len"));
}

}  // namespace
}  // namespace weft::test
