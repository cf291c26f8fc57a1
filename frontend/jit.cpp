// The first call of a shape runs the function as lazy code would, under a `Recording`. Whenever a
// replay could differ from another such call, the function simply runs again.

#include "weft/frontend/jit.h"

#include <deque>

#include "weft/frontend/evaluator.h"
#include "weft/frontend/replay.h"
#include "weft/frontend/sparse_gradient.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/tensor_state.h"
#include "weft/frontend/trace.h"
#include "weft/runtime/check.h"
#include "weft/runtime/process_mutex.h"

namespace weft::detail {
namespace {

using Source = Captures::Source;
using Target = Replay::Target;
using Tensors = std::vector<Tensor>;

constexpr size_t kMostReplays = 64;

/// One recorded call, from running the function to changing what it changed.
class FirstCall {
 public:
  explicit FirstCall(const Tensors& arguments) : arguments_(arguments) {}

  void record(const JitCache::Function& function) {
    try {
      trace(function);
    } catch (...) {
      recording_.restore_grads();
      throw;
    }
    for (Value& result : results_) {
      if (recording_.ran_backward) result.tape = nullptr;
      is_differentiable_ |= result.tape != nullptr;
      targets_.push_back({Target::Kind::kResult, {}, result.node});
    }
    for (TapeRef& tape : argument_tapes_) {
      if (recording_.ran_backward) tape = nullptr;
      is_differentiable_ |= tape != nullptr;
    }
    for (const Recording::Input& input : recording_.inputs) {
      if (input.written) targets_.push_back({Target::Kind::kSource, input.source, input.written});
    }
    // Any other tensor that was made in the call and is still alive is one that the function kept.
    const int64_t new_grads = add_grad_targets();
    recording_.is_repeatable &= recording_.birthmark().use_count() == 1 + new_grads;
    // One program runs on one device.
    const auto writes_to = [&](bool gpu) {
      return std::ranges::any_of(targets_, [&](const Target& target) {
        return target.node && (target.node->device == kCUDA) == gpu;
      });
    };
    recording_.is_repeatable &= !writes_to(true) || !writes_to(false);
  }

  /// Has the call's effects, and keeps a replay in `kept` if later calls can use one.
  Tensors complete(std::shared_ptr<const Replay>& kept, const Replay* earlier) && {
    auto replay = std::make_shared<Replay>(arguments_, recording_);
    if (earlier != nullptr) replay->confirm_by(*earlier);
    if (recording_.is_repeatable && !is_differentiable_) {
      recording_.restore_grads();
      results_.clear();
      replay->compile(std::exchange(recording_.inputs, {}), std::move(targets_));
      kept = replay;
      return replay->run(arguments_, recording_.numbers);
    }
    try {
      replay->check_unshared(arguments_);
      commit_lazily();
    } catch (...) {
      recording_.restore_grads();
      throw;
    }
    if (is_differentiable_) kept = replay;
    return {results_.begin(), results_.end()};
  }

 private:
  void trace(const JitCache::Function& function) {
    Tensors stand_ins;
    for (const Tensor& argument : arguments_)
      stand_ins.emplace_back(recording_.add_argument(argument));
    const Tensors given = stand_ins;
    for (const Tensor& result : function(stand_ins)) results_.push_back(result.value());
    for (size_t i = 0; i < given.size(); ++i) {
      Recording::Input& input = recording_.inputs[i];
      const Value now = given[i].value();
      WEFT_CHECK(now.shape() == input.placeholder->shape, "jit: the function changed argument ", i,
                 " from shape ", input.placeholder->shape, " to ", now.shape(), " in place");
      if (now.node != input.placeholder) input.written = now.node;
      argument_tapes_.push_back(input.written ? now.tape : nullptr);
    }
    recording_.finish();
  }

  int64_t add_grad_targets() {
    int64_t count = 0;
    for (size_t i = 0; i < recording_.old_grads.size(); ++i) {
      const TapeRef leaf = recording_.captures.leaves[i].tape.lock();
      const Tensor& old = recording_.old_grads[i];
      if (leaf == nullptr || !leaf->grad.defined()) {
        if (old.defined()) targets_.push_back({Target::Kind::kNoGrad, {Source::Kind::kGrad, i}});
      } else if (!old.defined() || &old.state() != &leaf->grad.state()) {
        const Source source{Source::Kind::kGrad, i};
        if (const GradientRows* rows = current_rows(*leaf)) {
          targets_.push_back({Target::Kind::kGradIndices, source, rows->indices});
          targets_.push_back(
              {Target::Kind::kGradRows, source, rows->values, leaf->grad.sym_size(0)});
        } else {
          targets_.push_back({Target::Kind::kNewGrad, source, leaf->grad.value().node});
        }
        ++count;
      }
    }
    return count;
  }

  void commit_lazily() {
    std::vector<graph::NodeRef> roots;
    for (const Target& target : targets_) {
      if (target.node) roots.push_back(target.node);
    }
    if (!is_differentiable_) evaluate(roots);
    for (const Recording::Input& input : recording_.inputs) {
      if (input.written && input.source.kind == Source::Kind::kArgument) {
        const size_t position = input.source.position;
        write_back(arguments_[position], {input.written, argument_tapes_[position]});
      } else if (input.written) {
        input.storage->set_node(input.written);
      }
    }
    for (const auto& effect : recording_.captures.effects) effect();
  }

  const Tensors& arguments_;
  Recording recording_;
  std::vector<Value> results_;
  /// Of what the function wrote to each argument.
  std::vector<TapeRef> argument_tapes_;
  std::vector<Target> targets_;
  bool is_differentiable_ = false;
};

}  // namespace

struct JitCache::Replays : std::deque<std::shared_ptr<const Replay>> {};

JitCache::JitCache() : replays_(std::make_shared<Replays>()) {}

Tensors JitCache::call(const Function& function, Tensors arguments) const {
  if (Recording::current() != nullptr || Trace::current() != nullptr ||
      (is_grad_enabled() && std::ranges::any_of(arguments, &Tensor::requires_grad)))
    return function(arguments);

  std::shared_ptr<const Replay> replay;
  {
    const std::scoped_lock lock(process_mutex<JitCache>());
    const auto found =
        std::ranges::find_if(*replays_, [&](const auto& each) { return each->matches(arguments); });
    if (found != replays_->end()) replay = *found;
  }
  if (replay && !replay->has_program()) return function(arguments);
  if (replay && !replay->is_tentative()) return replay->run(arguments);

  FirstCall call(arguments);
  call.record(function);
  std::shared_ptr<const Replay> recorded;
  Tensors results = std::move(call).complete(recorded, replay.get());
  if (recorded) {
    const std::scoped_lock lock(process_mutex<JitCache>());
    std::erase(*replays_, replay);
    replays_->push_front(std::move(recorded));
    if (replays_->size() > kMostReplays) {
      recorded = std::move(replays_->back());  // Freed after the lock: unloading takes another.
      replays_->pop_back();
    }
  }
  return results;
}

}  // namespace weft::detail
