// Within this file, a sequence of heads is [batch, heads, positions, features].

#include <cmath>

#include "weft/frontend/onnx/ops/common.h"

namespace weft::onnx {
namespace {

/// From [batch, positions, heads * features].
Tensor split_heads(const Tensor& x, const SymInt& heads) {
  return x.unflatten(2, {heads, x.sym_size(2) / heads}).transpose(1, 2);
}

Tensor merge_heads(const Tensor& x) { return x.transpose(1, 2).flatten(2); }

/// An input that has its heads split already, or whose attribute `heads` counts them.
Tensor heads_of(const Call& call, int position, const char* heads) {
  const Tensor& x = call.of_rank(position, 3, 4);
  return x.dim() == 4 ? x : split_heads(x, call.count(heads));
}

/// Gives each group of neighbouring heads the same one of `x`.
Tensor shared(const Tensor& x, int64_t heads) {
  WEFT_CHECK(x.size(1) > 0 && heads % x.size(1) == 0, "cannot share ", x.size(1), " heads among ",
             heads);
  return x.size(1) == heads ? x : x.repeat_interleave(heads / x.size(1), 1);
}

double usual_scale(const Tensor& query) {
  return 1 / std::sqrt(static_cast<double>(query.size(-1)));
}

enum AttentionInput : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

/// What is added to the scores; undefined if every query sees every key.
Tensor attention_bias(const Call& call, const Tensor& scores) {
  const SymInt queries = scores.sym_size(2);
  const SymInt keys = scores.sym_size(3);
  Tensor bias;
  const auto keep = [&](const Tensor& is_seen) {
    bias = where(is_seen, bias.defined() ? bias : constant(0, scores.dtype()), literal(-kInfinity));
  };
  if (call.has(kMask)) {
    const Tensor& mask = call.of_rank(kMask, 1, 4);
    const Tensor full = padded(mask, mask.dim() - 1, 0, keys - mask.sym_size(-1),
                               mask.dtype() == kBool ? 0 : -kInfinity);
    const Tensor fitted = broadcastable({scores, full})[1];
    if (mask.dtype() == kBool) {
      keep(fitted);
    } else {
      bias = fitted.type_as(scores);
    }
  }

  // The queries are the last of the keys, if a cache says how many there are.
  Tensor first_query = size_scalar(call.has(kPastKey) ? call[kPastKey].sym_size(2) : 0);
  if (call.has(kKeyCounts)) {
    const Tensor counts = along_axis(call[kKeyCounts], 0, 4);
    keep(positions(keys) < counts);
    first_query = counts - size_scalar(queries);
  }
  const Tensor query_place = positions(queries, 0, 2) + first_query;
  if (call.flag("is_causal")) keep(positions(keys) <= query_place);
  if (const int64_t reach = call.integer("left_window_size", -1); reach >= 0)
    keep(query_place - positions(keys) <= literal(reach));
  if (const int64_t reach = call.integer("right_window_size", -1); reach >= 0)
    keep(positions(keys) - query_place <= literal(reach));
  return bias;
}

Tensors attention(const Call& call) {
  const Tensor query = widened(heads_of(call, kQuery, "q_num_heads"));
  const auto present = [&](int position, int past) {
    const Tensor fresh = heads_of(call, position, "kv_num_heads");
    return call.has(past) ? joined({call[past], fresh}, 2) : fresh;
  };
  const Tensor key = present(kKey, kPastKey);
  const Tensor value = present(kValue, kPastValue);

  const Tensor scores = product(query, shared(widened(key), query.size(1)).mT()) *
                        literal(call.real("scale", usual_scale(query)));
  const double cap = call.real("softcap", 0);
  const Tensor capped = cap > 0 ? Tensor(tanh(scores / literal(cap)) * literal(cap)) : scores;
  // A query that sees no key gives zeros. The bias alone tells, so the softmax stays the plain one.
  const Tensor bias = attention_bias(call, scores);
  const Tensor is_blind = bias.defined() ? bias.isneginf().all(-1, true) : Tensor();
  const auto unless_blind = [&](const Tensor& x) {
    return bias.defined() ? where(is_blind, literal(0), x) : x;
  };
  const Tensor weights = (bias.defined() ? capped.add(unless_blind(bias)) : capped).softmax(-1);
  const Tensor result = unless_blind(product(weights, shared(widened(value), query.size(1))));

  const Tensors stages{scores, capped, bias.defined() ? capped.add(bias) : capped,
                       unless_blind(weights)};
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  WEFT_CHECK(stage >= 0 && stage < std::ssize(stages), "unsupported qk_matmul_output_mode ", stage);
  return {(call[0].dim() == 3 ? merge_heads(result) : result).type_as(call[0]), key, value,
          stages[stage].type_as(call[0])};
}

Tensor rotary_embedding(const Call& call) {
  const Tensor x = widened(heads_of(call, 0, "num_heads"));
  const int64_t given = call.integer("rotary_embedding_dim", 0);
  const int64_t pairs = (given == 0 ? x.size(3) : given) / 2;
  const auto table = [&](int position) {
    const Tensor rows =
        call.has(3) ? taken(call.of_rank(position, 2), 0, call[3]) : call.of_rank(position, 3);
    return widened(sliced(rows, rows.dim() - 1, 0, pairs)).unsqueeze(1);
  };
  const bool is_interleaved = call.flag("interleaved");
  const int64_t step = is_interleaved ? 2 : 1;
  const Tensors all =
      broadcastable({sliced(x, 3, 0, pairs, step),
                     sliced(x, 3, is_interleaved ? 1 : pairs, pairs, step), table(1), table(2)});
  const auto& [real, imaginary, cosines, sines] = std::tie(all[0], all[1], all[2], all[3]);
  const Tensor turned =
      stack({real * cosines - imaginary * sines, real * sines + imaginary * cosines},
            is_interleaved ? 4 : 3);
  const Tensor result = joined({turned.flatten(3), x.slice(3, 2 * pairs)}, 3).type_as(call[0]);
  return call[0].dim() == 3 ? merge_heads(result) : result;
}

/// Each head keeps a matrix from keys to values, which every position decays, corrects and reads.
Tensors linear_attention(const Call& call) {
  enum Input : uint8_t { kState = 3, kDecay, kBeta };
  const std::string_view rule =
      call.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const int64_t key_heads = call.count("kv_num_heads");
  const int64_t heads = call.integer("v_num_heads", 0) == 0 ? key_heads : call.count("v_num_heads");
  const int64_t query_heads = call.count("q_num_heads");
  const auto input = [&](int position, const SymInt& count) {
    return split_heads(widened(call.of_rank(position, 3)), count);
  };
  const Tensor query = shared(input(kQuery, query_heads), std::max(query_heads, heads));
  const Tensor key = shared(input(kKey, key_heads), heads);
  const Tensor value = input(kValue, heads);
  // The rules that read no decay or no beta scan over the key in its place.
  const Tensor decay = rule.starts_with("gated") ? input(kDecay, heads).exp() : key;
  const Tensor beta =
      rule.ends_with("delta") ? input(kBeta, call[kBeta].sym_size(-1) == 1 ? 1 : heads) : key;
  const Shape shape{key.sym_size(0), heads, key.sym_size(3), value.sym_size(3)};

  const auto step = [&](const Tensors& carried, const Tensors& rows) {
    const auto& [q, k, v, kept, rate] = std::tie(rows[0], rows[1], rows[2], rows[3], rows[4]);
    const auto read = [](const Tensor& state, const Tensor& by) {
      return (by.unsqueeze(-1) * state).sum(-2);
    };
    Tensor state = rule.starts_with("gated") ? carried[0].mul(kept.unsqueeze(-1)) : carried[0];
    const Tensor written = rule.ends_with("delta") ? rate.mul(v - read(state, k)) : v;
    state = state + k.unsqueeze(-1) * written.unsqueeze(-2);
    Tensors outputs{read(shared(state, query.size(1)), q)};
    if (call.wants_output(2)) outputs.push_back(state);
    return ScanResults({state}, outputs);
  };
  const Tensor initial =
      call.has(kState) ? widened(call[kState]) : constant(0, key.dtype()).expand(shape);
  const auto [last, stacks] = scan(step, {initial}, {query, key, value, decay, beta}, 2);

  const double scale = call.real("scale", 0) == 0 ? usual_scale(query) : call.real("scale");
  const DType stored = call[call.has(kState) ? kState : 0].dtype();
  Tensors results{merge_heads(stacks[0] * literal(scale)).type_as(call[0]), last[0].to(stored)};
  if (call.wants_output(2)) results.push_back(stacks[1].transpose(1, 2).to(stored));
  return results;
}

}  // namespace

Operators attention_operators() {
  return {
      {"Attention", attention},
      {"LinearAttention", linear_attention},
      {"RotaryEmbedding", rotary_embedding},
  };
}

}  // namespace weft::onnx
