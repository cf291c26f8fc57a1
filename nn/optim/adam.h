#pragma once

#include <utility>

#include "weft/nn/optim/optimizer.h"

namespace weft::optim {

struct AdamOptions {
  double lr = 1e-3;
  std::pair<double, double> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool amsgrad = false;
  bool maximize = false;

  bool operator==(const AdamOptions&) const = default;
};

struct AdamWOptions {
  double lr = 1e-3;
  std::pair<double, double> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 1e-2;
  bool amsgrad = false;
  bool maximize = false;

  bool operator==(const AdamWOptions&) const = default;
};

struct SparseAdamOptions {
  double lr = 1e-3;
  std::pair<double, double> betas{0.9, 0.999};
  double eps = 1e-8;
  bool maximize = false;

  bool operator==(const SparseAdamOptions&) const = default;
};

/// The three differ in how they decay weights, and in the rows that they update.
template <class Kind>
struct AdamRule {
  using Options = Kind;
  static constexpr bool kIsDecoupled = std::is_same_v<Kind, AdamWOptions>;
  static constexpr bool kIsSparse = std::is_same_v<Kind, SparseAdamOptions>;
  static constexpr const char* kName = kIsSparse ? "SparseAdam" : kIsDecoupled ? "AdamW" : "Adam";
  static StateNames state_names() { return {{"exp_avg", "exp_avg_sq"}, {"max_exp_avg_sq"}}; }
  static Settings settings(Options& options);
  static void check(const Options& options);
  static void update(const Options& options, ParameterStep& step);
};

class Adam : public OptimizerFor<AdamRule<AdamOptions>> {
 public:
  using OptimizerFor::OptimizerFor;
};

/// Shrinks the weights themselves, where `Adam` adds the decay to their gradients.
class AdamW : public OptimizerFor<AdamRule<AdamWOptions>> {
 public:
  using OptimizerFor::OptimizerFor;
};

/// For sparse gradients alone. Only the rows that one touches change, in the moments too.
class SparseAdam : public OptimizerFor<AdamRule<SparseAdamOptions>> {
 public:
  using OptimizerFor::OptimizerFor;
};

}  // namespace weft::optim
