#pragma once

#include <map>
#include <string>
#include <string_view>

#include "weft/runtime/loader/tensors.h"

namespace weft::runtime {

struct Options {
  /// The calling thread included.
  int threads = 1;
  /// By the name of a dimension. The context grows to fit those that are left out.
  std::map<std::string, int64_t> max_sizes{};
};

/// An artifact with one context, which serves one call at a time. A copy shares the weights, and
/// has a context of its own with the same state.
class Model {
 public:
  explicit Model(const std::string& path, Options options = {});
  Model(const Model& other);
  Model& operator=(const Model& other) { return *this = Model(other); }
  Model(Model&&) = default;
  Model& operator=(Model&&) = default;
  ~Model() = default;

  /// Calls the first entry point, or the one that is named.
  std::vector<Array> forward(const std::vector<View>& inputs) { return call(0, inputs); }
  std::vector<Array> call(std::string_view entry, const std::vector<View>& inputs);

  /// Of the first entry point.
  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const;

  void reset_state();

  /// For calls that must not allocate. The context holds until the next `forward` or `call`.
  const weft_model& abi() const { return *abi_; }
  weft_context* context() const { return context_.get(); }

 private:
  std::vector<Array> call(int32_t entry, const std::vector<View>& inputs);
  void grow_to_fit(const weft_entry& entry, const std::vector<View>& inputs);
  /// Moves to a new context, with the state of `source` if there is one.
  void prepare(std::vector<int64_t> max_sizes, const weft_context* source);
  void check(weft_status status) const;

  std::shared_ptr<void> library_;
  const weft_model* abi_ = nullptr;
  Options options_;
  std::vector<int64_t> max_sizes_;
  std::shared_ptr<weft_context> context_;
};

}  // namespace weft::runtime
