#pragma once

#include <bit>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/frontend/files/files.h"

/// Between tensors and the bytes that every format stores. Errors here and in the formats give only
/// the cause; files.cpp adds the operation and the file's name.
namespace weft::files {

static_assert(std::endian::native == std::endian::little);

/// What a file holds.
struct Contents {
  TensorMap tensors;
  Metadata metadata{};
};

/// The value that a tensor had when it was saved, computed and in row-major order.
struct Entry {
  std::string name;
  DType dtype;
  IntList sizes;
  graph::NodeRef node;

  std::string_view bytes() const;
};

/// Computes whatever is pending, in one program.
std::vector<Entry> computed_entries(const detail::NamedList& tensors);
Entry computed_entry(const Tensor& tensor);

/// For sizes that come from outside: throws unless a tensor can have them.
int64_t checked_byte_count(DType dtype, const IntList& sizes);

/// A tensor that takes over `buffer`. A bool is true if its byte is not zero.
Tensor adopt(DType dtype, const IntList& sizes, BufferRef buffer);

inline std::span<char> chars_of(const Buffer& buffer) {
  return {reinterpret_cast<char*>(buffer.data()), static_cast<size_t>(buffer.size())};
}
inline std::string_view text_of(const Buffer& buffer) {
  return {chars_of(buffer).data(), chars_of(buffer).size()};
}
BufferRef buffer_with(std::string_view bytes);

/// Little-endian integers of up to eight bytes.
uint64_t decode_integer(std::string_view bytes);
std::string encode_integer(uint64_t value, size_t bytes);

/// Text from a file, in quotes, and cut and cleaned so that it fits in a message.
std::string excerpt(std::string_view text);

}  // namespace weft::files
