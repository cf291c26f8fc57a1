// An audio effect made of a causal convolution and a GRU, compiled to take one block at a time.

#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

constexpr int64_t kBlock = 64;
constexpr int64_t kTaps = 16;
constexpr int64_t kChannels = 8;
constexpr int64_t kHidden = 24;

struct Effect : nn::Module<Effect> {
  nn::Conv1d filters{1, kChannels, kTaps};
  nn::GRU gru{kChannels, kHidden};
  nn::Linear mix{kHidden, 1};
  WEFT_MEMBERS(filters, gru, mix)

  // What one block leaves for the next.
  Tensor history = zeros({kTaps - 1});
  Tensor hidden = zeros({1, kHidden});

  Tensor forward(const Tensor& samples) {
    const Tensor recent = cat({history, samples});
    const auto [steps, last] = gru(tanh(filters(recent.unsqueeze(0))).t(), hidden);
    history.copy_(recent.slice(0, -(kTaps - 1)));
    hidden.copy_(last);
    return samples + mix(steps).squeeze(1);
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw Error("usage: effect-generator LIBRARY");
  manual_seed(0);
  Effect effect;  // A trained one would load its weights here.
  effect.requires_grad_(false);
  compile({{"process", effect, {{"samples", {kBlock}}}, {"samples"}}}, {.keeps_state = true})
      .save(argv[1]);
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
