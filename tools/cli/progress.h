#pragma once

#include <weft/frontend/onnx/onnx.h>

namespace weft::cli {

/// As `compile`, with reports on the standard error if it takes long.
CompiledModel compile_with_progress(const OnnxModel& model, const std::vector<InputSpec>& inputs,
                                    const CompileOptions& options = {});

}  // namespace weft::cli
