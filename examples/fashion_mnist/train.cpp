// Trains a small convolutional net on Fashion-MNIST, and compiles it into a shared library that
// classify.c calls.

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>

#include <weft/weft.h>

#include "progress_bar.h"

using namespace weft;

namespace {

constexpr int64_t kSide = 28;
constexpr int64_t kClasses = 10;
constexpr int64_t kEpochs = 4;
constexpr int64_t kBatchSize = 120;
constexpr double kPeakLearningRate = 5e-3;

// A module is a struct with a `forward`. WEFT_MEMBERS tells Weft where its parameters are.
struct Net : nn::Module<Net> {
  nn::Conv2d conv1{1, 16, 3, {.padding = 1}};
  nn::Conv2d conv2{16, 32, 3, {.padding = 1}};
  nn::Linear hidden{32 * 7 * 7, 128};
  nn::Dropout dropout{0.25};
  nn::Linear head{128, kClasses};
  WEFT_MEMBERS(conv1, conv2, hidden, dropout, head)

  // From bytes of shape [batch, 28, 28] to logits. Scaling the pixels here makes it part of the
  // compiled model too.
  Tensor forward(const Tensor& images) const {
    Tensor x = (images.unsqueeze(1).to(kFloat32) - 73) / 90;
    x = relu(max_pool2d(conv1(x), 2));
    x = relu(max_pool2d(conv2(x), 2));
    return head(dropout(relu(hidden(x.flatten(1)))));
  }
};

struct Dataset {
  Tensor images, labels;
};

std::string plain_or_gzipped(const std::string& path) {
  return std::filesystem::exists(path) ? path : path + ".gz";
}

Dataset load_training_set(const std::string& folder) {
  const std::string images_path = plain_or_gzipped(folder + "/train-images-idx3-ubyte");
  const Tensor images = data::load_idx(images_path);
  if (images.dtype() != kUInt8 || images.dim() != 3 || images.size(0) == 0 ||
      images.size(1) != kSide || images.size(2) != kSide)
    throw std::runtime_error(images_path + ": expected images of 28 by 28 bytes");

  const std::string labels_path = plain_or_gzipped(folder + "/train-labels-idx1-ubyte");
  const Tensor labels = data::load_idx(labels_path);
  if (labels.dtype() != kUInt8 || labels.dim() != 1 || labels.size(0) != images.size(0) ||
      labels.max().item<int64_t>() >= kClasses)
    throw std::runtime_error(labels_path + ": expected one label from 0 to 9 for each image");
  return {images, labels};
}

// Rises during the first fifth of the training, then falls to zero.
double learning_rate(int64_t step, int64_t steps) {
  const double progress = (static_cast<double>(step) + 0.5) / static_cast<double>(steps);
  return kPeakLearningRate * std::min(progress / 0.2, (1 - progress) / 0.8);
}

void train(Net& net, const Dataset& dataset) {
  const int64_t count = dataset.images.size(0);
  const int64_t batch_size = std::min(kBatchSize, count);
  const int64_t batches = count / batch_size;
  optim::Adam adam(net.parameters());

  for (int64_t epoch = 0; epoch < kEpochs; ++epoch) {
    ProgressBar bar("epoch " + std::to_string(epoch + 1) + "/" + std::to_string(kEpochs), batches);
    const Tensor order = randperm(count);
    for (int64_t batch = 0; batch < batches; ++batch) {
      // These lines only build a graph.
      const Tensor picks = order.narrow(0, batch * batch_size, batch_size);
      const Tensor logits = net(dataset.images.index_select(0, picks));
      const Tensor loss =
          nn::cross_entropy(logits, dataset.labels.index_select(0, picks).to(kInt64));
      adam.zero_grad();
      loss.backward();

      // The step runs it all as one program. The batch's offset and the learning rate are
      // arguments of that program, so changing them compiles nothing.
      adam.options.lr = learning_rate(epoch * batches + batch, kEpochs * batches);
      adam.step();
      bar.advance(loss.item<double>());
    }
  }
}

// Writes a library with the weights inside, and its C header. The batch's size stays open.
void save_classifier(Net& net, const std::string& path) {
  net.eval();
  const auto classify = [&](const Tensor& images) { return net(images).argmax(1); };
  compile(classify, {{"images", {dim("batch"), kSide, kSide}, kUInt8}}).save(path);
  std::cout << "compiled " << path << " (" << std::filesystem::file_size(path) / 1000 << " kB)\n";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: fashion-train DATA_FOLDER MODEL.so\n";
    return 2;
  }
  const Dataset dataset = load_training_set(argv[1]);
  manual_seed(0);
  Net net;
  train(net, dataset);
  save_classifier(net, argv[2]);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
