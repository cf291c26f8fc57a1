// Operators that rearrange or repeat all the elements.

#include <algorithm>

#include "weft/frontend/onnx/ops/common.h"
#include "weft/frontend/ops/spatial.h"

namespace weft::onnx {
namespace {

Tensor reshape_to(const Call& call) {
  const Tensor& x = call[0];
  Shape shape = known_sizes(call[1]);
  for (int64_t axis = 0; axis < shape.ssize() && !call.flag("allowzero"); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.sym_size(axis_of(x, axis));
  }
  return reshaped(x, shape);
}

Tensor as_matrix(const Call& call) {
  const Shape& shape = call[0].sym_sizes();
  const int64_t axis = call.integer("axis", 1) == shape.ssize() ? shape.ssize() : call.axis(1);
  return call[0].reshape({element_count(shape.first(axis)), element_count(shape.slice(axis))});
}

Tensor drop_axes(const Call& call) {
  Tensor x = call[0];
  const IntList axes = axes_of(x, call.integers("axes", 1));
  if (axes.empty()) return x.squeeze();
  for (const int64_t axis : axes) x = with_equal_size(x, axis, 1);
  return x.squeeze(axes);
}

Tensor add_axes(const Call& call) {
  const IntList given = call.integers("axes", 1);
  WEFT_CHECK(given.ssize() <= kMaxRank, "a tensor has at most ", kMaxRank, " dimensions");
  IntList axes = axes_of(call[0], given, given.ssize());
  std::ranges::sort(axes);
  Shape shape = call[0].sym_sizes();
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return call[0].reshape(shape);
}

Tensor reorder_axes(const Call& call) {
  return call.has("perm") ? call[0].permute(call.integers("perm")) : call[0].numpy_T();
}

Tensor expand_to(const Call& call) {
  const Shape shape = known_sizes(call[1]);
  detail::check_sizes("expand", shape);
  const Tensors both = broadcastable({call[0], constant(0, kBool).expand(shape)});
  return both[0].expand(detail::broadcast("expand", both[0].sym_sizes(), both[1].sym_sizes()));
}

Tensor tiled(const Call& call) {
  Tensor x = call[0];
  const Shape repeats = known_sizes(call[1]);
  WEFT_CHECK(repeats.ssize() == x.dim(), "cannot repeat shape ", x.sym_sizes(), " by ", repeats);
  detail::check_sizes("tile", repeats);
  for (int64_t axis = 0; axis < x.dim(); ++axis) {
    const Tensor once = x.unsqueeze(axis);
    x = once.expand(with_size(once.sym_sizes(), axis, repeats[axis])).flatten(axis, axis + 1);
  }
  return x;
}

/// Whether the channel varies faster than the position within a block.
bool is_channel_last(const Call& call) { return call.choice("mode", {"DCR", "CRD"}) == "DCR"; }

Tensor depth_to_space(const Call& call) {
  Tensor x = call.of_rank(0, 4);
  const int64_t block = call.count("blocksize");
  if (is_channel_last(call)) x = x.unflatten(1, {block * block, -1}).transpose(1, 2).flatten(1, 2);
  return pixel_shuffle(x, block);
}

Tensor space_to_depth(const Call& call) {
  const int64_t block = call.count("blocksize");
  Tensor x = call.of_rank(0, 4);
  for (const int64_t axis : {2, 3}) x = with_equal_size(x, axis, x.sym_size(axis) / block * block);
  x = pixel_unshuffle(x, block);
  return is_channel_last(call) ? x.unflatten(1, {-1, block * block}).transpose(1, 2).flatten(1, 2)
                               : x;
}

}  // namespace

Operators shape_operators() {
  return {
      {"Concat",
       [](const Call& call) { return joined(as_tensors(call.inputs), call.integer("axis")); }},
      {"DepthToSpace", depth_to_space},
      {"Expand", expand_to},
      {"Flatten", as_matrix},
      {"Identity", [](const Call& call) { return call.inputs; }},
      {"Reshape", reshape_to},
      {"SpaceToDepth", space_to_depth},
      {"Squeeze", drop_axes},
      {"Tile", tiled},
      {"Transpose", reorder_axes},
      {"Unsqueeze", add_axes},
  };
}

}  // namespace weft::onnx
