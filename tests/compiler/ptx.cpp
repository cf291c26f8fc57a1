// What the GPU's kernels look like, and what NVIDIA's assembler makes of them.

#include <regex>

#include <catch2/catch.hpp>

#include "compiler/scratch.h"
#include "compiler/values.h"

namespace weft::test {
namespace {

using Catch::Contains;

/// An input that is never read, so its pages are never touched.
Tensor input(const IntList& shape, DType dtype = kFloat32) { return stored(empty(shape, dtype)); }

std::string ptx_of(const Tensor& result) { return emit_ptx({result}, "sm_90"); }

size_t occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE("elementwise kernels move 16 bytes at a time") {
  const DType dtype = GENERATE(kFloat32, kFloat64, kBFloat16, kUInt8);
  const std::string ptx = ptx_of(input({64, 1024}, dtype) * input({1024}, dtype));
  const std::regex wide(R"((ld|st)\.global\.(v4\.b32|v2\.b64))");
  CHECK(std::distance(std::sregex_iterator(ptx.begin(), ptx.end(), wide), {}) == 3);
  CHECK(occurrences(ptx, "ld.global") + occurrences(ptx, "st.global") == 3);
}

TEST_CASE("each op rounds once, and keeps subnormals") {
  const Tensor x = input({1024});
  const std::string ptx = ptx_of(sqrt(x * x + x) / x);
  CHECK_THAT(ptx, Contains("mul.rn.f32") && Contains("add.rn.f32") && Contains("sqrt.rn.f32") &&
                      Contains("div.rn.f32"));
  CHECK_THAT(ptx, !Contains("fma") && !Contains("ftz") && !Contains("approx"));
}

TEST_CASE("common functions need no library") {
  const Tensor x = input({1024});
  CHECK_THAT(ptx_of(gelu(x) + tanh(x) + log(x) + sigmoid(x) + log1p(x) + expm1(x)),
             !Contains("__nv_"));
}

TEST_CASE("a row that fits in registers is read once") {
  const Tensor x = input({4096, 1024});
  for (const Tensor& result : {x.softmax(1), layer_norm(x, {1024})}) {
    const std::string ptx = ptx_of(result);
    CHECK(occurrences(ptx, "ld.global.v4") == 1024 / 32 / 4);
    CHECK(occurrences(ptx, "st.global.v4") == 1024 / 32 / 4);
    CHECK_THAT(ptx, Contains("shfl.sync") && !Contains("bar.sync"));
  }
}

TEST_CASE("only 16-bit products use tensor cores") {
  const auto product = [](DType dtype) {
    return ptx_of(matmul(input({256, 256}, dtype), input({256, 256}, dtype)));
  };
  const std::string mma = "mma.sync.aligned.m16n8k16.row.col.f32.";
  CHECK_THAT(product(kFloat16), Contains(mma + "f16") && Contains("cp.async.cg"));
  CHECK_THAT(product(kBFloat16), Contains(mma + "bf16") && Contains("ldmatrix"));
  CHECK_THAT(product(kFloat32), !Contains("mma.sync") && Contains("fma.rn.f32"));
}

TEST_CASE("an unknown architecture is an error") {
  CHECK_THROWS_WITH(emit_ptx({-input({8})}, "sm_1"), Contains("sm_1"));
}

/// Makes a model's weights as its layers run, and then its gradients.
class Model {
 public:
  Model(DType dtype, bool trains) : dtype_(dtype), trains_(trains) {}

  Tensor data(const IntList& shape) const { return input(shape, dtype_); }

  Tensor dense(const Tensor& x, int64_t width) {
    return linear(x, weight({width, x.size(-1)}), weight({width}));
  }

  Tensor conv(const Tensor& x, int64_t channels, int64_t taps, int64_t stride, int64_t padding) {
    return relu(
        conv2d(x, weight({channels, x.size(1), taps, taps}), weight({channels}), stride, padding));
  }

  Tensor normalized(const Tensor& x) {
    return layer_norm(x, {x.size(-1)}, weight({x.size(-1)}), weight({x.size(-1)}));
  }

  Tensor dropped(const Tensor& x) const { return dropout(x, 0.5, trains_); }

  Tensors results(const Tensor& output) const {
    if (!trains_) return {output};
    const Tensor logits = output.flatten(0, -2);
    nn::cross_entropy(logits, input({logits.size(0)}, kInt64)).backward();
    Tensors updated;
    for (const Tensor& each : weights_) {
      const Tensor variance = lerp(data(each.sizes()), square(each.grad()), 0.001);
      updated.push_back(each.detach() - each.grad() / (sqrt(variance) + 1e-8));
    }
    return updated;
  }

 private:
  Tensor weight(const IntList& shape) {
    return weights_.emplace_back(data(shape).requires_grad_(trains_));
  }

  DType dtype_;
  bool trains_;
  Tensors weights_;
};

Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, bool is_causal) {
  Tensor scores = matmul(q, k.transpose(-1, -2)) * 0.125;
  if (is_causal)
    scores = scores.masked_fill(ones({q.size(-2), q.size(-2)}, kBool).triu(1), -INFINITY);
  return matmul(scores.softmax(-1), v);
}

Tensor mlp(Model& m, int64_t batch) {
  return m.dense(relu(m.dense(relu(m.dense(m.data({batch, 784}), 256)), 128)), 10);
}

Tensor encoder_layer(Model& m, int64_t batch) {
  Tensor x = m.data({batch, 128, 384});
  const auto heads = [&] { return m.dense(x, 384).view({batch, 128, 12, 32}).transpose(1, 2); };
  const Tensor mixed = attention(heads(), heads(), heads(), false).transpose(1, 2).flatten(2);
  x = m.normalized(x + m.dense(mixed, 384));
  return m.normalized(x + m.dense(gelu(m.dense(x, 1536)), 384));
}

Tensor alexnet(Model& m) {
  Tensor x = max_pool2d(m.conv(m.data({32, 3, 32, 32}), 64, 3, 2, 1), 2);
  x = max_pool2d(m.conv(x, 192, 3, 1, 1), 2);
  for (const int64_t channels : {384, 256, 256}) x = m.conv(x, channels, 3, 1, 1);
  x = max_pool2d(x, 2).flatten(1);
  for (int layer = 0; layer < 2; ++layer) x = relu(m.dense(m.dropped(x), 4096));
  return m.dense(x, 10);
}

Tensor resnet(Model& m) {
  Tensor x = max_pool2d(m.conv(m.data({1, 3, 224, 224}), 64, 7, 2, 3), 3, 2, 1);
  x = x + m.conv(x, 64, 3, 1, 1);
  for (const int64_t channels : {128, 256, 512})
    x = m.conv(x, channels, 1, 2, 0) + m.conv(m.conv(x, channels, 3, 2, 1), channels, 3, 1, 1);
  return m.dense(x.mean({2, 3}), 1000);
}

struct Workload {
  const char* name;
  bool trains;
  Tensor (*build)(Model& m);
};

const std::vector<Workload> kWorkloads{
    {"gelu", false,
     [](Model& m) -> Tensor {
       return gelu(m.data({65536, 1024}) + m.data({1024})) * m.data({65536, 1024});
     }},
    {"softmax", false, [](Model& m) { return m.data({131072, 1024}).softmax(1); }},
    {"layer norm", false,
     [](Model& m) { return m.normalized(m.data({131072, 768}) + m.data({131072, 768})); }},
    {"Poisson", false,
     [](Model& m) {
       const Tensor x = m.data({1 << 27});
       return (exp(x) - m.data({1 << 27}) * x).mean();
     }},
    {"centroids", false,
     [](Model& m) {
       return square(m.data({262144, 1, 32}) - m.data({128, 32})).sum({2}).argmin(1);
     }},
    {"attention", false,
     [](Model& m) {
       const IntList shape{8, 16, 4096, 128};
       return attention(m.data(shape), m.data(shape), m.data(shape), true);
     }},
    {"product", false, [](Model& m) { return matmul(m.data({8192, 8192}), m.data({8192, 8192})); }},
    {"MLP", false, [](Model& m) { return mlp(m, 1); }},
    {"GRU", false,
     [](Model& m) -> Tensor {
       const Tensor state = m.data({1, 256});
       const auto x = m.dense(m.data({100, 128}), 768).slice(0, 0, 1).chunk(3, 1);
       const auto h = m.dense(state, 768).chunk(3, 1);
       return lerp(tanh(x[2] + sigmoid(x[0] + h[0]) * h[2]), state, sigmoid(x[1] + h[1]));
     }},
    {"encoder", false, [](Model& m) { return encoder_layer(m, 1); }},
    {"AlexNet", false, alexnet},
    {"ResNet", false, resnet},
    {"small net", true,
     [](Model& m) {
       const Tensor x = m.dropped(m.conv(m.data({64, 3, 28, 28}), 4, 3, 2, 0));
       return m.dense(relu(m.dense(x.flatten(1), 32)), 10);
     }},
    {"MLP", true, [](Model& m) { return mlp(m, 128); }},
    {"AlexNet", true, alexnet},
    {"encoder", true, [](Model& m) { return encoder_layer(m, 8); }},
};

TEST_CASE("ptxas assembles the benchmarks' kernels with no spills") {
  const Workload workload = GENERATE(from_range(kWorkloads));
  const DType dtype = GENERATE(kFloat32, kBFloat16);
  CAPTURE(workload.name, workload.trains, dtype);
  Model model(dtype, workload.trains);
  const ScratchFolder folder;
  const std::filesystem::path source = folder.path() / "kernels.ptx";
  // The code is the same for both, and the older architecture's PTX runs on the newer.
  std::ofstream(source) << emit_ptx(model.results(workload.build(model)), "sm_80");
  for (const char* architecture : {"sm_80", "sm_90"}) {
    const std::filesystem::path binary = folder.path() / architecture;
    output_of(concat(std::filesystem::path(WEFT_PTXAS),
                     " --warn-on-spills --warn-on-local-memory-usage --warning-as-error -arch ",
                     architecture, ' ', source, " -o ", binary));
    CHECK(read_file(binary).starts_with("\177ELF"));
  }
}

}  // namespace
}  // namespace weft::test
