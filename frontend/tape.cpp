#include "weft/frontend/tape.h"

#include <experimental/scope>
#include <memory_resource>
#include <unordered_map>

#include "weft/frontend/expression.h"
#include "weft/runtime/check.h"

namespace weft::detail {
namespace {

std::atomic<uint64_t> tapes_created = 0;
thread_local bool is_pulling_back = false;

/// What a pass knows about one tape.
struct Progress {
  bool is_needed = false;  ///< It is wanted, or lies on the way to a tape that is.
  int pending_users = 0;
  /// One gradient, or one for each result of a joint tape.
  boost::container::small_vector<Tensor, 1> grads;
  /// Those of the parts that came from sparse lookups.
  std::vector<GradientRows> rows;
  size_t parts = 0;

  void add(size_t position, const Tensor& part) {
    if (!part.defined()) return;
    ++parts;
    if (grads.size() <= position) grads.resize(position + 1);
    grads[position] = grads[position].defined() ? Tensor(grads[position] + part) : part;
  }
};

class Survey {
 public:
  explicit Survey(const BackwardPass& pass) : pass_(pass) {}

  Progress& operator[](const TapeRef& tape) { return progress_[tape.get()]; }

  void add_root(const TapeRef& root) {
    enter(root);
    while (!stack_.empty()) {
      const TapeRef& tape = *stack_.back().tape;
      const size_t next = stack_.back().next_edge++;
      if (next < tape->edges.size() && !pass_.stops_at(*tape)) {
        enter(tape->edges[next].input);
      } else {
        stack_.pop_back();
        leave(tape);
      }
    }
  }

  std::vector<TapeRef> wanted;

 private:
  struct Frame {
    const TapeRef* tape;
    size_t next_edge;
  };

  void enter(const TapeRef& tape) {
    if (progress_.try_emplace(tape.get()).second) stack_.push_back({&tape, 0});
  }

  void leave(const TapeRef& tape) {
    Progress& own = (*this)[tape];
    own.is_needed = pass_.is_wanted(*tape);
    if (own.is_needed) wanted.push_back(tape);
    if (pass_.stops_at(*tape)) return;
    WEFT_CHECK(
        !tape->is_spent, pass_.op,
        ": this graph has been used for a backward pass already; pass retain_graph = true to "
        "the first");
    for (const Tape::Edge& edge : tape->edges) {
      Progress& input = (*this)[edge.input];
      input.pending_users += input.is_needed ? 1 : 0;
      own.is_needed |= input.is_needed;
    }
  }

  const BackwardPass& pass_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<const Tape*, Progress> progress_{64, &memory_};
  std::vector<Frame> stack_;
};

Tensor run_hooks(const Tape& tape, Tensor grad) {
  const auto hooks = tape.hooks;  // One of them may register another.
  for (const auto& hook : hooks) {
    const Tensor next = hook(grad);
    if (!next.defined()) continue;
    WEFT_CHECK(next.sym_sizes() == grad.sym_sizes() && next.dtype() == grad.dtype(),
               "register_hook: a hook turned a gradient of ", grad.dtype(), ' ', grad.sym_sizes(),
               " into ", next.dtype(), ' ', next.sym_sizes());
    grad = next;
  }
  return grad;
}

/// Sends the gradients of `tape` along its edges. Returns whether any of them was needed.
bool pull_back(const TapeRef& tape, std::span<const Tensor> grads, Survey& survey) {
  const auto is_needed = [&](const Tape::Edge& edge) { return survey[edge.input].is_needed; };
  if (grads.empty() || std::ranges::none_of(tape->edges, is_needed)) return false;
  const std::experimental::scope_exit restore(
      [before = std::exchange(is_pulling_back, true)] { is_pulling_back = before; });
  if (tape->position_in_joint >= 0) {
    survey[tape->edges[0].input].add(tape->position_in_joint, grads[0]);
  } else if (tape->joint) {
    const std::vector<Tensor> parts = tape->joint({grads.begin(), grads.end()}, tape);
    for (size_t i = 0; i < parts.size(); ++i) survey[tape->edges[i].input].add(0, parts[i]);
  } else {
    const Tensor result = tape->result ? Tensor(Value{tape->result, tape}) : Tensor();
    for (const Tape::Edge& edge : tape->edges) {
      if (is_needed(edge)) survey[edge.input].add(0, edge.pullback(grads[0], result));
    }
    if (tape->lookup.indices)
      survey[tape->edges[0].input].rows.emplace_back(tape->lookup).values = grads[0].value().node;
  }
  return true;
}

void release_values(Tape& tape) {
  if (std::ranges::none_of(tape.edges, &Tape::Edge::holds_values)) return;
  tape.is_spent = true;
  tape.joint = nullptr;
  tape.edges.clear();
  tape.result.reset();
  tape.lookup = {};
}

}  // namespace

bool is_being_trained(const Value& operand) { return is_pulling_back || wants_gradient(operand); }

Tape::Tape() : serial(tapes_created.fetch_add(1, std::memory_order_relaxed)) {}

Tape::~Tape() {
  // A pullback's values hold tapes too, but only ones that are also inputs, which outlive it here.
  joint = nullptr;
  for (Edge& edge : edges) edge.pullback = nullptr;
  for (Edge& edge : edges) graph::release_iteratively(std::move(edge.input));
}

TapeRef make_leaf() {
  auto leaf = std::make_shared<Tape>();
  leaf->is_leaf = leaf->retains_grad = true;
  return leaf;
}

TapeRef joint_result(const TapeRef& joint, int position) {
  auto tape = graph::make_recycled<Tape>();
  tape->edges.push_back({joint, nullptr, /*holds_values=*/false});
  tape->position_in_joint = position;
  tape->scopes = joint->scopes;
  return tape;
}

void record_joint(std::span<Value> results, std::span<const TapeRef> inputs,
                  JointPullback pullback) {
  auto joint = graph::make_recycled<Tape>();
  joint->joint = [count = results.size(), pullback = std::move(pullback)](std::vector<Tensor> grads,
                                                                          const TapeRef& self) {
    grads.resize(count);
    return pullback(std::move(grads), self);
  };
  for (const TapeRef& input : inputs) {
    joint->edges.push_back({input, nullptr});
    joint->scopes |= input->scopes;
  }
  for (const Value& result : results) joint->scopes |= result.node->scopes;
  for (int position = 0; Value& result : results) {
    result.tape = is_floating(result.dtype()) ? joint_result(joint, position) : nullptr;
    ++position;
  }
}

std::vector<TapeRef> BackwardPass::reach(std::span<const TapeRef> roots) const {
  Survey survey(*this);
  for (const TapeRef& root : roots) survey.add_root(root);
  return std::move(survey.wanted);
}

std::vector<Gradient> BackwardPass::run(std::span<const Gradient> seeds) const {
  Survey survey(*this);
  for (const Gradient& seed : seeds) survey.add_root(seed.tape);
  std::vector<TapeRef> ready;
  for (const Gradient& seed : seeds) {
    Progress& root = survey[seed.tape];
    if (root.pending_users == 0 && root.grads.empty()) ready.push_back(seed.tape);
    root.add(0, seed.grad);
  }

  std::vector<Gradient> found;
  while (!ready.empty()) {
    const TapeRef tape = std::move(ready.back());
    ready.pop_back();
    Progress& own = survey[tape];
    auto grads = std::move(own.grads);
    if (own.rows.size() != own.parts || !tape->hooks.empty()) own.rows.clear();
    if (!grads.empty() && !tape->hooks.empty() && !(is_partial && is_wanted(*tape)))
      grads[0] = run_hooks(*tape, std::move(grads[0]));
    if (!grads.empty() && is_wanted(*tape)) found.push_back({tape, grads[0], std::move(own.rows)});
    if (stops_at(*tape)) continue;

    const bool was_used = pull_back(tape, {grads.data(), grads.size()}, survey);
    for (const Tape::Edge& edge : tape->edges) {
      Progress& input = survey[edge.input];
      if (input.is_needed && --input.pending_users == 0) ready.push_back(edge.input);
    }
    if (was_used && !retains_graph) release_values(*tape);
  }
  return found;
}

}  // namespace weft::detail
