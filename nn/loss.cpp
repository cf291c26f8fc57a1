#include "weft/nn/loss.h"

#include <numbers>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"

namespace weft::nn {
namespace {

using weft::detail::check_floating, weft::detail::check_same_dtype, weft::detail::unplaced,
    weft::detail::Value;

Tensor reduce(const char* op, const Tensor& losses, Reduction reduction) {
  WEFT_CHECK(reduction != Reduction::kBatchMean, op, ": only kl_div has the reduction kBatchMean");
  if (reduction == Reduction::kNone) return losses;
  if (reduction == Reduction::kSum) return losses.sum();
  check_floating(op, losses);
  return losses.mean();
}

void check_broadcast(const char* op, const Tensor& input, const Tensor& target) {
  WEFT_CHECK(weft::detail::broadcast(input.sym_sizes(), target.sym_sizes()), op,
             ": an input of shape ", input.sym_sizes(), " does not match a target of shape ",
             target.sym_sizes());
}

/// The reduced `formula(input, target)`, in which 16-bit floats round only once.
template <class Formula>
Tensor elementwise_loss(const char* op, const Tensor& input, const Tensor& target,
                        Reduction reduction, Formula formula) {
  check_broadcast(op, input, target);
  const DType dtype = weft::detail::promote(input.dtype(), target.dtype());
  WEFT_CHECK(is_floating(dtype), op, ": expected floating-point tensors, got ", input.dtype(), ' ',
             input.sym_sizes(), " and ", target.dtype(), ' ', target.sym_sizes());
  const DType wide = compute_dtype(dtype);
  return reduce(op, formula(input.to(wide), target.to(wide)), reduction).to(dtype);
}

/// Half the square up to `knee`, and its tangent beyond.
Tensor huber(const Tensor& error, double knee) {
  const Tensor is_far = abs(error) >= knee;
  // The inner `where` keeps an infinite error out of the square's gradient.
  return where(is_far, (abs(error) - knee / 2) * knee,
               square(where(is_far, literal(0), error)) * literal(0.5));
}

/// `losses` times `weight`, if there is one. It may not change their shape.
Tensor weighted(const char* op, const Tensor& losses, const Tensor& weight) {
  if (!weight.defined()) return losses;
  WEFT_CHECK(weft::detail::broadcast(losses.sym_sizes(), weight.sym_sizes()) == losses.sym_sizes(),
             op, ": a weight of shape ", weight.sym_sizes(), " does not broadcast to ",
             losses.sym_sizes());
  return losses * weight.to(losses.dtype());
}

/// A dimension of classes, with a weight for each or for none.
class Classes {
 public:
  Classes(const char* op, const Tensor& input, const Tensor& weight) : op_(op), weight_(weight) {
    check_floating(op, input);
    WEFT_CHECK(input.dim() >= 1, op, ": the input needs a dimension of classes, but is 0-d");
    axis = input.dim() == 1 ? 0 : 1;
    count = input.sym_size(axis);
    along_ = Shape::filled(input.dim() - axis, 1);
    along_[0] = count;
    if (!weight.defined()) return;
    check_same_dtype(op, input, weight);
    WEFT_CHECK(weight.sym_sizes() == Shape{count}, op, ": expected a weight for each of ", count,
               " classes, got shape ", weight.sym_sizes());
  }

  Tensor weighted_sum(const Tensor& terms) const {
    return sum(weight_.defined() ? Tensor(terms * weight_.reshape(along_)) : terms, axis);
  }

  /// `terms`, moved by `smoothing` of the way towards `all` shared evenly among the classes.
  Tensor smoothed(const Tensor& terms, const Tensor& all, double smoothing) const {
    return terms * (1 - smoothing) +
           all * smoothing / Tensor(weft::detail::size_value(count)).to(terms.dtype());
  }

  Tensor label_loss(const Tensor& log_probabilities, const Tensor& target, int64_t ignore_index,
                    double smoothing, Reduction reduction) const {
    Shape label_shape = log_probabilities.sym_sizes();
    label_shape.erase(label_shape.begin() + axis);
    WEFT_CHECK(
        (target.dtype() == kInt64 || target.dtype() == kUInt8) && target.sym_sizes() == label_shape,
        op_, ": an input of shape ", log_probabilities.sym_sizes(), " needs int64 labels of shape ",
        label_shape, ", got ", target.dtype(), ' ', target.sym_sizes());
    WEFT_CHECK(count != 0 || element_count(label_shape) == 0, op_, ": an input of shape ",
               log_probabilities.sym_sizes(), " has no classes for its labels");
    const Tensor given = target.to(kInt64);
    const Tensor counts = given != ignore_index;
    const Tensor labels = where(counts, checked(given, counts), literal(-1));

    // A comparison rather than a gather: it fuses into a softmax's rows, and so does its gradient.
    const Tensor is_label =
        labels.to(kInt32).unsqueeze(axis) == arange(count, unplaced(kInt32)).view(along_);
    Tensor losses = weighted_sum(where(is_label, -log_probabilities, literal(0)));
    if (smoothing > 0) {
      losses =
          smoothed(losses, where(counts, weighted_sum(-log_probabilities), literal(0)), smoothing);
    }
    if (reduction != Reduction::kMean) return reduce(op_, losses, reduction);

    const DType wide = compute_dtype(losses.dtype());
    const Tensor shares = weight_.defined() ? weighted_sum(is_label) : counts;
    return (losses.to(wide).sum() / shares.to(wide).sum()).to(losses.dtype());
  }

  int64_t axis;
  SymInt count;

 private:
  Tensor checked(const Tensor& labels, const Tensor& counts) const {
    const Tensor ok =
        ((labels >= literal(0)) & (labels < Tensor(weft::detail::size_value(count)))) | ~counts;
    return Tensor(
        weft::detail::require(labels.value(), ok.value(),
                              concat(op_, ": label {} is out of range for ", count, " classes")));
  }

  const char* op_;
  Tensor weight_;
  Shape along_;
};

/// `p`, with an error at evaluation wherever it is no probability.
Tensor checked_probability(const char* op, const char* role, const Tensor& p) {
  const Tensor ok = (p >= literal(0)) & (p <= literal(1));
  const Tensor one(weft::detail::require(ok.to(kInt64).value(), ok.value(),
                                         concat(op, ": the ", role, " must lie between 0 and 1")));
  return p * one.to(p.dtype());
}

/// PyTorch keeps this finite at 0 and 1, and its gradient too, each with a bound of its own.
Tensor bounded_log_loss(const Tensor& p, const Tensor& target) {
  const auto bounded = [](const Tensor& logarithm) { return clamp_min(logarithm, literal(-100)); };
  const Tensor x = p.detach();
  const Tensor t = target.detach();
  Value loss = Tensor((t - literal(1)) * bounded(log1p(-x)) - t * bounded(log(x))).value();
  weft::detail::record(loss, p.value(), [p, target](const Tensor& grad) -> Tensor {
    return grad * (p - target) / clamp_min((literal(1) - p) * p, literal(1e-12F));
  });
  weft::detail::record(loss, target.value(),
                       [p](const Tensor& grad) -> Tensor { return -grad * logit(p); });
  return Tensor(std::move(loss));
}

void check_binary_target(const char* op, const Tensor& input, const Tensor& target) {
  check_floating(op, input);
  check_floating(op, target);
  WEFT_CHECK(input.is_same_size(target), op, ": the input has shape ", input.sym_sizes(),
             ", but the target has shape ", target.sym_sizes());
}

}  // namespace

Tensor mse_loss(const Tensor& input, const Tensor& target, LossOptions options) {
  check_broadcast("mse_loss", input, target);
  if (!target.is_floating_point()) check_floating("mse_loss", input);
  const DType dtype = result_type(input, target);
  return reduce("mse_loss", square(input.to(dtype) - target.to(dtype)), options.reduction);
}

Tensor l1_loss(const Tensor& input, const Tensor& target, LossOptions options) {
  check_broadcast("l1_loss", input, target);
  return reduce("l1_loss", abs(input - target), options.reduction);
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& target, SmoothL1Options options) {
  const double beta = options.beta;
  WEFT_CHECK(beta >= 0, "smooth_l1_loss: beta must not be negative, but is ", beta);
  if (beta == 0) return l1_loss(input, target, {options.reduction});
  return elementwise_loss(
      "smooth_l1_loss", input, target, options.reduction,
      [&](const Tensor& x, const Tensor& t) -> Tensor { return huber(x - t, beta) / beta; });
}

Tensor huber_loss(const Tensor& input, const Tensor& target, HuberOptions options) {
  WEFT_CHECK(options.delta > 0, "huber_loss: delta must be positive, but is ", options.delta);
  return elementwise_loss(
      "huber_loss", input, target, options.reduction,
      [&](const Tensor& x, const Tensor& t) { return huber(x - t, options.delta); });
}

Tensor poisson_nll_loss(const Tensor& input, const Tensor& target, PoissonNLLOptions options) {
  check_broadcast("poisson_nll_loss", input, target);
  Tensor losses = options.log_input ? Tensor(exp(input) - target * input)
                                    : Tensor(input - target * log(input + options.eps));
  if (options.full) {
    const Tensor stirling =
        target * log(target) - target + log(target * literal(2 * std::numbers::pi)) * literal(0.5);
    losses = losses + where(target <= literal(1), literal(0), stirling).to(losses.dtype());
  }
  return reduce("poisson_nll_loss", losses, options.reduction);
}

Tensor nll_loss(const Tensor& log_probabilities, const Tensor& target, const NLLOptions& options) {
  return Classes("nll_loss", log_probabilities, options.weight)
      .label_loss(log_probabilities, target, options.ignore_index, 0, options.reduction);
}

Tensor cross_entropy(const Tensor& logits, const Tensor& target,
                     const CrossEntropyOptions& options) {
  const Classes classes("cross_entropy", logits, options.weight);
  const double smoothing = options.label_smoothing;
  WEFT_CHECK(smoothing >= 0 && smoothing <= 1,
             "cross_entropy: label_smoothing must lie between 0 and 1, but is ", smoothing);
  if (!target.is_floating_point() || !target.is_same_size(logits)) {
    return classes.label_loss(log_softmax(logits, classes.axis), target, options.ignore_index,
                              smoothing, options.reduction);
  }

  WEFT_CHECK(options.ignore_index < 0, "cross_entropy: probabilities of shape ", target.sym_sizes(),
             " have no label ", options.ignore_index, " to ignore");
  if (classes.count == 0 && options.reduction == Reduction::kMean) return (logits * target).mean();
  // 16-bit floats round only once.
  const auto widened = [](const Tensor& x) { return x.to(compute_dtype(x.dtype())); };
  Tensor wanted = widened(target);
  if (smoothing > 0)
    wanted = classes.smoothed(wanted, ones({}, unplaced(wanted.dtype())), smoothing);
  const Tensor losses = -classes.weighted_sum(log_softmax(widened(logits), classes.axis) * wanted);
  DType dtype = weft::detail::promote(logits.dtype(), target.dtype());
  if (options.weight.defined()) dtype = weft::detail::promote(dtype, options.weight.dtype());
  return reduce("cross_entropy", losses, options.reduction).to(dtype);
}

Tensor binary_cross_entropy(const Tensor& input, const Tensor& target, const BCEOptions& options) {
  constexpr const char* kOp = "binary_cross_entropy";
  check_binary_target(kOp, input, target);
  check_same_dtype(kOp, input, target);
  return elementwise_loss(
      kOp, input, target, options.reduction, [&](const Tensor& p, const Tensor& t) {
        const Tensor losses = bounded_log_loss(checked_probability(kOp, "input", p),
                                               checked_probability(kOp, "target", t));
        return weighted(kOp, losses, options.weight);
      });
}

Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& target,
                                        const BCEWithLogitsOptions& options) {
  constexpr const char* kOp = "binary_cross_entropy_with_logits";
  check_binary_target(kOp, logits, target);
  return elementwise_loss(
      kOp, logits, target, options.reduction, [&](const Tensor& x, const Tensor& t) {
        // Both signs of softplus, from one exponential that cannot overflow.
        const Tensor is_positive = x >= literal(0);
        const Tensor tail = log1p(exp(where(is_positive, -x, x)));
        const Tensor if_false = where(is_positive, x, literal(0)) + tail;
        const Tensor if_true = where(is_positive, literal(0), -x) + tail;
        return weighted(
            kOp, (literal(1) - t) * if_false + weighted(kOp, t, options.pos_weight) * if_true,
            options.weight);
      });
}

Tensor kl_div(const Tensor& log_probabilities, const Tensor& target, KLDivOptions options) {
  check_floating("kl_div", log_probabilities);
  check_floating("kl_div", target);
  const bool by_batch = options.reduction == Reduction::kBatchMean;
  Tensor loss = elementwise_loss("kl_div", log_probabilities, target,
                                 by_batch ? Reduction::kSum : options.reduction,
                                 [&](const Tensor& x, const Tensor& t) -> Tensor {
                                   if (options.log_target) return exp(t) * (t - x);
                                   return xlogy(t, t) - t * x;
                                 });
  if (!by_batch || log_probabilities.dim() == 0) return loss;
  return loss / Tensor(weft::detail::size_value(log_probabilities.sym_size(0)));
}

Tensor cosine_embedding_loss(const Tensor& first, const Tensor& second, const Tensor& target,
                             CosineEmbeddingOptions options) {
  constexpr const char* kOp = "cosine_embedding_loss";
  WEFT_CHECK(target.dim() <= 1 && first.dim() == target.dim() + 1 && second.dim() == first.dim(),
             kOp, ": expected two [batch, features] and a target [batch], or each without its ",
             "batch, got ", first.sym_sizes(), ", ", second.sym_sizes(), " and ",
             target.sym_sizes());
  weft::detail::broadcast(kOp, first.sym_sizes(), second.sym_sizes());
  const auto squared_norm = [](const Tensor& x) -> Tensor {
    return sum(x * x, -1) + literal(1e-12F);
  };
  const Tensor cosine = sum(first * second, -1) / sqrt(squared_norm(first) * squared_norm(second));
  check_broadcast(kOp, cosine, target);
  const Tensor apart = clamp_min(cosine - options.margin, literal(0));
  return reduce(kOp,
                where(target == literal(1), literal(1) - cosine,
                      where(target == literal(-1), apart, literal(0))),
                options.reduction);
}

Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           TripletMarginOptions options) {
  constexpr const char* kOp = "triplet_margin_loss";
  WEFT_CHECK(options.margin > 0, kOp, ": the margin must be positive, but is ", options.margin);
  WEFT_CHECK(anchor.dim() == positive.dim() && anchor.dim() == negative.dim(), kOp,
             ": expected tensors of one rank, got ", anchor.sym_sizes(), ", ", positive.sym_sizes(),
             " and ", negative.sym_sizes());
  weft::detail::broadcast(kOp, negative.sym_sizes(),
                          weft::detail::broadcast(kOp, anchor.sym_sizes(), positive.sym_sizes()));
  const auto distance = [&](const Tensor& a, const Tensor& b) {
    return norm(a - b + options.eps, options.p, -1);
  };
  Tensor far = distance(anchor, negative);
  if (options.swap) far = minimum(far, distance(positive, negative));
  return reduce(kOp, clamp_min(options.margin + distance(anchor, positive) - far, literal(0)),
                options.reduction);
}

}  // namespace weft::nn
