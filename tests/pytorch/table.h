#pragma once

// The rows of ops/FAMILY.cpp give each op as Weft computes it. cases/FAMILY.py has a row of the
// same name, with the op as PyTorch computes it and the calls to compare.

#include <catch2/catch.hpp>

#include "pytorch/compare.h"

namespace weft::test {

using In = const Tensor&;
using Ints = const IntList&;

}  // namespace weft::test

#define OP(name, ...)                                                            \
  [[maybe_unused]] const auto& listed_##name = tested_ops().emplace_back(#name); \
  TEST_CASE(#name) { compare(#name, __VA_ARGS__); }
#define FUNCTION(name) OP(name, &weft::name)
#define METHOD(name) OP(name, &Tensor::name)
#define NAMED(name) OP(name##_method, &Tensor::name)
