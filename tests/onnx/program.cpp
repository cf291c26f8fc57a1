// The `weft` program, as a user runs it.

#include <nlohmann/json.hpp>

#include "writer.h"

namespace weft::test::onnx {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

/// A folder with net.onnx, whose names are no identifiers, and inputs for it.
struct Project {
  Project() {
    write_file(path("net.onnx"),
               model(input("a */", {"rows", 2}) + input("b", {2, "columns"}) +
                     node("MatMul", {"a */", "b"}, {"product"}) +
                     node("NonZero", {"b"}, {"places"}) + output("product") + output("places")));
    save({{"a */", a}, {"b", b}}, path("in.safetensors"));
    save(a, path("a.npy"));
    save(b, path("b.npy"));
  }

  fs::path path(const std::string& name) const { return folder.path() / name; }

  std::string command(const std::string& arguments) const {
    return concat("cd ", folder.path(), " && ", fs::path(WEFT_PROGRAM), ' ', arguments);
  }
  std::string weft(const std::string& arguments) const { return output_of(command(arguments)); }

  /// What a command prints that must fail, in one line and without leaving a file.
  std::string refusal(const std::string& arguments) const {
    const auto count_files = [&] {
      return std::distance(fs::directory_iterator(folder.path()), {});
    };
    const auto before = count_files();
    const std::string message = output_of("! { " + command(arguments) + "; }");
    CHECK(std::ranges::count(message, '\n') == 1);
    CHECK(count_files() == before);
    return message;
  }

  void check_run(const std::string& arguments) const {
    weft("run " + arguments + " --output out.safetensors");
    const TensorMap outputs = load_file(path("out.safetensors"));
    check_close(outputs.at("product"), a.matmul(b));
    check_close(outputs.at("places"), b.nonzero().t());
    fs::remove(path("out.safetensors"));
  }

  ScratchFolder folder;
  Tensor a = Dice(1).tensor({3, 2});
  Tensor b = Dice(2).tensor({2, 5}).relu();
};

TEST_CASE_METHOD(Project, "weft runs a model, and its library under any name") {
  check_run("net.onnx --input in.safetensors");
  weft("compile net.onnx -o net.so");
  CHECK_THAT(read_file(path("net.h")), Contains("NET_INPUT_A___,") && Contains("NET_DIM_COLUMNS"));
  fs::rename(path("net.so"), path("moved"));
  check_run("--input 'a */=a.npy' --input b=b.npy moved");
}

TEST_CASE_METHOD(Project, "weft fixes a dimension") {
  weft("compile net.onnx --dim rows=4 -o net.so");
  CHECK_THAT(refusal("run net.so --input in.safetensors -o out.npz"),
             Contains("dimension 0 of 'a */' must be 4, not 3"));
  CHECK_THAT(refusal("compile net.onnx --dim depth=4 -o other.so"),
             Contains("no open dimension 'depth'; it has columns, rows"));
  CHECK_THAT(refusal("compile net.onnx --dim rows=x -o other.so"), Contains("NAME=SIZE"));
}

TEST_CASE_METHOD(Project, "weft times a model") {
  const auto times =
      nlohmann::json::parse(weft("bench net.onnx --input in.safetensors --seconds 0.01 --json"));
  CHECK(times.at("median_us") > 0);
  CHECK(times.at("p99_us") >= times.at("median_us"));
  CHECK(times.at("max_us") >= times.at("p99_us"));
}

TEST_CASE_METHOD(Project, "weft shows its code") {
  write_file(path("twice.onnx"),
             model(input("x", {"n"}) + node("Add", {"x", "x"}, {"y"}) + output("y")));
  const auto emitted = [&](const std::string& options) {
    weft("compile twice.onnx -o code " + options);
    return read_file(path("code"));
  };
  CHECK_THAT(emitted("--emit mlir"), Contains("weft.kernel"));
  CHECK_THAT(emitted("--emit asm"), Contains("addps"));
  CHECK_THAT(emitted("--emit ptx --target cuda:sm_90"), Contains(".target sm_90"));
  CHECK_THAT(emitted("--emit llvm"), Contains("fadd <16 x float>"));
  CHECK_THAT(emitted("--emit asm --target aarch64"), Contains("fadd"));
  CHECK_THAT(weft("explain twice.onnx"), Contains("add"));
}

TEST_CASE_METHOD(Project, "weft refuses in one line, and writes nothing") {
  write_file(path("cut.onnx"), read_file(path("net.onnx")).substr(0, 30));
  CHECK_THAT(refusal("compile cut.onnx -o net.so"), Contains("truncated"));
  CHECK_THAT(refusal("compile net.onnx -o net.so --target tpu"),
             Contains("there is no target 'tpu'"));
  CHECK_THAT(refusal("compile net.onnx -o absent/net.so"), Contains("there is no folder"));
  CHECK_THAT(refusal("compile net.onnx"), Contains("--output is required"));
  CHECK_THAT(refusal("run net.onnx --input c=a.npy -o out.npz"), Contains("no input 'c'"));
  CHECK_THAT(refusal("run net.onnx --input 'a */=b.npy' --input b=b.npy -o out.npz"),
             Contains("must have shape"));
}

}  // namespace
}  // namespace weft::test::onnx
