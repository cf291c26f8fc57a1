#pragma once

// The ops, under LibTorch's names and in its argument order. Operators and the simplest
// elementwise functions are in expression.h.

#include "weft/frontend/ops/aliases.h"
#include "weft/frontend/ops/arithmetic.h"
#include "weft/frontend/ops/control_flow.h"
#include "weft/frontend/ops/creation.h"
#include "weft/frontend/ops/indexing.h"
#include "weft/frontend/ops/linalg.h"
#include "weft/frontend/ops/linalg_names.h"
#include "weft/frontend/ops/pointwise.h"
#include "weft/frontend/ops/products.h"
#include "weft/frontend/ops/reductions.h"
#include "weft/frontend/ops/shapes.h"
#include "weft/frontend/ops/sorting.h"
