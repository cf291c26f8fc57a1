// Chooses the format, and names the file in every error.

#include "weft/frontend/files/files.h"

#include <istream>
#include <ostream>
#include <set>

#include "weft/frontend/files/disk.h"
#include "weft/frontend/files/npy.h"
#include "weft/frontend/files/npz.h"
#include "weft/frontend/files/refusals.h"
#include "weft/frontend/files/safetensors.h"
#include "weft/runtime/check.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using files::Contents;
using files::Entry;
using files::excerpt;

/// The name of a tensor that was saved without one.
constexpr const char* kUnnamed = "tensor";

template <class Stream, class Action>
auto naming_the_file(const char* op, const PathOr<Stream>& place, const Action& action) try {
  WEFT_CHECK(!place.path.contains('\0'), "a path cannot hold a null character");
  return action();
} catch (const std::exception& error) {
  fail(op, ": ", place.stream ? "stream" : "'" + place.path.substr(0, place.path.find('\0')) + "'",
       ": ", error.what());
}

void write_stream(const std::vector<Entry>& entries, const Metadata& metadata, std::ostream& out) {
  files::write_safetensors(entries, metadata,
                           [&](std::string_view bytes) { out.write(bytes.data(), bytes.size()); });
  WEFT_CHECK(out.flush(), "cannot write to it");
}

void write_file(const std::vector<Entry>& entries, const Metadata& metadata,
                const std::string& path) {
  const bool is_npy = path.ends_with(".npy");
  const bool is_npz = path.ends_with(".npz");
  WEFT_CHECK(metadata.empty() || (!is_npy && !is_npz), "only safetensors can hold metadata");
  WEFT_CHECK(!is_npy || entries.size() == 1, "a .npy file holds one tensor, not ", entries.size(),
             "; use .npz or .safetensors");
  files::Replacement file(path);
  if (is_npy) {
    file.write(files::npy_header(entries[0]));
    file.write(entries[0].bytes());
  } else if (is_npz) {
    files::write_npz(entries, file);
  } else {
    files::write_safetensors(entries, metadata, [&](std::string_view bytes) { file.write(bytes); });
  }
  file.commit();
}

BufferRef read_to_end(std::istream& in) {
  WEFT_CHECK(in, "cannot read from it");
  std::string bytes;
  std::vector<char> piece(size_t{64} << 10);
  // The stream's own `read` would mark it as failed at the end.
  while (const std::streamsize count = in.rdbuf()->sgetn(piece.data(), std::ssize(piece)))
    bytes.append(piece.data(), count);
  return files::buffer_with(bytes);
}

Contents parse(const BufferRef& file) {
  const std::string_view bytes = files::text_of(*file);
  // This comes first because a header's length can spell another format's magic number.
  if (files::looks_like_safetensors(bytes)) return files::read_safetensors(file);
  if (bytes.starts_with(files::kNpyMagic)) return {{{kUnnamed, files::read_npy(bytes)}}};
  if (files::looks_like_zip(bytes)) return {files::read_npz(bytes)};

  WEFT_CHECK(!bytes.empty(), "it is empty");
  WEFT_CHECK(!bytes.starts_with("version https://git-lfs"),
             "it is a Git LFS pointer, not the file itself; fetch that with 'git lfs pull'");
  // A pickle starts with its protocol, then an opcode, which is never zero.
  if (bytes.size() > 2 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5 && bytes[2] != 0)
    files::refuse_pickle();
  return files::read_safetensors(file);  // It says what is wrong.
}

Contents read_shards(std::string_view index, const fs::path& folder) {
  Contents whole;
  for (const auto& [shard, names] : files::read_shard_index(index)) {
    try {
      WEFT_CHECK(!shard.contains('/'), "it must lie beside the index");
      Contents part = parse(files::read_or_map(folder / shard));
      for (const std::string& name : names) {
        WEFT_CHECK(part.tensors.contains(name), "it lacks the tensor ", excerpt(name));
        whole.tensors.insert(part.tensors.extract(name));
      }
      whole.metadata.merge(part.metadata);
    } catch (const Error& error) {
      fail("shard ", excerpt(shard), ": ", error.what());
    }
  }
  return whole;
}

fs::path checkpoint_in(const fs::path& folder) {
  for (const char* name : {"model.safetensors", "model.safetensors.index.json"}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  fail("it is a directory with no model.safetensors or model.safetensors.index.json");
}

Contents read_path(const fs::path& given) {
  std::error_code reported_on_opening;
  const fs::path path = fs::is_directory(given, reported_on_opening) ? checkpoint_in(given) : given;
  const BufferRef file = files::read_or_map(path);
  const std::string_view bytes = files::text_of(*file);
  // Text has no null bytes, and the length that starts a safetensors file has four.
  const bool is_json = bytes.starts_with('{') && !bytes.substr(0, 8).contains('\0');
  return is_json ? read_shards(bytes, path.parent_path()) : parse(file);
}

Contents read(const LoadSource& source) {
  return source.stream != nullptr ? parse(read_to_end(*source.stream)) : read_path(source.path);
}

}  // namespace

void detail::save_list(const NamedList& tensors, const SaveTarget& target,
                       const Metadata& metadata) {
  naming_the_file("save", target, [&] {
    std::set<std::string_view> names;
    for (const auto& [name, tensor] : tensors)
      WEFT_CHECK(names.insert(name).second, "the name ", excerpt(name), " appears twice");
    const std::vector<Entry> entries = files::computed_entries(tensors);
    if (target.stream != nullptr) return write_stream(entries, metadata, *target.stream);
    write_file(entries, metadata, target.path);
  });
}

void save(const Tensor& tensor, const SaveTarget& target) {
  detail::save_list({{kUnnamed, tensor}}, target, {});
}

void save(const std::vector<Tensor>& tensors, const SaveTarget& target) {
  detail::NamedList named;
  for (const Tensor& tensor : tensors) named.emplace_back(std::to_string(named.size()), tensor);
  detail::save_list(named, target, {});
}

TensorMap load_file(const LoadSource& source, Metadata& metadata) {
  Contents contents = naming_the_file("load", source, [&] { return read(source); });
  metadata = std::move(contents.metadata);
  return std::move(contents.tensors);
}

TensorMap load_file(const LoadSource& source) {
  Metadata ignored;
  return load_file(source, ignored);
}

Tensor load(const LoadSource& source) {
  Tensor tensor;
  load(tensor, source);
  return tensor;
}

void load(Tensor& tensor, const LoadSource& source) {
  naming_the_file("load", source, [&] {
    const TensorMap tensors = read(source).tensors;
    WEFT_CHECK(tensors.size() == 1, "it holds ", tensors.size(),
               " tensors, not one; load_file() returns them by name");
    const Tensor& loaded = tensors.begin()->second;
    if (tensor.defined() && tensor.is_leaf()) return tensor.set_data(loaded);
    tensor = loaded;
  });
}

void load(std::vector<Tensor>& tensors, const LoadSource& source) {
  tensors = naming_the_file("load", source, [&] {
    const TensorMap named = read(source).tensors;
    std::vector<Tensor> list;
    while (list.size() < named.size()) {
      const std::string position = std::to_string(list.size());
      auto found = named.find(position);
      if (found == named.end()) found = named.find("arr_" + position);  // From `numpy.savez`.
      WEFT_CHECK(found != named.end(), "it holds no list, since no tensor is named '", position,
                 "'; load_file() returns them by name");
      list.push_back(found->second);
    }
    return list;
  });
}

}  // namespace weft
