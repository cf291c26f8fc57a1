#pragma once

#include <concepts>
#include <iosfwd>
#include <map>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "weft/frontend/tensor.h"

/// Tensors in files and streams: safetensors, and NumPy's .npy and .npz. See docs/files.md.
namespace weft {

using TensorMap = std::map<std::string, Tensor>;
using Metadata = std::map<std::string, std::string>;

/// Any container of name and tensor pairs.
template <class Set>
concept NamedTensorRange =
    std::ranges::input_range<const Set> && requires(std::ranges::range_value_t<Set> entry) {
      std::string(entry.first);
      { entry.second } -> std::convertible_to<Tensor>;
    };

/// A path, from any kind of string or a `std::filesystem::path`; or a stream.
template <class Stream>
struct PathOr {
  template <class Text>
    requires std::constructible_from<std::string, const Text&>
  PathOr(const Text& text) : path(std::string(text)) {}  // NOLINT(google-explicit-constructor)
  PathOr(Stream& stream) : stream(&stream) {}            // NOLINT(google-explicit-constructor)

  std::string path;
  Stream* stream = nullptr;
};
using SaveTarget = PathOr<std::ostream>;
using LoadSource = PathOr<std::istream>;

namespace detail {
using NamedList = std::vector<std::pair<std::string, Tensor>>;
void save_list(const NamedList& tensors, const SaveTarget& target, const Metadata& metadata);
}  // namespace detail

/// Writes .npy or .npz if the path ends so, and otherwise safetensors. A file is replaced
/// atomically: if this throws, the old one is whole.
void save(const Tensor& tensor, const SaveTarget& target);
/// Names them "0", "1" and so on.
void save(const std::vector<Tensor>& tensors, const SaveTarget& target);
template <NamedTensorRange Set = detail::NamedList>
void save(const Set& tensors, const SaveTarget& target, const Metadata& metadata = {}) {
  detail::save_list({std::ranges::begin(tensors), std::ranges::end(tensors)}, target, metadata);
}
/// The same, under the name that the safetensors package gives it.
template <NamedTensorRange Set = detail::NamedList>
void save_file(const Set& tensors, const SaveTarget& target, const Metadata& metadata = {}) {
  save(tensors, target, metadata);
}

/// Every tensor of a file, whose contents tell its format. A Hugging Face model's folder, or the
/// index of its shards, counts as one file.
TensorMap load_file(const LoadSource& source);
TensorMap load_file(const LoadSource& source, Metadata& metadata);

/// The tensor of a file that holds just one.
Tensor load(const LoadSource& source);
/// As in LibTorch, the other handles of `tensor` see it too, and it keeps `requires_grad`.
void load(Tensor& tensor, const LoadSource& source);
/// These replace what the container held.
void load(std::vector<Tensor>& tensors, const LoadSource& source);
template <NamedTensorRange Set>
void load(Set& tensors, const LoadSource& source) {
  const TensorMap loaded = load_file(source);
  tensors = Set(loaded.begin(), loaded.end());
}

/// Writes the bare elements, in row-major order and this machine's byte order. Returns their count.
int64_t write_raw(const Tensor& tensor, std::ostream& out);
/// Reads such elements into `tensor` until it is full or the stream ends, and returns their count.
/// The elements after those keep their values.
int64_t read_raw(const Tensor& tensor, std::istream& in);

}  // namespace weft
