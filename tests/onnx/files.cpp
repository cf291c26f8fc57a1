// What `load_onnx` reads, and what it refuses.

#include "writer.h"

namespace weft::test::onnx {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

Bytes adds(const Bytes& w) {
  return model(input("x", {2}) + w + node("Add", {"x", "w"}, {"y"}) + output("y"));
}

Bytes calls(const std::string& function) {
  return model(input("x", {2}) + node(function, {"x"}, {"y"}, domain("local")) + output("y"));
}

TEST_CASE("a model takes its inputs in order or by name, and checks them") {
  const OnnxModel net = loaded(model(input("a", {"batch size", 2}) + input("b", {2}) +
                                     node("Sub", {"a", "b"}, {"y"}) + output("y")));
  const Tensor a = tensor({{5.0, 7.0}});
  const Tensor b = tensor({1.0, 2.0});
  check_close(net(a, b)[0], tensor({{4.0, 5.0}}));
  check_close(net(TensorMap{{"b", b}, {"a", a}}).at("y"), tensor({{4.0, 5.0}}));
  CHECK(net.inputs()[0].shape == Shape{dim("batch_size"), 2});

  CHECK_THROWS_WITH(net(a), "the model takes 2 inputs, not 1");
  CHECK_THROWS_WITH(net(TensorMap{{"a", a}}), Contains("the input 'b' is missing"));
  CHECK_THROWS_WITH(net(TensorMap{{"a", a}, {"c", b}}),
                    "the model has no input 'c'; it takes 'a', 'b'");
  CHECK_THROWS_WITH(net(a, b.to(kInt64)), "the input 'b' must be float32, not int64");
  CHECK_THROWS_WITH(net(b, b), "the input 'a' must have shape ['batch size', 2], not [2]");
}

TEST_CASE("writing to an output changes neither an input nor a weight") {
  const OnnxModel net =
      loaded(model(input("x", {2}) + weight("w", ones({2})) + output("x") + output("w")));
  const Tensor x = ones({2});
  for (const Tensor& result : net(x)) eval(result.add_(1));
  check_close(x, ones({2}));
  check_close(net(x)[1], ones({2}));
}

TEST_CASE("all that is unsupported is named at once") {
  const Bytes inner = node("Multinomial", {"x"}, {"m"}) + output("m");
  const Bytes graph = input("x", {2}, kText) +
                      node("Cast", {"x"}, {"c"}, integer("to", kUnsigned16)) +
                      node("Fused", {"c"}, {"f"}, domain("com.example")) +
                      node("If", {"f"}, {"y"}, subgraph("then_branch", inner)) + output("y");
  CHECK_THROWS_WITH(loaded(model(graph)),
                    Contains("unsupported operators: 'Multinomial', 'com.example.Fused'; "
                             "unsupported types: string, uint16"));
}

TEST_CASE("a file that is cut anywhere is refused") {
  const Bytes whole = adds(weight("w", ones({2})));
  for (size_t length = 0; length < whole.size(); ++length)
    CHECK_THROWS_WITH(loaded(whole.substr(0, length)),
                      Contains("load_onnx: cannot load") && !Contains("\n"));
}

TEST_CASE("a malformed graph is refused") {
  const Bytes ends = input("x", {2}) + output("y");
  CHECK_THROWS_WITH(
      loaded(model(ends + node("Add", {"x", "z"}, {"y"}) + node("Neg", {"y"}, {"z"}))),
      Contains("has a cycle"));
  CHECK_THROWS_WITH(loaded(model(ends + node("Neg", {"z"}, {"y"}))),
                    Contains("nothing defines 'z'"));
  CHECK_THROWS_WITH(loaded(model(ends + node("Neg", {"x"}, {"y"}) + node("Abs", {"x"}, {"y"}))),
                    Contains("defines 'y' twice"));
  CHECK_THROWS_WITH(loaded(model(ends + node("Neg", {"x"}, {"y"}), 6)), Contains("its opset is 6"));
  CHECK_THROWS_WITH(loaded(adds(initializer("w", {1 << 30, 1 << 20}, kFloat, field(9, "four")))),
                    Contains("but there are 4"));
  CHECK_THROWS_WITH(loaded(field(7, 1)), Contains("corrupt"));
  CHECK_THROWS_WITH(loaded(model(ends + node("Concat", {"x"}, {"y"})))(ones({2})),
                    "Concat 'y': the attribute axis is missing");
}

TEST_CASE("nodes may come in any order") {
  const OnnxModel net = loaded(
      model(input("x", {1}) + node("Neg", {"z"}, {"y"}) + node("Abs", {"x"}, {"z"}) + output("y")));
  check_close(net(tensor({3.0}))[0], tensor({-3.0}));
}

TEST_CASE("recursion, deep nesting and explosive functions are refused") {
  const auto call = [](int level, const std::string& from, const std::string& to) {
    return node_message(concat('f', level), {from}, {to}, domain("local"));
  };
  CHECK_THROWS_WITH(loaded(calls("f0") + function("f0", {call(0, "x", "y")})),
                    Contains("'local.f0' calls itself"));

  Bytes doubling = function("f0", {node_message("Neg", {"x"}, {"y"})});
  for (int level = 1; level <= 30; ++level)
    doubling +=
        function(concat('f', level), {call(level - 1, "x", "z"), call(level - 1, "z", "y")});
  CHECK_THROWS_WITH(loaded(calls("f30") + doubling), Contains("more than 1000000 nodes"));

  Bytes nested = output("x");
  for (int level = 0; level < 40; ++level)
    nested = node("If", {"x"}, {"y"}, subgraph("then_branch", nested)) + output("y");
  CHECK_THROWS_WITH(loaded(model(input("x") + nested)), Contains("nest more than 32 deep"));
}

TEST_CASE("external data is read from the model's folder, and from nowhere else") {
  const ScratchFolder scratch;
  const fs::path folder = scratch.path() / "model";
  const Bytes data = elements_of(tensor({1.0, 2.0, 3.0}));
  const fs::path outside = write_file(scratch.path() / "outside", data);
  write_file(folder / "data/weights", data);
  fs::create_symlink(outside, folder / "link");
  const auto load_with = [&](const std::string& location, int64_t offset = 4) {
    return load_onnx(
        write_file(folder / "model.onnx", adds(external_weight("w", 2, location, offset))));
  };

  check_close(load_with("data/weights")(ones({2}))[0], tensor({3.0, 4.0}));
  CHECK_THROWS_WITH(load_with("data/weights", 8), Contains("too few for 8 from offset 8"));
  CHECK_THROWS_WITH(load_with("absent"), Contains("'absent': cannot open it"));
  for (const std::string& location : Names{"../outside", "data/../../outside", "link", outside})
    CHECK_THROWS_WITH(load_with(location), Contains("outside the model's folder"));
}

TEST_CASE("external data is found through the links of a Hugging Face cache") {
  const ScratchFolder cache;
  const fs::path snapshot = cache.path() / "snapshots/main";
  write_file(cache.path() / "blobs/1", adds(external_weight("w", 2, "model.data")));
  write_file(cache.path() / "blobs/2", elements_of(tensor({1.0, 2.0})));
  fs::create_directories(snapshot);
  fs::create_symlink("../../blobs/1", snapshot / "model.onnx");
  fs::create_symlink("../../blobs/2", snapshot / "model.data");
  check_close(load_onnx(snapshot / "model.onnx")(ones({2}))[0], tensor({2.0, 3.0}));
}

}  // namespace
}  // namespace weft::test::onnx
