#include "weft/frontend/onnx/operators.h"

#include <unordered_map>

namespace weft::onnx {

const Operator* find_operator(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, Operator> all;
    for (const auto family :
         {activation_operators, arithmetic_operators, attention_operators, control_flow_operators,
          creation_operators, detection_operators, indexing_operators, loss_operators,
          normalization_operators, pooling_operators, product_operators, quantization_operators,
          recurrent_operators, reduction_operators, resampling_operators, sequence_operators,
          shape_operators, signal_operators, slicing_operators}) {
      for (const Operator& row : family()) all.emplace(row.name, row);
    }
    return all;
  }();
  const auto found = by_name.find(name);
  return found != by_name.end() ? &found->second : nullptr;
}

}  // namespace weft::onnx
