weft_layer(frontend
  SOURCES
    autograd.cpp custom_function.cpp jit.cpp loop_body.cpp recording.cpp replay.cpp tape.cpp compile.cpp convolve.cpp derivatives.cpp elementwise.cpp eval.cpp evaluator.cpp
    held_draws.cpp lone_node.cpp methods.cpp primitives.cpp print.cpp sparse_gradient.cpp tensor.cpp tensor_state.cpp trace.cpp
    ops/arithmetic.cpp ops/control_flow.cpp ops/creation.cpp ops/einsum.cpp ops/indexing.cpp
    ops/pointwise.cpp ops/products.cpp ops/random.cpp ops/rearrange.cpp ops/reductions.cpp
    ops/split.cpp ops/views.cpp
    ops/positions.cpp ops/sampling.cpp ops/scatter.cpp ops/sorting.cpp
    ops/subscript.cpp ops/unique.cpp
    device.cpp scalar.cpp ops/axes.cpp ops/cumulative.cpp ops/distributions.cpp ops/matrices.cpp
    ops/comparisons.cpp ops/special.cpp ops/strided.cpp
  USES weft_graph)
target_link_libraries(weft_frontend PRIVATE weft_codegen_interface)

weft_hot_sources(derivatives.cpp elementwise.cpp eval.cpp evaluator.cpp lone_node.cpp primitives.cpp
                 tensor.cpp tensor_state.cpp ops/subscript.cpp ops/views.cpp)

# Tensor files.
target_sources(weft_frontend PRIVATE
  files/disk.cpp files/dlpack.cpp files/elements.cpp files/files.cpp files/npy.cpp files/npz.cpp
  files/raw.cpp files/safetensors.cpp)
target_link_libraries(weft_frontend PRIVATE weft_file_libraries)

# Linear algebra.
target_sources(weft_frontend PRIVATE
  ops/linalg/cross.cpp ops/linalg/factorise.cpp ops/linalg/lapack_call.cpp ops/linalg/norms.cpp
  ops/linalg/rank.cpp ops/linalg/solve.cpp)

# What layers compute.
target_sources(weft_frontend PRIVATE
  ops/activations.cpp ops/convolution.cpp ops/grid_sample.cpp ops/interpolate.cpp
  ops/normalization.cpp ops/pixel_shuffle.cpp ops/pooling.cpp)

# ONNX.
target_sources(weft_frontend PRIVATE
  onnx/call.cpp onnx/fold.cpp onnx/known.cpp onnx/link.cpp onnx/number.cpp onnx/onnx.cpp
  onnx/operators.cpp onnx/parse.cpp onnx/scope.cpp onnx/sizes.cpp onnx/tensor_reader.cpp
  onnx/ops/activation.cpp onnx/ops/arithmetic.cpp onnx/ops/attention.cpp onnx/ops/control_flow.cpp
  onnx/ops/creation.cpp onnx/ops/detection.cpp onnx/ops/indexing.cpp onnx/ops/loss.cpp
  onnx/ops/normalization.cpp onnx/ops/pooling.cpp onnx/ops/product.cpp onnx/ops/quantization.cpp
  onnx/ops/recurrent.cpp onnx/ops/reduction.cpp onnx/ops/resampling.cpp onnx/ops/sequence.cpp
  onnx/ops/shape.cpp onnx/ops/signal.cpp onnx/ops/slicing.cpp onnx/ops/window.cpp)
