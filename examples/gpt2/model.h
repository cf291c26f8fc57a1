#pragma once

// GPT-2, with the member names of its published checkpoints.

#include <vector>

#include <weft/weft.h>

namespace gpt2 {

using namespace weft;  // NOLINT(google-build-using-namespace)

struct Config {
  int64_t vocabulary, positions, width, layers, heads;
  double epsilon;
};

/// The keys and values of the tokens so far, as [heads, tokens, width / heads].
struct Cache {
  Tensor keys, values;
};

/// `nn::Linear`, but the checkpoints store its weight transposed.
struct Projection : nn::Module<Projection> {
  Projection(int64_t inputs, int64_t outputs)
      : weight(empty({inputs, outputs})), bias(empty({outputs})) {}

  Tensor forward(const Tensor& x) const { return x.matmul(weight) + bias; }

  Tensor weight, bias;
  WEFT_MEMBERS(weight, bias)
};

struct Attention : nn::Module<Attention> {
  explicit Attention(const Config& config)
      : heads(config.heads),
        c_attn(config.width, 3 * config.width),
        c_proj(config.width, config.width) {}

  /// `x` holds only the new tokens. They join the cache, and attend to all of it.
  Tensor forward(const Tensor& x, Cache& cache) const {
    const Tensors qkv = c_attn(x).view({x.size(0), 3, heads, -1}).permute({1, 2, 0, 3}).unbind();
    const bool is_prompt = !cache.keys.defined();
    cache.keys = is_prompt ? qkv[1] : cat({cache.keys, qkv[1]}, 1);
    cache.values = is_prompt ? qkv[2] : cat({cache.values, qkv[2]}, 1);
    // After the prompt, tokens come one at a time, and so have no future to hide.
    const Tensor mixed = nn::functional::scaled_dot_product_attention(
        qkv[0], cache.keys, cache.values, {.is_causal = is_prompt});
    return c_proj(mixed.transpose(0, 1).flatten(1));
  }

  int64_t heads;
  Projection c_attn, c_proj;
  WEFT_MEMBERS(c_attn, c_proj)
};

struct FeedForward : nn::Module<FeedForward> {
  explicit FeedForward(int64_t width) : c_fc(width, 4 * width), c_proj(4 * width, width) {}

  Tensor forward(const Tensor& x) const { return c_proj(gelu(c_fc(x), "tanh")); }

  Projection c_fc, c_proj;
  WEFT_MEMBERS(c_fc, c_proj)
};

struct Block : nn::Module<Block> {
  explicit Block(const Config& config)
      : ln_1(config.width, {.eps = config.epsilon}),
        ln_2(config.width, {.eps = config.epsilon}),
        attn(config),
        mlp(config.width) {}

  Tensor forward(const Tensor& x, Cache& cache) const {
    const Tensor attended = x + attn(ln_1(x), cache);
    return attended + mlp(ln_2(attended));
  }

  nn::LayerNorm ln_1, ln_2;
  Attention attn;
  FeedForward mlp;
  WEFT_MEMBERS(ln_1, attn, ln_2, mlp)
};

struct Model : nn::Module<Model> {
  explicit Model(const Config& config)
      : wte(config.vocabulary, config.width),
        wpe(config.positions, config.width),
        ln_f(config.width, {.eps = config.epsilon}) {
    for (int64_t i = 0; i < config.layers; ++i) h.emplace_back(config);
  }

  /// The logits of the token that follows `tokens`: first the prompt, then one token a call.
  Tensor forward(const Tensor& tokens, std::vector<Cache>& caches) const {
    const int64_t seen = caches.empty() ? 0 : caches[0].keys.size(1);
    caches.resize(h.size());
    Tensor x = wte(tokens) + wpe.weight.narrow(0, seen, tokens.size(0));
    for (size_t i = 0; i < h.size(); ++i) x = h[i](x, caches[i]);
    return linear(ln_f(x[-1]), wte.weight);
  }

  nn::Embedding wte, wpe;
  std::vector<Block> h;
  nn::LayerNorm ln_f;
  WEFT_MEMBERS(wte, wpe, h, ln_f)
};

}  // namespace gpt2
