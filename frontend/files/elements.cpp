#include "weft/frontend/files/elements.h"

#include <algorithm>

#include "weft/frontend/evaluator.h"
#include "weft/frontend/primitives.h"
#include "weft/runtime/check.h"

namespace weft::files {

std::string_view Entry::bytes() const {
  return {static_cast<const char*>(node->data()), static_cast<size_t>(node->bytes())};
}

std::vector<Entry> computed_entries(const detail::NamedList& tensors) {
  std::vector<Entry> entries;
  std::vector<graph::NodeRef> pending;
  for (const auto& [name, tensor] : tensors) {
    WEFT_CHECK(tensor.defined(), excerpt(name), " is undefined");
    entries.push_back({name, tensor.dtype(), tensor.sizes(), tensor.cpu().value().node});
    if (!entries.back().node->is_ready()) pending.push_back(entries.back().node);
  }
  if (!pending.empty()) detail::evaluate(pending);
  return entries;
}

Entry computed_entry(const Tensor& tensor) { return computed_entries({{"tensor", tensor}})[0]; }

int64_t checked_byte_count(DType dtype, const IntList& sizes) {
  WEFT_CHECK(sizes.ssize() <= kMaxRank, "a shape has ", sizes.size(),
             " dimensions, but a tensor has at most ", kMaxRank);
  // Strides must fit even if there are no elements.
  int64_t bytes = size_of(dtype);
  for (const int64_t size : sizes) {
    WEFT_CHECK(size >= 0, "shape ", sizes, " has a negative size");
    WEFT_CHECK(!__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes), "shape ", sizes,
               " is too large");
  }
  return std::ranges::count(sizes, 0) > 0 ? 0 : bytes;
}

Tensor adopt(DType dtype, const IntList& sizes, BufferRef buffer) {
  if (dtype == kBool) {
    for (char& byte : chars_of(*buffer)) {
      if ((byte & ~1) != 0) byte = 1;  // Writing the others too would copy a mapping's pages.
    }
  }
  return Tensor(detail::data(dtype, sizes, std::move(buffer)));
}

BufferRef buffer_with(std::string_view bytes) {
  auto buffer = std::make_shared<Buffer>(std::ssize(bytes));
  std::ranges::copy(bytes, chars_of(*buffer).data());
  return buffer;
}

uint64_t decode_integer(std::string_view bytes) {
  uint64_t value = 0;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string encode_integer(uint64_t value, size_t bytes) {
  return {reinterpret_cast<const char*>(&value), bytes};
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 200;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, '?');
  return "'" + shown + (text.size() > kLongest ? "...'" : "'");
}

}  // namespace weft::files
