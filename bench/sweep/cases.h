#pragma once

#include <string_view>
#include <vector>

#include "inputs.h"

namespace sweep {

/// What the two libraries' results have in common.
enum class Check : uint8_t {
  kValues,
  kFirstResult,    ///< Not the indices, whose order among equal values LibTorch leaves open.
  kHalfPrecision,  ///< The values, to a few roundings of bfloat16.
  kMagnitudes,     ///< The values, up to the signs that a factorisation may choose.
  kMoments,        ///< Random numbers: their mean and their mean square.
};

struct Case {
  std::string_view name;
  Result (*compute)(const Inputs&);
  Check check = Check::kValues;
};

struct Family {
  std::string_view name;
  std::vector<Case> cases;
  bool differentiates = false;
};

const std::vector<Family>& families();

}  // namespace sweep
