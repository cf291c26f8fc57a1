#include "weft/frontend/trace.h"

#include <algorithm>
#include <atomic>

#include "weft/frontend/primitives.h"
#include "weft/frontend/tensor.h"
#include "weft/ir/graph/sym_algebra.h"
#include "weft/runtime/check.h"

namespace weft::detail {
namespace {

constexpr int64_t kDeepestLoop = 32;

thread_local Trace* current_trace = nullptr;
std::atomic<uint64_t> traces = 0;

}  // namespace

Trace::Trace(Kind kind)
    : outer_(current_trace), id_(++traces), scope_(outer_ != nullptr ? outer_->scope_ + 1 : 1) {
  if (kind == Kind::kModel) {
    WEFT_CHECK(
        outer_ == nullptr,
        "compile: cannot be called from a function that is being compiled, or from a loop's body");
    scope_ = 0;
  }
  WEFT_CHECK(scope_ <= kDeepestLoop, "loops and branches nest at most ", kDeepestLoop, " deep");
  current_trace = this;
}

Trace::~Trace() { current_trace = outer_; }

Trace* Trace::current() { return current_trace; }

void Trace::require(graph::SizeCondition condition) {
  WEFT_CHECK(!sym::provably_less(condition.slack, 0), condition.complaint);
  Trace* model = current_trace;
  if (model == nullptr || sym::provably_nonnegative(condition.slack)) return;
  while (model->outer_ != nullptr) model = model->outer_;
  if (!std::ranges::contains(model->conditions, condition.slack, &graph::SizeCondition::slack))
    model->conditions.push_back(std::move(condition));
}

Value Trace::add_placeholder(DType dtype, const Shape& shape) {
  Value value = make(graph::Op::kPlaceholder, dtype, shape, {}, {scope_, std::ssize(roots)});
  roots.push_back(value.node);
  return value;
}

SymInt read_size(const Value& count, const SymInt& bound) {
  if (count.node->scopes == 0) return Tensor(count).item<int64_t>();
  Trace* trace = Trace::current();
  WEFT_CHECK(trace != nullptr && trace->scope() == 0,
             "a size that depends on values cannot be computed in a loop's body or under jit");
  SymInt symbol = sym::symbol(concat("_count", trace->roots.size()));
  trace->roots.push_back(
      make(graph::Op::kReadSize, kInt64, {}, {count.node}, {symbol, bound}).node);
  return symbol;
}

}  // namespace weft::detail
