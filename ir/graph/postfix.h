#pragma once

#include <vector>

#include "weft/ir/graph/scalar_op.h"
#include "weft/ir/graph/shape.h"

namespace weft::graph {

/// The attributes of a `kExpression`: its steps in postfix order, a byte each, so that they seldom
/// leave the node and make a short key. A step is an op, or the node's next input.
class Postfix {
 public:
  void add_input() { add(kInput); }
  void add_op(ScalarOp op) { add(kFirstOp + static_cast<int64_t>(op)); }

  const Shape& attributes() const { return words_; }

  /// Each op as its number, and input `i` as `~i`.
  static std::vector<int64_t> unpack(const Shape& attributes) {
    std::vector<int64_t> steps;
    for (int64_t inputs = 0; const SymInt& word : attributes) {
      for (int64_t rest = word.constant(); rest != 0; rest >>= 8) {
        const int64_t step = rest & 0xff;
        steps.push_back(step == kInput ? ~inputs++ : step - kFirstOp);
      }
    }
    return steps;
  }

 private:
  static constexpr int64_t kInput = 1;
  static constexpr int64_t kFirstOp = 2;
  static_assert(kFirstOp + kScalarOps.size() <= 0x80, "a word must stay positive");

  void add(int64_t step) {
    if (shift_ == 0) words_.emplace_back();
    words_.back() = words_.back().constant() | step << shift_;
    shift_ = (shift_ + 8) % 64;
  }

  Shape words_;
  int shift_ = 0;
};

}  // namespace weft::graph
