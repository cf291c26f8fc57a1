#pragma once

#include "weft/frontend/onnx/model.h"

namespace weft::onnx {

/// Finds what each node calls, and puts each node after those that it reads. Refuses cycles, names
/// that nothing defines, a model past the limits, and all that Weft lacks.
void link(Model& model);

}  // namespace weft::onnx
