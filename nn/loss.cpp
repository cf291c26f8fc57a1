#include "weft/nn/loss.h"

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"

namespace weft::nn {
namespace {

Tensor reduce(const Tensor& losses, Reduction reduction) {
  if (reduction == Reduction::kNone) return losses;
  return reduction == Reduction::kMean ? losses.mean() : losses.sum();
}

}  // namespace

Tensor mse_loss(const Tensor& input, const Tensor& target, LossOptions options) {
  weft::detail::check_floating("mse_loss", input);
  WEFT_CHECK(weft::detail::broadcast(input.sym_sizes(), target.sym_sizes()),
             "mse_loss: an input of shape ", input.sym_sizes(),
             " does not match a target of shape ", target.sym_sizes());
  return reduce(square(input - target), options.reduction);
}

Tensor cross_entropy(const Tensor& logits, const Tensor& target, CrossEntropyOptions options) {
  weft::detail::check_floating("cross_entropy", logits);
  WEFT_CHECK(logits.dim() >= 1,
             "cross_entropy: the logits need a dimension of classes, but are 0-d");
  const int64_t axis = logits.dim() == 1 ? 0 : 1;
  const Tensor log_probabilities = log_softmax(logits, axis);
  if (target.is_floating_point() && target.sym_sizes() == logits.sym_sizes()) {
    WEFT_CHECK(options.ignore_index < 0, "cross_entropy: probabilities of shape ",
               target.sym_sizes(), " have no label ", options.ignore_index, " to ignore");
    return reduce(-sum(log_probabilities * target, axis), options.reduction);
  }

  Shape label_shape = logits.sym_sizes();
  const SymInt classes = label_shape[axis];
  label_shape.erase(label_shape.begin() + axis);
  WEFT_CHECK(
      (target.dtype() == kInt64 || target.dtype() == kUInt8) && target.sym_sizes() == label_shape,
      "cross_entropy: logits of shape ", logits.sym_sizes(), " need int64 labels of shape ",
      label_shape, ", got ", target.dtype(), ' ', target.sym_sizes());

  const Tensor given = target.to(kInt64);
  const Tensor counts = given != options.ignore_index;
  const Tensor ok = ((given >= literal(0)) & (given < Tensor(weft::detail::size_value(classes)))) |
                    logical_not(counts);
  const Tensor labels(weft::detail::require(
      given.value(), ok.value(),
      concat("cross_entropy: label {} is out of range for ", classes, " classes")));

  // A comparison rather than a gather: it fuses into the softmax's rows, and so does its gradient.
  Shape along_classes = Shape::filled(logits.dim() - axis, 1);
  along_classes[0] = classes;
  const Tensor is_label = where(counts, labels, literal(-1)).to(kInt32).unsqueeze(axis) ==
                          arange(classes, detail::unplaced(kInt32)).view(along_classes);
  const Tensor losses = sum(where(is_label, -log_probabilities, literal(0)), axis);
  if (options.reduction != Reduction::kMean) return reduce(losses, options.reduction);
  const DType wide = compute_dtype(logits.dtype());
  return (losses.to(wide).sum() / counts.to(wide).sum()).to(logits.dtype());
}

}  // namespace weft::nn
