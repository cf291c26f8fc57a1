#include "weft/frontend/onnx/ops/common.h"

namespace weft::onnx {
namespace {

/// `scores` is [batch, classes, ...]. The labels and the classes' weights are inputs 1 and 2.
Tensor negative_likelihood(const Call& call, const Tensor& scores) {
  Tensor labels = call.of_rank(1, scores.dim() - 1);
  for (int64_t axis = 0; axis < labels.dim(); ++axis)
    labels = with_equal_size(labels, axis, scores.sym_size(axis == 0 ? 0 : axis + 1));
  const Tensor counts = call.has("ignore_index") ? labels.ne(literal(call.integer("ignore_index")))
                                                 : constant(true, kBool).expand_as(labels);
  const Tensor classes = where(counts, labels, literal(0)).to(kInt64);
  const Tensor weight =
      call.has(2) ? taken(widened(call.of_rank(2, 1)), 0, classes) : constant(1, scores.dtype());
  const Tensor picked = scores.gather(1, classes.unsqueeze(1)).squeeze(1);
  Tensor loss = where(counts, -picked * weight, literal(0));

  const std::string_view reduction = call.choice("reduction", {"mean", "sum", "none"});
  if (reduction != "none") loss = loss.sum();
  if (reduction == "mean") loss = loss / where(counts, weight, literal(0)).sum();
  return loss.type_as(call[0]);
}

Tensor scores_of(const Call& call) { return widened(call.of_rank(0, 2, kMaxRank)); }

Tensors cross_entropy(const Call& call) {
  const Tensor scores = scores_of(call).log_softmax(1);
  return {negative_likelihood(call, scores), scores.type_as(call[0])};
}

}  // namespace

Operators loss_operators() {
  return {
      {"NegativeLogLikelihoodLoss",
       [](const Call& call) { return negative_likelihood(call, scores_of(call)); }},
      {"SoftmaxCrossEntropyLoss", cross_entropy},
  };
}

}  // namespace weft::onnx
