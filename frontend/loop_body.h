#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "weft/frontend/value.h"

namespace weft::detail {

using Values = std::vector<Value>;

/// One step of a loop, traced once over placeholders. It is a template: the forward loop and the
/// loop of its gradient each get a copy, with other values in the placeholders' stead.
class LoopBody : public std::enable_shared_from_this<LoopBody> {
 public:
  struct Step {
    Values carried;
    Values outputs{};
    /// A 0-d bool: whether another step follows. Null in a loop whose steps are counted.
    Value proceeds{};
  };
  using Function = std::function<Step(const Values& carried, const Values& rows)>;

  /// Step `i` reads row `i` of each sequence.
  LoopBody(const char* op, Values initial, Values sequences, const Function& function);

  /// The last carried values, then the outputs in stacks of `rows`. It takes that many steps, or
  /// `fewer`, a 0-d int64; the rows beyond are then zeros.
  Values repeat(const SymInt& rows, const Value& fewer = {});
  /// The last carried values, if `starts` and then each step says to go on.
  Values repeat_while(const Value& starts);

 private:
  using Nodes = std::vector<graph::NodeRef>;
  class Copier;
  /// What the gradient needs of a forward run: the steps taken, and the residuals in stacks of
  /// `rows`.
  struct Saved {
    Value steps;
    SymInt rows;
    Values residual_stacks;
    /// The steps as a size, if they are one.
    Shape trips{};
  };

  void differentiate(const std::vector<TapeRef>& input_tapes, const Values& results);
  void find_residuals();
  Copier copier_at(const Value& position) const;

  /// The number of steps taken, the last carried values, and a stack for each of `stacked`.
  Values run_forward(const Value& starts, const Value& steps, const SymInt& rows,
                     const Nodes& stacked, const Shape& trips = {}) const;
  /// The gradients of the initial values, of the sequences and of what the body captures.
  Values run_backward(const Saved& saved, const Values& result_grads) const;
  Values with_gradient(Values results, std::function<Saved()> saved);

  const char* op_;
  int64_t scope_ = 0;
  Values initial_, sequences_;
  /// The placeholders: what is carried, then the rows.
  Nodes inputs_;
  /// What is carried next, then the outputs.
  Nodes results_;
  graph::NodeRef proceeds_;

  // The gradient of one step. All are empty if nothing requires one.
  std::vector<TapeRef> captured_;
  Nodes result_grads_;  ///< Placeholders.
  Nodes input_grads_;   ///< Of the inputs, then of `captured_`. Null where there is none.
  /// What the gradient reads of the forward step, and is not cheap to compute again.
  Nodes residuals_;
  /// Why the step has no gradient. Only a backward pass is told.
  std::exception_ptr refusal_;
};

}  // namespace weft::detail
