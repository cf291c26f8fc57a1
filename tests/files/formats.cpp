#include <unordered_map>

#include "files/support.h"

namespace weft::test {
namespace {

using Catch::Contains;

TEST_CASE("files that safetensors and NumPy wrote load") {
  TensorMap expected = counting_in_each_dtype();
  Metadata metadata;
  CHECK(identical(load_file(sample("dtypes.safetensors"), metadata), expected));
  CHECK(metadata == Metadata{{"format", "pt"}});

  expected.erase("bfloat16");
  for (const char* name : {"stored.npz", "deflated.npz", "zip64.npz", "fortran_big_endian.npz"}) {
    INFO(name);
    CHECK(identical(load_file(sample(name)), expected));
  }
  for (const char* name : {"version1.npy", "version2.npy", "version3.npy"})
    CHECK(identical(load(sample(name)), counting(kFloat32)));

  std::vector<Tensor> list;
  load(list, sample("list.npz"));
  REQUIRE(list.size() == 2);
  CHECK(identical(list[0], tensor(2.5, kFloat64)));
  CHECK(identical(list[1], zeros({0, 3}, kInt16)));
}

TEST_CASE("a .npy file is byte for byte NumPy's") {
  const ScratchFolder folder;
  save(counting(kFloat32), folder.path() / "x.npy");
  CHECK(read_file(folder.path() / "x.npy") == read_file(sample("version1.npy")));
}

TEST_CASE("every format gives back what was saved") {
  const std::string extension = GENERATE(".safetensors", ".npz", ".npy", ".pt");
  const ScratchFolder folder;
  const fs::path path = folder.path() / ("x" + extension);
  TensorMap tensors = counting_in_each_dtype();
  if (extension.starts_with(".np")) tensors.erase("bfloat16");
  tensors["scalar"] = tensor(-0.0);
  tensors["empty"] = zeros({3, 0});
  tensors["view"] = counting(kFloat32).permute({2, 0, 1}).slice(0, 1, 4, 2);
  tensors["layer/größe.0"] = ones({1}, requires_grad()).expand({3}) * NAN;
  for (const auto& [name, tensor] : tensors) {
    INFO(name);
    save(tensor, path);
    CHECK(identical(load(path), tensor));
  }
  if (extension == ".npy") return;
  save(tensors, path);
  CHECK(identical(load_file(path), tensors));
  save(TensorMap(), path);
  CHECK(load_file(path).empty());
}

TEST_CASE("any container of tensors saves and loads, through paths and streams") {
  const ScratchFolder folder;
  const std::string path = folder.path() / "x.safetensors";
  const Tensor a = counting(kInt32);
  const Tensor b = counting(kFloat64);

  save_file({{"a", a}, {"b", b}}, path.c_str(), {{"step", "7"}});
  Metadata metadata;
  CHECK(identical(load_file(std::string_view(path), metadata), {{"a", a}, {"b", b}}));
  CHECK(metadata.at("step") == "7");

  std::unordered_map<std::string, Tensor> unordered{{"stale", a}};
  load(unordered, path);
  std::stringstream stream;
  save(unordered, stream);
  std::vector<std::pair<std::string, Tensor>> pairs;
  load(pairs, stream);
  CHECK(identical(TensorMap(pairs.begin(), pairs.end()), {{"a", a}, {"b", b}}));

  save({{"only", a}}, path);
  CHECK(identical(load(path), a));

  std::vector<Tensor> list = arange(12).unbind();
  save(list, path);
  list.clear();
  load(list, path);
  CHECK(identical(stack(list), arange(12)));
}

TEST_CASE("loading into a parameter reaches its other handles") {
  Tensor weight = zeros({2}, requires_grad());
  const Tensor other = weight;
  load(weight, sample("version1.npy"));
  CHECK(identical(other, counting(kFloat32)));
  CHECK(other.requires_grad());
}

TEST_CASE("a large file is mapped, and its tensors are independent of it") {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "x.safetensors";
  const Tensor original = arange(1 << 18, kFloat32);
  save({{"a", original}, {"b", original}, {"odd", ones({3}, kUInt8)}}, path);
  const std::string saved = read_file(path);

  const int64_t before = memory_stats().live_bytes;
  const TensorMap loaded = load_file(path);
  CHECK(memory_stats().live_bytes == before);

  eval(loaded.at("a").add_(1));
  loaded.at("a")[1] = 7;
  loaded.at("a").data_ptr<float>()[2] = 9;
  CHECK(read_file(path) == saved);

  save(loaded.at("a").slice(0, 0, 4), path);
  CHECK(load(path).to_vector<float>() == std::vector<float>{1, 7, 9, 4});
  fs::remove(path);
  CHECK(identical(loaded.at("b"), original));
}

TEST_CASE("unaligned elements and bools other than one load") {
  std::istringstream file(
      safetensors(R"({"b":{"dtype":"BOOL","shape":[3],"data_offsets":[0,3]},"__metadata__":null,)"
                  R"("x":{"dtype":"I64","shape":[],"data_offsets":[3,11]}})",
                  std::string("\0\2\xff", 3) + bytes_of(tensor(5))));
  const TensorMap loaded = load_file(file);
  CHECK(identical(loaded, {{"b", tensor({false, true, true})}, {"x", tensor(5)}}));
  CHECK(reinterpret_cast<uintptr_t>(loaded.at("x").data_ptr()) % sizeof(int64_t) == 0);
}

TEST_CASE("a header's length may look like the start of a pickle or of JSON") {
  for (const size_t length : {0x280, 0x7b}) {
    const ScratchFolder folder;
    write_file(folder.path() / "x", safetensors("{}" + std::string(length - 2, ' '), ""));
    CHECK(load_file(folder.path() / "x").empty());
  }
}

TEST_CASE("a sharded checkpoint loads from its index or its folder") {
  const ScratchFolder folder;
  const fs::path index = folder.path() / "model.safetensors.index.json";
  const TensorMap tensors{{"a", counting(kBFloat16)}, {"b", counting(kInt64)}};
  save({{"a", tensors.at("a")}}, folder.path() / "1.safetensors");
  save({{"b", tensors.at("b")}}, folder.path() / "2.safetensors");
  write_file(index, R"({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}})");
  CHECK(identical(load_file(index), tensors));
  CHECK(identical(load_file(folder.path()), tensors));

  fs::remove(folder.path() / "2.safetensors");
  CHECK_THROWS_WITH(load_file(index), Contains("2.safetensors") && Contains("No such file"));
  write_file(index, R"({"weight_map": {"a": "../1.safetensors"}})");
  CHECK_THROWS_WITH(load_file(index), Contains("beside the index"));
}

TEST_CASE("raw elements go to a stream and come back into a view") {
  std::stringstream stream;
  CHECK(write_raw(arange(10, kInt16).view({2, 5}).t(), stream) == 10);
  const Tensor base = full({2, 3}, -1, kInt16);
  CHECK(read_raw(base.t(), stream) == 6);
  CHECK(base.to_vector<int>() == std::vector{0, 1, 2, 5, 6, 7});
  CHECK(read_raw(base, stream) == 4);
  CHECK(base.to_vector<int>() == std::vector{3, 8, 4, 9, 6, 7});
  CHECK(read_raw(base, stream) == 0);

  std::istringstream odd("abc");
  CHECK_THROWS_WITH(read_raw(base, odd), Contains("within an element"));
  CHECK(base.to_vector<int>() == std::vector{3, 8, 4, 9, 6, 7});
  std::fstream unopened;
  CHECK_THROWS_AS(write_raw(base, unopened), Error);
  CHECK_THROWS_AS(read_raw(base, unopened), Error);
}

}  // namespace
}  // namespace weft::test
