#include "weft/frontend/files/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include <boost/endian/conversion.hpp>

#include "weft/frontend/primitives.h"
#include "weft/runtime/check.h"

namespace weft::files {
namespace {

constexpr size_t kDataAlignment = 64;
/// Only structured arrays need more.
constexpr uint64_t kLongestHeader = 1 << 20;
/// In the order of `DType`. NumPy has no bfloat16.
constexpr std::array<std::string_view, kDTypes.size()> kTypeCodes{"b1", "u1", "i1", "i2", "i4",
                                                                  "i8", "f2", "",   "f4", "f8"};

struct Header {
  std::string_view descr;
  bool is_fortran_order;
  IntList sizes;
};

/// Reads `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`, however it is spelt.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> is_fortran_order;
    std::optional<IntList> sizes;
    items("{", "}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        WEFT_CHECK(!accept("["), "it holds a structured array, for which Weft has no dtype");
        descr = string();
      } else if (key == "fortran_order") {
        is_fortran_order = accept("True");
        check(*is_fortran_order || accept("False"), "True or False");
      } else {
        WEFT_CHECK(key == "shape", "its header is damaged: unknown key ", excerpt(key));
        items("(", ")", [&, &list = sizes.emplace()] { list.push_back(integer()); });
      }
    });
    skip_spaces();
    check(rest_.empty(), "nothing more");
    if (!descr || !is_fortran_order || !sizes)
      fail("its header is damaged: it lacks 'descr', 'fortran_order' or 'shape'");
    return {*descr, *is_fortran_order, *sizes};
  }

 private:
  void check(bool condition, std::string_view expected) const {
    WEFT_CHECK(condition, "its header is damaged: expected ", expected, " at ",
               excerpt(rest_.substr(0, 20)));
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) { check(accept(token), token); }

  void items(std::string_view open, std::string_view close, const std::function<void()>& item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    check(quote != '\0' && end != std::string_view::npos, "a string");
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  int64_t integer() {
    skip_spaces();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    check(error == std::errc(), "a size");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // From Python 2.
    return value;
  }

  std::string_view rest_;
};

DType dtype_described_by(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  WEFT_CHECK(!code.starts_with('O'), "it holds pickled Python objects, which Weft does not run");
  const auto* known = std::ranges::find(kTypeCodes, code);
  WEFT_CHECK(!code.empty() && known != kTypeCodes.end(), "Weft has no dtype ", excerpt(descr),
             "; convert the array with astype() first");
  return static_cast<DType>(known - kTypeCodes.begin());
}

template <class Word>
void swap_bytes(const Buffer& buffer) {
  for (Word& word : std::span(reinterpret_cast<Word*>(buffer.data()), buffer.size() / sizeof(Word)))
    boost::endian::big_to_native_inplace(word);
}

void from_big_endian(const Buffer& buffer, DType dtype) {
  if (size_of(dtype) == 2) swap_bytes<uint16_t>(buffer);
  if (size_of(dtype) == 4) swap_bytes<uint32_t>(buffer);
  if (size_of(dtype) == 8) swap_bytes<uint64_t>(buffer);
}

/// The row-major tensor whose transpose is `x`.
Tensor with_axes_reversed(const Tensor& x) {
  IntList axes = axis_range(x.dim());
  std::ranges::reverse(axes);
  return Tensor(detail::permute(x.value(), axes));
}

}  // namespace

Tensor read_npy(uint64_t size, const std::function<void(std::span<char>)>& read) {
  const auto take = [&](uint64_t count) {
    WEFT_CHECK(count <= size, "it is truncated within its header");
    std::string text(count, '\0');
    read(text);
    size -= count;
    return text;
  };
  WEFT_CHECK(take(kNpyMagic.size()) == kNpyMagic, "it is not a .npy array");
  const uint64_t major = decode_integer(take(1));
  const uint64_t minor = decode_integer(take(1));
  WEFT_CHECK(major >= 1 && major <= 3 && minor == 0, "unknown .npy version ", major, '.', minor);
  const uint64_t length = decode_integer(take(major == 1 ? 2 : 4));
  WEFT_CHECK(length <= kLongestHeader, "its header is damaged: it would take ", length, " bytes");
  const std::string text = take(length);
  Header header = HeaderParser(text).parse();

  const DType dtype = dtype_described_by(header.descr);
  const uint64_t bytes = checked_byte_count(dtype, header.sizes);
  WEFT_CHECK(bytes <= size, "it is truncated: ", dtype, ' ', header.sizes, " takes ", bytes,
             " bytes, but only ", size, " follow the header");
  WEFT_CHECK(bytes == size, size - bytes, " stray bytes follow its array");
  auto buffer = std::make_shared<Buffer>(bytes);
  read(chars_of(*buffer));
  if (header.descr.starts_with('>')) from_big_endian(*buffer, dtype);

  if (!header.is_fortran_order) return adopt(dtype, header.sizes, std::move(buffer));
  std::ranges::reverse(header.sizes);
  return with_axes_reversed(adopt(dtype, header.sizes, std::move(buffer)));
}

Tensor read_npy(std::string_view file) {
  return read_npy(file.size(), [&](std::span<char> next) {
    file.remove_prefix(file.copy(next.data(), next.size()));
  });
}

std::string npy_header(const Entry& entry) {
  const std::string_view code = kTypeCodes[static_cast<int>(entry.dtype)];
  WEFT_CHECK(!code.empty(), "NumPy has no ", entry.dtype, ", the dtype of ", excerpt(entry.name),
             "; convert it with to(kFloat32), or save it as .safetensors");
  std::string shape;
  for (const int64_t size : entry.sizes)
    shape += (shape.empty() ? "" : ", ") + std::to_string(size);
  if (entry.sizes.size() == 1) shape += ',';
  std::string text = concat("{'descr': '", size_of(entry.dtype) == 1 ? '|' : '<', code,
                            "', 'fortran_order': False, 'shape': (", shape, "), }");

  const std::string start = concat(kNpyMagic, '\1', '\0');
  constexpr size_t kLengthBytes = 2;
  text.append(-(start.size() + kLengthBytes + text.size() + 1) % kDataAlignment, ' ');
  text += '\n';
  return start + encode_integer(text.size(), kLengthBytes) + text;
}

}  // namespace weft::files
