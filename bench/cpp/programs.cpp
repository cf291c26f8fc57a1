#include "programs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string_view>

#include <weft/weft.h>

#include "data.h"
#include "models.h"

namespace bench {
namespace {

using namespace weft;

// A call builds the graph anew and computes it, as a user's loop would.
Loaded repeated(auto&& build) {
  const auto latest = std::make_shared<Tensor>();
  const auto call = [=]() mutable {
    *latest = Tensor();  // frees the last output first, as the peers do
    *latest = build();
    eval(*latest);
  };
  const auto output = [=] {
    const NoGradGuard no_grad;
    Tensor copy = latest->to(kCPU, kFloat32).reshape({latest->numel()}).clone();
    const float* values = copy.data_ptr<float>();
    return std::vector(values, values + copy.numel());
  };
  return {call, output};
}

// On a GPU, a call replays what `jit` has recorded, and lasts until the device has finished.
Loaded timed(const Data& data, auto&& build) {
  if (data.placement().device().is_cpu()) return repeated(build);
  return repeated([step = jit(build)] {
    Tensor result = step();
    eval(result);
    cuda::synchronize();
    return result;
  });
}

Loaded inference(Data& data, auto net, const Tensor& x) {
  net.to(data.placement());
  Tensors weights = net.state_dict().values();  // with the running statistics, but not their counts
  std::erase_if(weights, [](const Tensor& weight) { return !weight.is_floating_point(); });
  data.initialize(weights);
  net.eval();
  return timed(data, [=]() mutable {
    const NoGradGuard no_grad;
    return net(x);
  });
}

Loaded training(Data& data, auto net, const Tensor& x, int64_t classes) {
  const Tensor labels = data.labels(x.size(0), classes);
  net.to(data.placement());
  data.initialize(net.parameters());
  const auto adam = std::make_shared<optim::Adam>(optim::Adam(net.parameters(), {.lr = 1e-3}));
  return timed(data, [=]() mutable {
    adam->zero_grad();
    Tensor loss = nn::cross_entropy(net(x), labels);
    loss.backward();
    adam->step();
    return loss;
  });
}

Loaded gated_gelu(Data& data) {
  const Tensor x = data.input(data.sizes());
  const Tensor bias = data.input({data.size(1)});
  const Tensor y = data.input(data.sizes());
  return timed(data, [=] { return gelu(x + bias) * y; });
}

Loaded row_softmax(Data& data) {
  const Tensor x = data.input(data.sizes());
  return timed(data, [=] { return softmax(x, 1); });
}

Loaded residual_layer_norm(Data& data) {
  const int64_t cols = data.size(1);
  const Tensor x = data.input(data.sizes());
  const Tensor y = data.input(data.sizes());
  const Tensor weight = data.weight({cols});
  const Tensor bias = data.weight({cols});
  return timed(data, [=] { return layer_norm(x + y, {cols}, weight, bias); });
}

Loaded poisson_loss(Data& data) {
  const Tensor log_rate = data.input(data.sizes());
  const Tensor counts = data.input(data.sizes());
  return timed(data, [=] { return (exp(log_rate) - counts * log_rate).mean(); });
}

Loaded nearest_centroid(Data& data) {
  const Tensor points = data.input({data.size(0), data.size(2)});
  const Tensor centroids = data.input({data.size(1), data.size(2)});
  return timed(data, [=] { return (points.unsqueeze(1) - centroids).pow(2).sum({2}).argmin(1); });
}

Loaded causal_attention(Data& data) {
  const int64_t tokens = data.size(1);
  const int64_t depth = data.size(2);
  const Sizes shape = {1, data.size(0), tokens, depth};
  const Tensor q = data.input(shape);
  const Tensor k = data.input(shape);
  const Tensor v = data.input(shape);
  return timed(data, [=] {
    const Tensor scores = matmul(q, k.transpose(2, 3)) * (1 / std::sqrt(depth));
    const Tensor future = ones({tokens, tokens}, q.options().dtype(kBool)).triu(1);
    return matmul(softmax(scores.masked_fill(future, -std::numeric_limits<float>::infinity()), 3),
                  v);
  });
}

auto perceptron(const Data& data) {
  return nn::Sequential{nn::Linear{data.size(1), data.size(2)}, nn::ReLU{},
                        nn::Linear{data.size(2), data.size(3)}, nn::ReLU{},
                        nn::Linear{data.size(3), data.size(4)}};
}

Loaded infer_mlp(Data& data) {
  return inference(data, perceptron(data), data.input({data.size(0), data.size(1)}));
}

Loaded train_mlp(Data& data) {
  return training(data, perceptron(data), data.input({data.size(0), data.size(1)}), data.size(4));
}

Loaded train_convnet(Data& data) {
  const int64_t channels = data.size(1);
  const int64_t side = data.size(2);
  const int64_t filters = data.size(3);
  const int64_t hidden = data.size(4);
  const int64_t classes = data.size(5);
  const int64_t strided = (side - 1) / 2;
  const nn::Sequential net{nn::Conv2d{channels, filters, 3, {.stride = 2}},
                           nn::ReLU{},
                           nn::Dropout{data.option("dropout", 0.5)},
                           nn::Flatten{},
                           nn::Linear{filters * strided * strided, hidden},
                           nn::ReLU{},
                           nn::Linear{hidden, classes}};
  return training(data, net, data.input({data.size(0), channels, side, side}), classes);
}

Loaded infer_gru(Data& data) {
  return inference(data, models::Gru(data.size(2), data.size(3)),
                   data.input({data.size(1), data.size(0), data.size(2)}));
}

Tensor tokens(Data& data) { return data.input({data.size(0), data.size(1), data.size(3)}); }

nn::TransformerEncoder encoder(const Data& data) {
  return models::encoder(data.size(2), data.size(3), data.size(4), data.size(5));
}

Loaded infer_encoder(Data& data) { return inference(data, encoder(data), tokens(data)); }

Loaded train_encoder(Data& data) {
  const models::SequenceClassifier net(encoder(data), data.size(3), data.size(6));
  return training(data, net, tokens(data), data.size(6));
}

Tensor images(Data& data) { return data.input({data.size(0), 3, data.size(1), data.size(1)}); }

Loaded infer_alexnet(Data& data) {
  return inference(data, models::alexnet(data.size(2), 0.5), images(data));
}

Loaded train_alexnet(Data& data) {
  return training(data, models::alexnet(data.size(2), data.option("dropout", 0.5)), images(data),
                  data.size(2));
}

Loaded infer_resnet18(Data& data) {
  return inference(data, models::resnet18(data.size(2)), images(data));
}

Loaded product(Data& data) {
  const Tensor a = data.input({data.size(0), data.size(1)});
  const Tensor b = data.input({data.size(1), data.size(2)});
  return timed(data, [=] { return matmul(a, b); });
}

Loaded expression(Data& data) {
  const Tensor a = data.input(data.sizes());
  const Tensor b = data.input(data.sizes());
  const Tensor c = data.input(data.sizes());
  return timed(data, [=] { return tanh(a * b + c); });
}

struct Program {
  std::string_view name;
  std::string_view sizes;
  Loaded (*load)(Data&);

  std::string usage() const { return std::string(name).append(" ").append(sizes); }
};

constexpr auto kPrograms = std::to_array<Program>({
    {"gelu", "ROWS COLS", gated_gelu},
    {"softmax", "ROWS COLS", row_softmax},
    {"layer_norm", "ROWS COLS", residual_layer_norm},
    {"poisson", "N", poisson_loss},
    {"nearest", "POINTS CENTROIDS FEATURES", nearest_centroid},
    {"attention", "HEADS TOKENS DEPTH", causal_attention},
    {"mlp", "BATCH INPUTS HIDDEN1 HIDDEN2 CLASSES", infer_mlp},
    {"gru", "BATCH STEPS INPUTS HIDDEN", infer_gru},
    {"encoder", "BATCH TOKENS LAYERS WIDTH HEADS HIDDEN", infer_encoder},
    {"alexnet", "BATCH SIDE CLASSES", infer_alexnet},
    {"resnet18", "BATCH SIDE CLASSES", infer_resnet18},
    {"train_mlp", "BATCH INPUTS HIDDEN1 HIDDEN2 CLASSES", train_mlp},
    {"train_convnet", "BATCH CHANNELS SIDE FILTERS HIDDEN CLASSES", train_convnet},
    {"train_alexnet", "BATCH SIDE CLASSES", train_alexnet},
    {"train_encoder", "BATCH TOKENS LAYERS WIDTH HEADS HIDDEN CLASSES", train_encoder},
    {"matmul", "M K N", product},
    {"expression", "N", expression},
});

}  // namespace

Loaded load(const Job& job) {
  const auto* program = std::ranges::find(kPrograms, job.program, &Program::name);
  if (program == kPrograms.end()) {
    throw std::invalid_argument("no program named '" + job.program + "'\n" + list_programs());
  }
  if (std::ssize(job.sizes) != std::ranges::count(program->sizes, ' ') + 1) {
    throw std::invalid_argument("expected " + program->usage());
  }
  Data data(job);
  return program->load(data);
}

std::string list_programs() {
  std::string list = "Programs:";
  for (const Program& program : kPrograms) list += "\n  " + program.usage();
  return list;
}

}  // namespace bench
