#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "weft/frontend/tensor.h"

namespace weft::detail {

class Storage;

/// What a recorded function takes from outside and does to it, beside its arguments and results.
struct Captures {
  /// A tensor that it captured, as it was then.
  struct Handle {
    std::weak_ptr<TensorState> state;
    bool requires_grad;
    uint32_t rebindings;
  };
  struct Leaf {
    std::weak_ptr<Tape> tape;
    bool had_grad;
  };
  /// Where an input of the program comes from. A leaf's gradient is a new tensor after each step,
  /// so it is found through the leaf.
  struct Source {
    enum class Kind : uint8_t { kArgument, kStorage, kGrad, kNumber };
    Kind kind;
    size_t position;
  };

  std::vector<Handle> handles;
  std::vector<std::weak_ptr<Storage>> storages;
  std::vector<Leaf> leaves;
  std::vector<std::function<Scalar()>> numbers;
  std::vector<std::function<bool()>> assumptions;
  std::vector<std::function<void()>> effects;
};

/// For as long as it lives, this thread runs a function for `jit`, or for `compile`. Each tensor
/// from outside reads as a placeholder, and writes to it are held back.
class Recording {
 public:
  /// The bit of `graph::Node::scopes` that the placeholders set.
  static constexpr uint64_t kScope = uint64_t{1} << 62;

  struct Input {
    Captures::Source source;
    graph::NodeRef placeholder;
    /// What it stands for in this call.
    graph::NodeRef value;
    /// Unless it is a number: where it lies, and what has been written to it, if anything.
    std::shared_ptr<Storage> storage{};
    graph::NodeRef written{};
  };

  Recording();
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  /// Null unless this thread is recording.
  static Recording* current() {
    return active_count.load(std::memory_order_relaxed) > 0 ? of_this_thread() : nullptr;
  }

  // What tensors report.
  void touch(const std::shared_ptr<TensorState>& state);
  /// Null for a storage that was created here.
  Input* input_for(const Storage& storage);
  /// Each storage that is created here holds a copy.
  const std::shared_ptr<char>& birthmark() const { return birthmark_; }
  static void adopt(const graph::NodeRef& node);
  static Value read(Scalar live_number, DType dtype);

  Value add_argument(const Tensor& argument);
  Scalar add_number(std::function<Scalar()> source);
  /// A number that the program computes as `value`.
  Scalar add_number(const Value& value);

  /// Ends the recording, and gives the placeholders their values: all that was built is now an
  /// ordinary pending graph.
  void finish();
  void restore_grads() const;

  Captures captures;
  std::vector<Input> inputs;
  /// What `captures.numbers` gave in this call.
  std::vector<Scalar> numbers;
  /// The gradient of each of `captures.leaves` before the call.
  std::vector<Tensor> old_grads;
  /// False once the function has done something that a replay would not do.
  bool is_repeatable = true;
  bool ran_backward = false;
  /// Only for `compile`, whose programs have no host to count their random draws.
  Tensor draw_count;

 private:
  static Recording* of_this_thread();
  void add_leaf(const TapeRef& leaf);
  Input& add_input(Captures::Source source, graph::NodeRef value);

  static std::atomic<int> active_count;

  std::shared_ptr<char> birthmark_ = std::make_shared<char>();
  /// With whether each required a gradient.
  std::unordered_map<std::shared_ptr<TensorState>, bool> touched_;
  std::unordered_map<const Storage*, size_t> positions_;
  std::unordered_map<const Storage*, size_t> grad_owners_;
  std::vector<std::weak_ptr<graph::Node>> nodes_;
  std::unordered_map<size_t, graph::NodeRef> computed_numbers_;
};

}  // namespace weft::detail
