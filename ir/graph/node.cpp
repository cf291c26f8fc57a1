#include "weft/ir/graph/node.h"

#include <algorithm>
#include <vector>

#include "weft/runtime/check.h"

namespace weft::graph {
namespace {

std::atomic<int64_t> created = 0;

void check_size(const Shape& shape) {
  WEFT_CHECK(shape.ssize() <= kMaxRank, "a tensor has at most ", kMaxRank, " dimensions, but ",
             shape, " has ", shape.size());
  constexpr double kMostElements = 0x1p59;
  double elements = 1;
  for (const SymInt& size : shape) elements *= std::max(static_cast<double>(size.constant()), 1.0);
  WEFT_CHECK(elements < kMostElements, "a tensor of shape ", shape, " has too many elements");
}

bool is_symbolic(const Shape& values) { return !std::ranges::all_of(values, &SymInt::is_constant); }

}  // namespace

// NOLINTBEGIN(modernize-pass-by-value): moving a short list costs as much as copying it.
[[gnu::flatten]] Node::Node(Op op, DType dtype, const Shape& shape, Inputs&& inputs,
                            const Shape& attributes)
    : op(op), dtype(dtype), shape(shape), attributes(attributes), inputs(std::move(inputs)) {
  // NOLINTEND(modernize-pass-by-value)
  check_size(shape);
  if (is_symbolic(shape) || is_symbolic(attributes)) scopes = 1;
  if (op == Op::kPlaceholder) scopes |= uint64_t{1} << attribute(0);

  // Lost updates between threads only blur an estimate, and cost less than an atomic addition.
  int64_t since = created.load(std::memory_order_relaxed);
  created.store(since + 1, std::memory_order_relaxed);
  int64_t inherited = 0;
  int64_t read = 0;
  for (const NodeRef& input : this->inputs) {
    scopes |= input->scopes;
    if (input->is_ready()) {
      read += input->buffer ? input->buffer->size() : 0;
    } else {
      since = std::min(since, input->pending_since.load(std::memory_order_relaxed));
      inherited = std::max(inherited, input->pending_bytes.load(std::memory_order_relaxed));
    }
  }
  pending_since.store(since, std::memory_order_relaxed);
  pending_bytes.store(inherited + read, std::memory_order_relaxed);
}

[[gnu::flatten]] Node::~Node() {
  for (NodeRef& input : inputs) {
    if (input.use_count() == 1 && !input->is_ready()) release_iteratively(std::move(input));
    input.reset();
  }
}

void Node::become_data(BufferRef result) {
  buffer = std::move(result);
  op.store(Op::kData, std::memory_order_release);
}

int64_t nodes_created() { return created.load(std::memory_order_relaxed); }

void release_iteratively(std::shared_ptr<const void> object) {
  // Shallow chains, the usual case, just recurse. Deeper links wait for the outermost call.
  constexpr int kDeepestRecursion = 64;
  static thread_local int depth = 0;
  static thread_local std::vector<std::shared_ptr<const void>>* deferred = nullptr;

  if (depth == kDeepestRecursion) {
    deferred->push_back(std::move(object));
    return;
  }
  if (depth++ > 0) {
    object.reset();
    --depth;
    return;
  }
  std::vector<std::shared_ptr<const void>> queue;
  deferred = &queue;
  object.reset();
  while (!queue.empty()) {
    object = std::move(queue.back());
    queue.pop_back();
    object.reset();
  }
  deferred = nullptr;
  --depth;
}

}  // namespace weft::graph
