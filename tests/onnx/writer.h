#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <variant>
#include <vector>

#include <protozero/pbf_writer.hpp>

#include "compiler/scratch.h"
#include "compiler/values.h"

/// Writing small ONNX files. Each function gives the bytes of one field of the message around it,
/// so a message is its fields joined with `+`.
namespace weft::test::onnx {

using Bytes = std::string;
using Names = std::vector<std::string>;

// ONNX's numbers for types.
inline constexpr int64_t kFloat = 1, kUnsigned16 = 4, kLong = 7, kText = 8, kFlag = 9;

inline Bytes field(int number, const Bytes& contents) {
  Bytes bytes;
  protozero::pbf_writer(bytes).add_bytes(number, contents);
  return bytes;
}

inline Bytes field(int number, int64_t value) {
  Bytes bytes;
  protozero::pbf_writer(bytes).add_int64(number, value);
  return bytes;
}

template <class T>
Bytes repeated(int number, const std::vector<T>& items) {
  Bytes bytes;
  for (const T& item : items) bytes += field(number, item);
  return bytes;
}

// The fields of a node.
inline Bytes attribute(const std::string& name, const Bytes& value) {
  return field(5, field(1, name) + value);
}
inline Bytes integer(const std::string& name, int64_t value) {
  return attribute(name, field(3, value));
}
inline Bytes integers(const std::string& name, const std::vector<int64_t>& values) {
  return attribute(name, repeated(8, values));
}
inline Bytes text(const std::string& name, const std::string& value) {
  return attribute(name, field(4, value));
}
inline Bytes subgraph(const std::string& name, const Bytes& graph) {
  return attribute(name, field(6, graph));
}
inline Bytes reference(const std::string& name, const std::string& to) {
  return attribute(name, field(21, to));
}
inline Bytes domain(const std::string& name) { return field(7, name); }

inline Bytes node_message(const std::string& type, const Names& inputs, const Names& outputs,
                          const Bytes& more = "") {
  return repeated(1, inputs) + repeated(2, outputs) + field(4, type) + more;
}

// The fields of a graph.
inline Bytes node(const std::string& type, const Names& inputs, const Names& outputs,
                  const Bytes& more = "") {
  return field(1, node_message(type, inputs, outputs, more));
}

using Size = std::variant<int64_t, std::string>;

inline Bytes input(const std::string& name, const std::vector<Size>& shape = {},
                   int64_t type = kFloat) {
  Bytes sizes;
  for (const Size& size : shape)
    sizes +=
        field(1, std::visit([&](const auto& each) { return field(size.index() + 1, each); }, size));
  return field(11, field(1, name) + field(2, field(1, field(1, type) + field(2, sizes))));
}

inline Bytes output(const std::string& name) { return field(12, field(1, name)); }

inline Bytes elements_of(const Tensor& tensor) {
  std::ostringstream bytes;
  write_raw(tensor, bytes);
  return bytes.str();
}

inline Bytes initializer(const std::string& name, const IntList& shape, int64_t type,
                         const Bytes& elements) {
  return field(5, repeated(1, shape.vec()) + field(2, type) + field(8, name) + elements);
}

/// Of float32 or int64.
inline Bytes weight(const std::string& name, const Tensor& tensor) {
  return initializer(name, tensor.sizes(), tensor.is_floating_point() ? kFloat : kLong,
                     field(9, elements_of(tensor)));
}
inline Bytes list(const std::string& name, const std::vector<int64_t>& values) {
  return initializer(name, std::ssize(values), kLong, repeated(7, values));
}
inline Bytes number(const std::string& name, int64_t value) {
  return initializer(name, {}, kLong, field(7, value));
}

inline Bytes external_weight(const std::string& name, const IntList& shape,
                             const std::string& location, int64_t offset = 0) {
  const auto entry = [](const std::string& key, const std::string& value) {
    return field(13, field(1, key) + field(2, value));
  };
  return initializer(
      name, shape, kFloat,
      entry("location", location) + entry("offset", std::to_string(offset)) + field(14, 1));
}

// The fields of a model.
inline Bytes model(const Bytes& graph, int64_t opset = 18) {
  return field(7, graph) + field(8, field(2, opset));
}

/// From x to y, in the domain "local".
inline Bytes function(const std::string& name, const std::vector<Bytes>& node_messages,
                      const Bytes& more = "") {
  return field(25, field(1, name) + field(4, "x") + field(5, "y") + repeated(7, node_messages) +
                       field(10, "local") + more);
}

inline std::filesystem::path write_file(const std::filesystem::path& path, const Bytes& bytes) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

inline OnnxModel loaded(const Bytes& bytes) {
  const ScratchFolder folder;
  return load_onnx(write_file(folder.path() / "model.onnx", bytes));
}

inline void check_close(const Tensor& actual, const Tensor& expected) {
  REQUIRE(actual.dtype() == expected.dtype());
  REQUIRE(actual.sizes() == expected.sizes());
  CHECK_THAT(mismatch(values_of(actual), values_of(expected), 1e-5), Catch::Equals(""));
}

}  // namespace weft::test::onnx
