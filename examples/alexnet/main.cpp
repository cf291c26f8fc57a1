// Trains the CIFAR AlexNet, and can be stopped and resumed.
//
//     example-alexnet [FOLDER [EPOCHS [CHECKPOINT]]]
//
// FOLDER holds CIFAR-10's binary files, or else Fashion-MNIST's, whose images are then resized.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>

#include <weft/weft.h>

#include "../fashion_mnist/progress_bar.h"

using namespace weft;
namespace fs = std::filesystem;

namespace {

constexpr int64_t kSide = 32;
constexpr int64_t kClasses = 10;
constexpr int64_t kBatchSize = 128;
constexpr int64_t kWarmUpSteps = 50;

nn::Conv2d conv(int64_t inputs, int64_t outputs, int64_t stride = 1) {
  return {inputs, outputs, 3, {.stride = stride, .padding = 1}};
}

struct AlexNet : nn::Module<AlexNet> {
  // clang-format off
  nn::Sequential features{
      conv(3, 64, 2), nn::ReLU(), nn::MaxPool2d(2),
      conv(64, 192),  nn::ReLU(), nn::MaxPool2d(2),
      conv(192, 384), nn::ReLU(),
      conv(384, 256), nn::ReLU(),
      conv(256, 256), nn::ReLU(), nn::MaxPool2d(2),
      nn::AdaptiveAvgPool2d({2, 2})};
  nn::Sequential classifier{
      nn::Dropout(), nn::Linear(256 * 2 * 2, 4096), nn::ReLU(),
      nn::Dropout(), nn::Linear(4096, 4096),        nn::ReLU(),
      nn::Dropout(), nn::Linear(4096, kClasses)};
  // clang-format on
  WEFT_MEMBERS(features, classifier)

  Tensor forward(const Tensor& images) const { return classifier(features(images).flatten(1)); }
};

// Bytes of shape [count, channels, height, width], and their labels.
struct Dataset {
  Tensor images, labels;
};

// Each record is a label's byte, and then the red, green and blue planes.
Dataset load_cifar(const std::vector<fs::path>& paths) {
  constexpr int64_t kRecordBytes = 1 + 3 * kSide * kSide;
  Tensors files;
  for (const fs::path& path : paths) {
    const auto bytes = static_cast<int64_t>(fs::file_size(path));
    files.push_back(empty({bytes / kRecordBytes, kRecordBytes}, kUInt8));
    std::ifstream file(path, std::ios::binary);
    if (read_raw(files.back(), file) != bytes)
      throw std::runtime_error(path.string() + ": expected CIFAR-10's records of 3073 bytes");
  }
  const Tensor records = cat(files);
  return {records.slice(1, 1).reshape({-1, 3, kSide, kSide}), records.select(1, 0).to(kInt64)};
}

Dataset load_fashion(const fs::path& prefix) {
  const auto load = [&](const char* suffix) {
    const std::string path = prefix.string() + suffix;
    return data::load_idx(fs::exists(path) ? path : path + ".gz");
  };
  return {load("-images-idx3-ubyte").unsqueeze(1), load("-labels-idx1-ubyte").to(kInt64)};
}

// The training set and the test set.
std::pair<Dataset, Dataset> load_datasets(const fs::path& folder) {
  if (!fs::exists(folder / "test_batch.bin"))
    return {load_fashion(folder / "train"), load_fashion(folder / "t10k")};
  std::vector<fs::path> parts;
  for (int part = 1; part <= 5; ++part)
    parts.push_back(folder / ("data_batch_" + std::to_string(part) + ".bin"));
  return {load_cifar(parts), load_cifar({folder / "test_batch.bin"})};
}

// From a batch of bytes to what the net takes. This too becomes part of the step's program.
Tensor prepare(const Tensor& bytes) {
  Tensor images = data::Normalize({128}, {64}, kFloat32)(bytes);
  if (images.size(1) == 3) return images;
  return interpolate(images, {.size = {kSide, kSide}, .mode = "bilinear"}).expand({-1, 3, -1, -1});
}

double accuracy(AlexNet& net, const Dataset& test) {
  const NoGradGuard no_grad;
  net.eval();
  int64_t correct = 0;
  for (const auto& [images, labels] :
       data::Batches({test.images, test.labels}, {.batch_size = 200}))
    correct += (net(prepare(images)).argmax(1) == labels).sum().item<int64_t>();
  return 100 * static_cast<double>(correct) / static_cast<double>(test.labels.size(0));
}

void train(const fs::path& folder, int64_t epochs, const std::string& checkpoint) {
  const auto [training, test] = load_datasets(folder);
  manual_seed(0);
  AlexNet net;
  data::Batches batches({training.images, training.labels},
                        {.batch_size = kBatchSize, .shuffle = true, .drop_last = true});
  optim::AdamW adam(net.parameters(), {.lr = 5e-4});
  optim::SequentialLR schedule(
      adam,
      {optim::LinearLR(adam, {.start_factor = 0.1, .total_iters = kWarmUpSteps}),
       optim::CosineAnnealingLR(adam, epochs * batches.size())},
      {kWarmUpSteps});

  // With all of these and the random generator, a resumed run has the bits of an unbroken one.
  const std::vector<CheckpointPart> state{
      {"model", net}, {"optimizer", adam}, {"schedule", schedule}, {"batches", batches}};
  if (fs::exists(checkpoint)) load_checkpoint(checkpoint, state);

  while (batches.epoch() < epochs) {
    ProgressBar bar("epoch " + std::to_string(batches.epoch() + 1), batches.size());
    net.train();
    for (const auto& [images, labels] : batches) {
      // These lines only build a graph, and the optimiser's step runs it as one program.
      const Tensor loss = nn::cross_entropy(net(prepare(images)), labels);
      adam.zero_grad();
      loss.backward();
      adam.step();
      schedule.step();
      bar.advance(loss.item<double>());
    }
    if (!checkpoint.empty()) save_checkpoint(checkpoint, state);
    std::cout << "test accuracy: " << accuracy(net, test) << "%\n";
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const int64_t epochs = argc > 2 ? std::strtoll(argv[2], nullptr, 10) : 2;
  if (argc > 4 || epochs < 1 || (argc > 1 && argv[1][0] == '-')) {
    std::cerr << "usage: example-alexnet [FOLDER [EPOCHS [CHECKPOINT]]]\n";
    return 2;
  }
  train(argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist", epochs, argc > 3 ? argv[3] : "");
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
