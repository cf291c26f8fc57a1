// Whole graphs, lazily and as one artifact for all sizes.

#include "artifact/loaded_model.h"
#include "writer.h"

namespace weft::test::onnx {
namespace {

using Catch::Contains;

/// The model's one output must be `expected(x)` for an input of each shape.
void check_all_sizes(const Bytes& bytes, const std::vector<IntList>& shapes,
                     const std::function<Tensor(const Tensor&)>& expected) {
  const OnnxModel net = loaded(bytes);
  const LoadedModel artifact(compile(net), {32, 32, 32});
  Dice dice(1);
  for (const IntList& shape : shapes) {
    CAPTURE(shape);
    const Tensor x = dice.tensor(shape);
    check_close(net(x)[0], expected(x));
    check_close(artifact.run({x})[0], expected(x));
  }
}

/// Why the artifact of a model from one vector to another fails.
std::string refusal_to_run(const Bytes& bytes, int64_t input_size, int64_t output_size) {
  const LoadedModel artifact(compile(loaded(bytes)), {32});
  const Tensor x = ones({input_size});
  const Tensor y = empty({output_size});
  const weft_tensor in = as_argument(x);
  weft_tensor out = as_argument(y);
  CHECK(artifact.abi->run(artifact.context, &in, &out) == WEFT_BAD_ARGUMENT);
  return artifact.error();
}

/// Defines `name` as a vector with the size of x along `axis`.
Bytes size_along(int64_t axis, const std::string& name) {
  return node("Shape", {"x"}, {name}, integer("start", axis) + integer("end", axis + 1));
}

TEST_CASE("an exporter's shape arithmetic folds to named dimensions") {
  const Bytes split_heads =
      node("Shape", {"x"}, {"shape"}) + number("one", 1) + list("front", {0}) +
      node("Gather", {"shape", "one"}, {"length"}) +
      node("Unsqueeze", {"length", "front"}, {"lengths"}) + list("rest", {-1, 2}) +
      node("Concat", {"front", "lengths", "rest"}, {"heads"}, integer("axis", 0)) +
      node("Reshape", {"x", "heads"}, {"split"});
  // PyTorch writes `expand(3, -1, ...)` so.
  const Bytes expand = list("three", {3}) +
                       node("Concat", {"three", "shape"}, {"wanted"}, integer("axis", 0)) +
                       number("open", -1) + node("Equal", {"wanted", "open"}, {"is_open"}) +
                       node("Where", {"is_open", "one", "wanted"}, {"sizes"}) +
                       node("Expand", {"x", "sizes"}, {"y"});
  const Bytes x = input("x", {"batch", "length", 6});
  check_all_sizes(model(x + split_heads + output("split")), {{1, 1, 6}, {3, 5, 6}},
                  [](const Tensor& v) { return v.unflatten(2, {3, 2}); });
  check_all_sizes(model(x + split_heads + expand + output("y")), {{1, 1, 6}, {3, 5, 6}},
                  [](const Tensor& v) { return v.expand({3, -1, -1, -1}); });
}

TEST_CASE("a table that is cut to the input's length is checked when the model runs") {
  const Tensor table = Dice(2).tensor({8});
  const Bytes bytes =
      model(input("x", {"length"}) + weight("table", table) + list("zero", {0}) +
            size_along(0, "length") + node("Slice", {"table", "zero", "length"}, {"part"}) +
            node("Add", {"x", "part"}, {"y"}) + output("y"));
  check_all_sizes(bytes, {{1}, {5}, {8}},
                  [&](const Tensor& x) { return x.add(table.narrow(0, 0, x.size(0))); });

  CHECK_THAT(refusal_to_run(bytes, 9, 9),
             Contains("the model needs the sizes min(length, 8) and length to be equal"));
}

TEST_CASE("parts that turn out not to fit are an error") {
  const Bytes graph = input("x", {"n"}) + size_along(0, "n") + list("five", {5}) +
                      node("Sub", {"n", "five"}, {"rest"}) +
                      node("Concat", {"rest", "five"}, {"lengths"}, integer("axis", 0)) +
                      node("Split", {"x", "lengths"}, {"front", "y"}) + output("y");
  check_all_sizes(model(graph), {{5}, {8}}, [](const Tensor& x) { return x.slice(0, -5); });
  CHECK_THAT(refusal_to_run(model(graph), 2, 5), Contains("has a negative size, where n = 2"));
}

TEST_CASE("a reshape that does not divide is an error even if its result would be empty") {
  const Bytes graph = input("x", {"n"}) + list("rows", {-1, 4}) + list("flat", {-1}) +
                      node("Reshape", {"x", "rows"}, {"table"}) +
                      node("Reshape", {"table", "flat"}, {"y"}) + output("y");
  CHECK_THAT(refusal_to_run(model(graph), 3, 0), Contains("to be equal"));
}

TEST_CASE("padding to a multiple folds") {
  const Bytes graph = input("x", {"n"}) + size_along(0, "n") + list("k", {7}) + list("zero", {0}) +
                      node("Mod", {"n", "k"}, {"over"}) + node("Sub", {"k", "over"}, {"gap"}) +
                      node("Mod", {"gap", "k"}, {"added"}) +
                      node("Concat", {"zero", "added"}, {"pads"}, integer("axis", 0)) +
                      node("Pad", {"x", "pads"}, {"y"}) + output("y");
  check_all_sizes(model(graph), {{1}, {7}, {20}},
                  [](const Tensor& x) { return pad(x, {0, (7 - (x.size(0) % 7)) % 7}); });
}

TEST_CASE("Einsum takes one size under two names") {
  const Bytes graph = input("x", {"a", "b"}) + output("y") +
                      node("Einsum", {"x", "x"}, {"y"}, text("equation", "ij, jk -> ik"));
  check_all_sizes(model(graph), {{1, 1}, {5, 5}}, [](const Tensor& x) { return x.matmul(x); });
}

TEST_CASE("Resize lands on whole pixels exactly") {
  const Bytes floored =
      text("coordinate_transformation_mode", "asymmetric") + text("nearest_mode", "floor");
  const Bytes graph = input("x", {21}) + list("size", {27}) + output("y") +
                      node("Resize", {"x", "", "", "size"}, {"y"}, floored);
  const Tensor expected = (arange(27) * 21).div(27, "floor").to(kFloat32);
  check_close(loaded(model(graph))(arange(21).to(kFloat32))[0], expected);
}

TEST_CASE("Resize aligns corners as the file's writer meant") {
  const Bytes aligned =
      text("coordinate_transformation_mode", "align_corners") + text("mode", "linear");
  const Bytes graph = input("x", {5}) + weight("scale", tensor({0.5F})) + output("y") +
                      node("Resize", {"x", "", "scale"}, {"y"}, aligned);
  const auto resized = [](const Bytes& bytes) { return loaded(bytes)(arange(5).to(kFloat32))[0]; };
  check_close(resized(model(graph, 18)), tensor({0.F, 4.F}));
  check_close(resized(model(graph, 20) + field(2, "pytorch")), tensor({0.F, 4.F}));
  check_close(resized(model(graph, 20)), tensor({0.F, 4 / 1.5F}));
}

TEST_CASE("slices clamp to a named dimension") {
  const auto slice_by = [](int64_t start, int64_t end, int64_t step) {
    return model(input("x", {"n"}) + list("start", {start}) + list("end", {end}) +
                 list("step", {step}) + node("Slice", {"x", "start", "end", "", "step"}, {"y"}) +
                 output("y"));
  };
  const std::vector<IntList> shapes{{0}, {1}, {3}, {10}};
  check_all_sizes(slice_by(-4, INT64_MAX, 1), shapes,
                  [](const Tensor& x) { return x.slice(0, -4); });
  check_all_sizes(slice_by(2, -1, 3), shapes, [](const Tensor& x) { return x.slice(0, 2, -1, 3); });
  check_all_sizes(slice_by(-1, INT64_MIN, -2), shapes,
                  [](const Tensor& x) { return x.flip(0).slice(0, 0, {}, 2); });
}

TEST_CASE("images of any size are convolved, pooled and resized") {
  const Tensor filter = Dice(3).tensor({2, 1, 3, 3});
  const Bytes graph = input("x", {1, 1, "height", "width"}) + weight("filter", filter) +
                      weight("scales", tensor({1.0, 1.0, 2.0, 1.5})) +
                      node("Conv", {"x", "filter"}, {"features"}, text("auto_pad", "SAME_UPPER")) +
                      node("MaxPool", {"features"}, {"pooled"},
                           integers("kernel_shape", {2, 2}) + integers("strides", {2, 2}) +
                               integer("ceil_mode", 1)) +
                      node("Resize", {"pooled", "", "scales"}, {"y"}, text("mode", "linear")) +
                      output("y");
  check_all_sizes(model(graph), {{1, 1, 4, 4}, {1, 1, 7, 9}}, [&](const Tensor& x) {
    const Tensor pooled = max_pool2d(conv2d(x, filter, {}, 1, 1), 2, 2, 0, 1, /*ceil_mode=*/true);
    return interpolate(pooled, {.scale_factor = {2.0, 1.5}, .mode = "bilinear"});
  });
}

TEST_CASE("a shape that depends on values works lazily, and is refused by compile") {
  const OnnxModel net = loaded(model(input("x", {6}) + input("shape", {2}, kLong) +
                                     node("Reshape", {"x", "shape"}, {"y"}) + output("y")));
  CHECK(net(ones({6}), tensor({3, 2}))[0].sizes() == IntList{3, 2});
  CHECK_THROWS_WITH(compile(net),
                    Contains("Reshape 'y'") && Contains("not known until the model runs"));
}

TEST_CASE("If chooses as the model runs") {
  const Bytes branches = subgraph("then_branch", node("Exp", {"x"}, {"a"}) + output("a")) +
                         subgraph("else_branch", node("Neg", {"x"}, {"b"}) + output("b"));
  const OnnxModel net = loaded(model(input("x", {"n"}) + input("flag", {}, kFlag) +
                                     node("If", {"flag"}, {"y"}, branches) + output("y")));
  const LoadedModel artifact(compile(net), {8});
  const Tensor x = Dice(4).tensor({5});
  for (const bool flag : {true, false}) {
    const Tensor expected = flag ? x.exp() : x.neg();
    check_close(net(x, tensor(flag))[0], expected);
    check_close(artifact.run({x, tensor(flag)})[0], expected);
  }
}

/// `body` turns "carried" into "next", and may read "i".
Bytes loop(const Names& inputs, const Names& outputs, const Bytes& body) {
  return node("Loop", inputs, outputs,
              subgraph("body", input("i") + input("going") + input("carried") + body));
}

TEST_CASE("Loop stacks a named number of steps") {
  const Bytes body = node("Gather", {"x", "i"}, {"row"}) +
                     node("Add", {"carried", "row"}, {"next"}) + output("going") + output("next") +
                     output("next");
  const Bytes graph = input("x", {"n", 2}) + size_along(0, "n") + weight("zeros", zeros({2})) +
                      loop({"n", "", "zeros"}, {"last", "y"}, body) + output("y");
  check_all_sizes(model(graph), {{1, 2}, {7, 2}}, [](const Tensor& x) { return x.cumsum(0); });
}

TEST_CASE("Loop runs until its condition fails") {
  const Bytes body = node("Add", {"carried", "carried"}, {"next"}) +
                     node("Less", {"next", "limit"}, {"goes_on"}) + output("goes_on") +
                     output("next");
  const Bytes start =
      input("x") + weight("limit", tensor(100.0)) + node("Less", {"x", "limit"}, {"starts"});
  const LoadedModel artifact(
      compile(loaded(model(start + loop({"", "starts", "x"}, {"y"}, body) + output("y")))), {});
  CHECK(artifact.run({tensor(3.0)})[0].item<float>() == 192);
  CHECK(artifact.run({tensor(500.0)})[0].item<float>() == 500);

  const OnnxModel stacking = loaded(
      model(start + loop({"", "starts", "x"}, {"last", "y"}, body + output("next")) + output("y")));
  check_close(stacking(tensor(20.0))[0], tensor({40.0, 80.0, 160.0}));
  CHECK(stacking(tensor(500.0))[0].sizes() == IntList{0});
  CHECK_THROWS_WITH(compile(stacking), Contains("must know its number of steps"));
}

TEST_CASE("a Loop whose shapes change is unrolled") {
  const Bytes body = node("Concat", {"carried", "x"}, {"next"}, integer("axis", 0)) +
                     output("going") + output("next");
  check_all_sizes(model(input("x", {"n"}) + number("two", 2) + loop({"two", "", "x"}, {"y"}, body) +
                        output("y")),
                  {{1}, {4}}, [](const Tensor& x) { return x.repeat({3}); });
}

TEST_CASE("Scan runs along any axis, in either direction") {
  const Bytes body = input("sum") + input("column") + node("Add", {"sum", "column"}, {"next"}) +
                     output("next") + output("next");
  const Bytes settings = integer("num_scan_inputs", 1) + integers("scan_input_axes", {1}) +
                         integers("scan_input_directions", {1}) +
                         integers("scan_output_axes", {-1});
  const Bytes graph =
      input("x", {2, "n"}) + weight("zeros", zeros({2})) +
      node("Scan", {"zeros", "x"}, {"last", "y"}, subgraph("body", body) + settings) + output("y");
  check_all_sizes(model(graph), {{2, 1}, {2, 6}},
                  [](const Tensor& x) { return x.flip(1).cumsum(1); });
}

TEST_CASE("a function's attributes come from its call, or from its defaults") {
  const Bytes by_default = field(11, field(1, "along") + field(3, 0));
  const Bytes normalise = function(
      "Normalise", {node_message("Softmax", {"x"}, {"y"}, reference("axis", "along"))}, by_default);
  const Bytes graph = input("x", {"n", 3}) + node("Normalise", {"x"}, {"z"}, domain("local")) +
                      node("Normalise", {"z"}, {"y"}, domain("local") + integer("along", 1)) +
                      output("y");
  check_all_sizes(model(graph) + normalise, {{4, 3}},
                  [](const Tensor& x) { return x.softmax(0).softmax(1); });
}

TEST_CASE("an operator keeps the meaning of its opset") {
  const Bytes graph = input("x", {"n", 2, 3}) + node("Softmax", {"x"}, {"y"}) + output("y");
  check_all_sizes(model(graph, 11), {{2, 2, 3}},
                  [](const Tensor& x) { return x.flatten(1).softmax(1).view_as(x); });
  check_all_sizes(model(graph, 13), {{2, 2, 3}}, [](const Tensor& x) { return x.softmax(2); });
}

TEST_CASE("a model takes part in gradients and in jit") {
  const OnnxModel net = loaded(model(input("x", {4}) + list("square", {2, 2}) +
                                     node("Reshape", {"x", "square"}, {"m"}) +
                                     node("Mul", {"m", "m"}, {"y"}) + output("y")));
  const Tensor x = Dice(5).tensor({4}).requires_grad_();
  net(x)[0].sum().backward();
  check_close(x.grad(), x.detach() * 2);

  auto replayed = jit([&](const Tensor& v) { return net(v)[0]; });
  for (const double value : {2.0, 3.0, 4.0})
    check_close(replayed(full({4}, value)), full({2, 2}, value * value));
}

}  // namespace
}  // namespace weft::test::onnx
