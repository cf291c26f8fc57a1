#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "weft/frontend/onnx/call.h"

namespace weft::onnx {

/// What a builder returns. Results beyond the node's outputs are dropped, and so never computed.
struct Results {
  // NOLINTBEGIN(google-explicit-constructor)
  Results(const Tensor& tensor) : values{tensor} {}
  Results(const Sequence& sequence) : values{sequence} {}
  Results(const Tensors& tensors) : values(as_values(tensors)) {}
  Results(Values all) : values(std::move(all)) {}
  // NOLINTEND(google-explicit-constructor)

  Values values;
};

struct Operator {
  std::string_view name;
  std::function<Results(const Call&)> build;
};
using Operators = std::vector<Operator>;

/// Null if Weft lacks it.
const Operator* find_operator(std::string_view name);

// One table for each file in ops/.
Operators activation_operators();
Operators arithmetic_operators();
Operators attention_operators();
Operators control_flow_operators();
Operators creation_operators();
Operators detection_operators();
Operators indexing_operators();
Operators loss_operators();
Operators normalization_operators();
Operators pooling_operators();
Operators product_operators();
Operators quantization_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resampling_operators();
Operators sequence_operators();
Operators shape_operators();
Operators signal_operators();
Operators slicing_operators();

}  // namespace weft::onnx
