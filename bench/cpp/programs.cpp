#include "programs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string_view>

#include <weft/weft.h>

#include "gpt2/model.h"
#include "models.h"
#include "modes.h"

namespace bench {
namespace {

using namespace weft;

void prepare_for_inference(Data& data, auto& net) {
  net.to(data.placement());
  Tensors weights = net.state_dict().values();  // with the running statistics, but not their counts
  std::erase_if(weights, [](const Tensor& weight) { return !weight.is_floating_point(); });
  data.initialize(weights);
  net.eval();
}

Loaded inference(Data& data, auto net, const Tensor& input) {
  prepare_for_inference(data, net);
  const auto infer = [=](const Tensor& x) mutable {
    const NoGradGuard no_grad;
    return net(x);
  };
  return timed(data, infer, input);
}

Loaded training(Data& data, auto net, const Tensor& input, int64_t classes) {
  net.to(data.placement());
  data.initialize(net.parameters());
  const auto adam =
      std::make_shared<optim::Adam>(optim::Adam(net.parameters(), {.lr = 1e-3, .eps = 1e-3}));
  const auto step = [=](const Tensor& x, const Tensor& labels) mutable {
    adam->zero_grad();
    Tensor loss = nn::cross_entropy(net(x), labels);
    loss.backward();
    adam->step();
    return loss;
  };
  return timed(data, step, input, data.labels(input.size(0), classes));
}

Loaded gated_gelu(Data& data) {
  const auto formula = [](const Tensor& x, const Tensor& bias, const Tensor& y) {
    return gelu(x + bias) * y;
  };
  const Tensor x = data.input(data.sizes());
  const Tensor bias = data.input({data.size(1)});
  return timed(data, formula, x, bias, data.input(data.sizes()));
}

Loaded row_softmax(Data& data) {
  return timed(data, [](const Tensor& x) { return softmax(x, 1); }, data.input(data.sizes()));
}

Loaded residual_layer_norm(Data& data) {
  const int64_t cols = data.size(1);
  const Tensor weight = data.weight({cols});
  const Tensor bias = data.weight({cols});
  const auto formula = [=](const Tensor& x, const Tensor& y) {
    return layer_norm(x + y, {cols}, weight, bias);
  };
  const Tensor x = data.input(data.sizes());
  return timed(data, formula, x, data.input(data.sizes()));
}

Loaded poisson_loss(Data& data) {
  const auto formula = [](const Tensor& log_rate, const Tensor& counts) {
    return (exp(log_rate) - counts * log_rate).mean();
  };
  const Tensor log_rate = data.input(data.sizes());
  return timed(data, formula, log_rate, data.input(data.sizes()));
}

Loaded nearest_centroid(Data& data) {
  const auto formula = [](const Tensor& points, const Tensor& centroids) {
    return (points.unsqueeze(1) - centroids).pow(2).sum({2}).argmin(1);
  };
  const Tensor points = data.input({data.size(0), data.size(2)});
  return timed(data, formula, points, data.input({data.size(1), data.size(2)}));
}

Loaded causal_attention(Data& data) {
  const int64_t tokens = data.size(1);
  const int64_t depth = data.size(2);
  const auto formula = [=](const Tensor& q, const Tensor& k, const Tensor& v) {
    const Tensor scores = matmul(q, k.transpose(2, 3)) * (1 / std::sqrt(depth));
    const Tensor future = ones({tokens, tokens}, q.options().dtype(kBool)).triu(1);
    return matmul(softmax(scores.masked_fill(future, -std::numeric_limits<float>::infinity()), 3),
                  v);
  };
  const Sizes shape = {1, data.size(0), tokens, depth};
  const Tensor q = data.input(shape);
  const Tensor k = data.input(shape);
  return timed(data, formula, q, k, data.input(shape));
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

// The first call reads the prompt, and each later one a token. After the last, the cache rewinds.
Loaded decode_gpt2(Data& data) {
  if (data.mode() != Mode::kLazy) throw std::invalid_argument("gpt2 runs only lazily");
  const int64_t prompt = data.size(0);
  const int64_t end = prompt + data.size(1);
  gpt2::Model model({data.size(5), end, data.size(3), data.size(2), data.size(4), 1e-5});
  for (const Tensor& weight : model.state_dict().values()) weight.detach().normal_(0, 0.02);
  prepare_for_inference(data, model);
  const Tensor tokens = data.labels(end, data.size(5));

  using Caches = std::vector<gpt2::Cache>;
  return repeated([=, caches = Caches(), after_prompt = Caches(), seen = int64_t{0}]() mutable {
    const NoGradGuard no_grad;
    if (seen == prompt) after_prompt = caches;
    if (seen == end) std::tie(caches, seen) = std::pair(after_prompt, prompt);
    const int64_t count = seen == 0 ? prompt : 1;
    Tensors results{model(tokens.narrow(0, seen, count), caches)};
    seen += count;
    for (const auto& [keys, values] : caches) results.insert(results.end(), {keys, values});
    eval(results);
    return results[0];
  });
}

Loaded product(Data& data) {
  const auto formula = [](const Tensor& a, const Tensor& b) { return matmul(a, b); };
  const Tensor a = data.input({data.size(0), data.size(1)});
  return timed(data, formula, a, data.input({data.size(1), data.size(2)}));
}

Loaded expression(Data& data) {
  const auto formula = [](const Tensor& a, const Tensor& b, const Tensor& c) {
    return tanh(a * b + c);
  };
  const Tensor a = data.input(data.sizes());
  const Tensor b = data.input(data.sizes());
  return timed(data, formula, a, b, data.input(data.sizes()));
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
    {"gpt2", "PROMPT TOKENS LAYERS WIDTH HEADS VOCABULARY", decode_gpt2},
    {"matmul", "M K N", product},
    {"expression", "N", expression},
});

}  // namespace

Loaded load(const Job& job, Mode mode) {
  const auto* program = std::ranges::find(kPrograms, job.program, &Program::name);
  if (program == kPrograms.end()) {
    throw std::invalid_argument("no program named '" + job.program + "'\n" + list_programs());
  }
  if (std::ssize(job.sizes) != std::ranges::count(program->sizes, ' ') + 1) {
    throw std::invalid_argument("expected " + program->usage());
  }
  Data data(job, mode);
  return program->load(data);
}

std::string list_programs() {
  std::string list = "Programs:";
  for (const Program& program : kPrograms) list += "\n  " + program.usage();
  return list;
}

}  // namespace bench
