// Continues a prompt with a pretrained GPT-2, always taking the likeliest token.
//
//   ./dev example gpt2 "Alan Turing was" [TOKENS] [LOGITS.npy]

#include <iostream>

#include <nlohmann/json.hpp>
#include <weft/weft.h>

#include "model.h"
#include "tokenizer.h"

using namespace weft;

namespace {

/// Checkpoints differ in a prefix, and hold causal masks that the model does not need.
TensorMap read_weights(const std::filesystem::path& folder) {
  const std::string prefix = "transformer.";
  TensorMap weights;
  for (const auto& [name, tensor] : load_file(folder / "model.safetensors")) {
    if (!name.ends_with(".attn.bias"))
      weights[name.starts_with(prefix) ? name.substr(prefix.size()) : name] = tensor;
  }
  return weights;
}

void generate(const std::filesystem::path& folder, const std::string& prompt, int64_t count,
              const std::string& logits_file) {
  const auto config = nlohmann::json::parse(gpt2::read_file(folder / "config.json"));
  gpt2::Model model({config.at("vocab_size"), config.at("n_positions"), config.at("n_embd"),
                     config.at("n_layer"), config.at("n_head"), config.at("layer_norm_epsilon")});
  model.load_state_dict(read_weights(folder));

  const gpt2::Tokenizer tokenizer(folder);
  const int64_t end_of_text = config.at("eos_token_id");
  std::vector<int64_t> tokens =
      prompt.empty() ? std::vector{end_of_text} : tokenizer.encode(prompt);
  if (std::ssize(tokens) + count > model.wpe.weight.size(0))
    throw std::runtime_error("the prompt and the new tokens do not fit the model's context");

  const NoGradGuard no_grad;
  std::vector<gpt2::Cache> caches;
  Tensors all_logits;
  std::cout << prompt;
  for (int64_t step = 0; step < count; ++step) {
    const Tensor logits = model(tensor(tokens), caches);
    const Tensor next = logits.argmax();
    // One program computes the token and the longer caches.
    Tensors results{next};
    for (const gpt2::Cache& cache : caches)
      results.insert(results.end(), {cache.keys, cache.values});
    eval(results);

    if (!logits_file.empty()) all_logits.push_back(logits);
    tokens = {next.item<int64_t>()};
    if (tokens[0] == end_of_text) break;
    std::cout << tokenizer.decode(tokens[0]) << std::flush;
  }
  std::cout << '\n';
  if (!all_logits.empty()) save(stack(all_logits), logits_file);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3 || argc > 5) {
    std::cerr << "usage: " << argv[0] << " FOLDER PROMPT [TOKENS] [LOGITS.npy]\n";
    return 2;
  }
  generate(argv[1], argv[2], argc > 3 ? std::stoi(argv[3]) : 40, argc > 4 ? argv[4] : "");
} catch (const std::exception& error) {
  std::cerr << "gpt2: " << error.what() << '\n';
  return 1;
}
