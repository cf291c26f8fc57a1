#include <array>

#include <weft/frontend/files/dlpack_structs.h>

#include "files/support.h"

namespace weft::test {
namespace {

using Catch::Contains;

/// Another library's column-major float32 [2, 3], one element into its allocation.
template <class Managed>
struct Producer {
  std::array<float, 7> memory{-1, 0, 3, 1, 4, 2, 5};
  std::array<int64_t, 2> shape{2, 3};
  std::array<int64_t, 2> strides{1, 2};
  int deletions = 0;
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the constructor sets the device.
  Managed managed{};

  Producer() {
    managed.dl_tensor = {memory.data(),  {kDLCPU, 0},  2, {kDLFloat, 32, 1}, shape.data(),
                         strides.data(), sizeof(float)};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { ++static_cast<Producer*>(self->manager_ctx)->deletions; };
  }
};

TEST_CASE("an export describes a view, shares its memory, and outlives it") {
  Tensor base = counting(kInt16);
  DLManagedTensor* managed = toDLPack(base[1].t());
  const DLTensor& view = managed->dl_tensor;
  CHECK(view.device.device_type == kDLCPU);
  CHECK((view.dtype.code == kDLInt && view.dtype.bits == 16 && view.dtype.lanes == 1));
  CHECK(IntList(std::span(view.shape, view.ndim)) == IntList{4, 3});
  CHECK(IntList(std::span(view.strides, view.ndim)) == IntList{1, 4});

  auto* elements = static_cast<int16_t*>(view.data);
  const Tensor earlier = base + 0;
  elements[0] = 100;
  CHECK(base[1][0][0].item<int>() == 100);
  CHECK(earlier[1][0][0].item<int>() == 12);
  base.add_(1);
  CHECK(elements[1] == 14);

  base.set_data(ones({1}));
  base = Tensor();
  const int64_t live = memory_stats().live_bytes;
  CHECK(elements[11] == 24);
  managed->deleter(managed);
  CHECK(memory_stats().live_bytes < live);
}

TEST_CASE("every dtype and shape survives a round trip without a copy") {
  TensorMap tensors = counting_in_each_dtype();
  tensors["scalar"] = tensor(2.5);
  tensors["empty"] = zeros({2, 0});
  tensors["stepped"] = counting(kFloat32).slice(2, 1, 4, 2).permute({2, 0, 1});
  tensors["expanded"] = arange(3).expand({2, 3});
  for (const auto& [name, original] : tensors) {
    INFO(name);
    for (const Tensor& back :
         {fromDLPack(toDLPack(original)), fromDLPackVersioned(toDLPackVersioned(original))}) {
      CHECK(identical(back, original));
      CHECK((back.numel() == 0 || back.data_ptr() == original.data_ptr()));
    }
  }
  // The codes of the specification.
  for (const auto& [dtype, code] :
       {std::pair(kBool, 6), {kBFloat16, 4}, {kFloat16, 2}, {kUInt8, 1}}) {
    DLManagedTensor* managed = toDLPack(counting(dtype));
    CHECK(managed->dl_tensor.dtype.code == code);
    managed->deleter(managed);
  }
}

TEST_CASE("an import follows strides and the offset, and is deleted once, after its last view") {
  Producer<DLManagedTensor> producer;
  Tensor x = fromDLPack(&producer.managed);
  CHECK(identical(x, arange(6, kFloat32).view({2, 3})));
  Tensor row = x[1];
  x = Tensor();
  row.mul_(2);
  CHECK(producer.memory == std::array<float, 7>{-1, 0, 6, 1, 8, 2, 10});
  CHECK(producer.deletions == 0);
  row = Tensor();
  CHECK(producer.deletions == 1);

  producer.managed.dl_tensor.strides = nullptr;
  producer.managed.deleter = nullptr;
  CHECK(fromDLPack(&producer.managed)[0].to_vector<float>() == std::vector<float>{0, 6, 1});
}

TEST_CASE("read-only memory is never written") {
  Producer<DLManagedTensorVersioned> producer;
  producer.managed.version = {1, 0};
  producer.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  const Tensor x = fromDLPack(&producer.managed);
  CHECK(producer.deletions == 1);
  producer.memory.fill(9);
  CHECK(identical(x.add_(1), arange(1, 7, kFloat32).view({2, 3})));
  CHECK(std::ranges::count(producer.memory, 9) == 7);
}

TEST_CASE("a refused import stays the caller's") {
  Producer<DLManagedTensorVersioned> producer;
  producer.managed.version = {1, 0};
  DLTensor& source = producer.managed.dl_tensor;
  const auto check_refused = [&](auto& field, auto value, const std::string& cause) {
    const auto old = std::exchange(field, value);
    CHECK_THROWS_WITH(fromDLPack(&producer.managed), Contains("fromDLPack") && Contains(cause));
    field = old;
  };
  check_refused(producer.managed.version.major, 2, "version 2");
  check_refused(source.device.device_type, kDLOpenCL, "device");
  check_refused(source.dtype.code, kDLComplex, "no dtype");
  check_refused(source.dtype.lanes, 4, "no dtype");
  check_refused(source.ndim, 17, "dimensions");
  check_refused(source.data, nullptr, "null");
  check_refused(source.byte_offset, 1, "aligned");
  check_refused(producer.shape[0], -2, "negative size");
  check_refused(producer.strides[0], -1, "negative stride");
  CHECK(producer.deletions == 0);
}

}  // namespace
}  // namespace weft::test
