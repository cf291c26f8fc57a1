// Trains a small transformer to predict the next byte of a text file, then lets it write.
//
//   ./dev example language_model [TEXT_FILE] [STEPS]

#include <fstream>
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

constexpr int64_t kBytes = 256;
constexpr int64_t kWidth = 128;
constexpr int64_t kContext = 64;
constexpr int64_t kBatch = 16;

struct LanguageModel : nn::Module<LanguageModel> {
  nn::Embedding embedding{kBytes, kWidth};
  nn::PositionalEncoding positions{kWidth,
                                   {.dropout = 0, .max_len = kContext, .batch_first = true}};
  nn::TransformerEncoder encoder{nn::TransformerEncoderLayer(kWidth, /*nhead=*/4,
                                                             {.dim_feedforward = 4 * kWidth,
                                                              .dropout = 0.05,
                                                              .batch_first = true,
                                                              .norm_first = true}),
                                 /*num_layers=*/2,
                                 {.norm = nn::LayerNorm(kWidth)}};
  nn::Linear head{kWidth, kBytes};
  WEFT_MEMBERS(embedding, positions, encoder, head)

  /// From [batch, length] bytes to the logits of each one's successor. The mask hides the future.
  Tensor forward(const Tensor& bytes) const {
    const Tensor mask = nn::generate_square_subsequent_mask(bytes.sym_size(1), bytes.device());
    return head(encoder(positions(embedding(bytes)), mask));
  }
};

Tensor read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
  if (std::ssize(bytes) <= kContext)
    throw std::runtime_error(path + " cannot be read, or is shorter than the model's context");
  return tensor(bytes);
}

void train(LanguageModel& model, const Tensor& text, int steps) {
  optim::AdamW optimizer(model.parameters(), {.lr = 3e-3});
  optim::CosineAnnealingLR schedule(optimizer, steps);
  for (int step = 1; step <= steps; ++step) {
    // Random excerpts, in which each byte is the label of the one before it.
    const Tensor starts = randint(text.size(0) - kContext, {kBatch, 1});
    const Tensor excerpts = text.index({starts + arange(kContext + 1)}).to(kInt64);
    const Tensor logits = model(excerpts.slice(1, 0, -1));
    const Tensor loss = nn::cross_entropy(logits.flatten(0, 1), excerpts.slice(1, 1).flatten());

    optimizer.zero_grad();
    loss.backward();
    nn::utils::clip_grad_norm_(model.parameters(), 1.0);
    optimizer.step();
    schedule.step();
    if (step % 100 == 0 || step == 1 || step == steps)
      std::cout << "step " << step << ": loss " << loss.item<float>() << '\n' << std::flush;
  }
}

/// Draws each byte from the model's prediction for the window before it.
void write(LanguageModel& model, Tensor window, int count) {
  const NoGradGuard no_grad;
  model.eval();
  for (int i = 0; i < count; ++i) {
    const Tensor logits = model(window.unsqueeze(0))[0][-1];
    const Tensor next = softmax(logits / 0.7, 0).multinomial(1);
    window = cat({window.slice(0, 1), next});
    eval(window, next);
    std::cout << static_cast<char>(next.item<int>());
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  manual_seed(1);
  const Tensor text = read_text(argc > 1 ? argv[1] : "/usr/share/common-licenses/GPL-3");
  LanguageModel model;
  train(model, text, argc > 2 ? std::stoi(argv[2]) : 1000);
  write(model, text.slice(0, -kContext).to(kInt64), 400);
} catch (const std::exception& error) {
  std::cerr << "language_model: " << error.what() << '\n';
  return 1;
}
