#include "weft/nn/data/idx.h"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <memory>
#include <new>
#include <system_error>
#include <vector>

#include "weft/frontend/primitives.h"
#include "weft/runtime/check.h"

namespace weft::data {
namespace {

constexpr int64_t kChunkBytes = int64_t{1} << 20;
constexpr int64_t kMostBytes = int64_t{1} << 47;  // A process's whole address space.

/// An open file. zlib passes one that is not gzipped through unchanged.
class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path), file_(gzopen(path.c_str(), "rbe")) {
    if (!file_) refuse(std::generic_category().message(errno));
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    fail("load_idx: ", path_, ": ", cause...);
  }

  uint32_t header_word() {
    std::vector<uint8_t> bytes;
    if (!append(bytes, 4)) refuse("the file ends inside its header");
    uint32_t word = 0;
    for (const uint8_t byte : bytes) word = word << 8 | byte;
    return word;
  }

  /// The rest of the file. Memory grows with what is really there, not with what was promised.
  std::vector<uint8_t> rest(int64_t promised) {
    std::vector<uint8_t> bytes;
    while (promised - std::ssize(bytes) > kChunkBytes && append(bytes, kChunkBytes)) continue;
    // zlib is only sure to verify the checksum when one read runs past the end of the data.
    append(bytes, std::min(promised - std::ssize(bytes), kChunkBytes) + 1);
    if (std::ssize(bytes) < promised)
      refuse("the file ends after ", bytes.size(), " of its ", promised, " bytes of data");
    if (std::ssize(bytes) > promised)
      refuse("the file goes on after its ", promised, " bytes of data");
    return bytes;
  }

 private:
  /// Returns whether the file still had `count` bytes.
  bool append(std::vector<uint8_t>& bytes, int64_t count) {
    const size_t start = bytes.size();
    bytes.resize(start + count);
    const int read = gzread(file_.get(), &bytes[start], count);
    const int system_error = errno;
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) refuse(std::generic_category().message(system_error));
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR) refuse("the file ends inside its compressed data");
    if (status != Z_OK) refuse("the compressed data is corrupt");
    bytes.resize(start + read);
    return read == count;
  }

  struct Close {
    void operator()(gzFile file) const { gzclose(file); }
  };

  std::string path_;
  std::unique_ptr<gzFile_s, Close> file_;
};

/// A file starts with two zero bytes, a code for its dtype, and its rank.
DType element_type(const Reader& reader, uint32_t magic) {
  switch (magic >> 8) {
    case 0x08:
      return kUInt8;
    case 0x09:
      return kInt8;
    case 0x0B:
      return kInt16;
    case 0x0C:
      return kInt32;
    case 0x0D:
      return kFloat32;
    case 0x0E:
      return kFloat64;
    default:
      reader.refuse("not an IDX file");
  }
}

int64_t byte_count(const Reader& reader, const IntList& sizes, DType dtype) {
  // An empty axis does not excuse the others, whose product still becomes a stride.
  int64_t bytes = size_of(dtype);
  for (const int64_t size : sizes) {
    if (size > kMostBytes / bytes) reader.refuse("the shape ", sizes, " is too large");
    bytes *= std::max<int64_t>(size, 1);
  }
  return std::ranges::count(sizes, 0) == 0 ? bytes : 0;
}

BufferRef from_big_endian(const std::vector<uint8_t>& bytes, int width) {
  auto buffer = std::make_shared<Buffer>(std::ssize(bytes));
  auto* out = reinterpret_cast<uint8_t*>(buffer->data());
  std::ranges::copy(bytes, out);
  if (std::endian::native == std::endian::little && width > 1) {
    for (size_t at = 0; at < bytes.size(); at += width) std::reverse(out + at, out + at + width);
  }
  return buffer;
}

}  // namespace

Tensor load_idx(const std::string& path) {
  Reader reader(path);
  const uint32_t magic = reader.header_word();
  const DType dtype = element_type(reader, magic);
  const int rank = static_cast<uint8_t>(magic);
  if (rank > kMaxRank) reader.refuse(rank, " dimensions are more than ", kMaxRank);

  IntList sizes;
  for (int axis = 0; axis < rank; ++axis) sizes.push_back(reader.header_word());
  const int64_t bytes = byte_count(reader, sizes, dtype);
  try {
    return Tensor(detail::data(dtype, sizes, from_big_endian(reader.rest(bytes), size_of(dtype))));
  } catch (const std::bad_alloc&) {
    reader.refuse("not enough memory for ", bytes, " bytes");
  }
}

}  // namespace weft::data
