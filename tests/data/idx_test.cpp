#include <unistd.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <catch2/catch.hpp>
#include <weft/weft.h>

using namespace weft;
using namespace std::string_literals;
using Catch::Contains;

namespace {

std::string header(char type, const std::vector<uint32_t>& sizes) {
  std::string bytes{0, 0, type, static_cast<char>(sizes.size())};
  for (const uint32_t size : sizes) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(size >> shift);
  }
  return bytes;
}

std::string gzipped(std::string bytes) {
  z_stream stream{};
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY);
  std::string out(deflateBound(&stream, bytes.size()), 0);
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

struct ScratchFile {
  std::string path =
      std::filesystem::temp_directory_path() / ("weft-idx-" + std::to_string(getpid()));

  ~ScratchFile() { std::filesystem::remove(path); }

  Tensor load(const std::string& bytes) const {
    std::ofstream(path, std::ios::binary) << bytes;
    return data::load_idx(path);
  }

  void check_refused(const std::string& bytes, const std::string& cause) const {
    CHECK_THROWS_AS(load(bytes), Error);
    CHECK_THROWS_WITH(data::load_idx(path), Contains(path) && Contains(cause));
  }
};

}  // namespace

TEST_CASE_METHOD(ScratchFile, "load_idx reads plain and gzipped files") {
  const std::string bytes = header(0x08, {2, 3}) + "\x00\x01\x02\x7f\x80\xff"s;
  const Tensor t = load(GENERATE(false, true) ? gzipped(bytes) : bytes);
  CHECK(t.dtype() == kUInt8);
  CHECK(t.sizes() == IntList{2, 3});
  CHECK(t.to_vector<uint8_t>() == std::vector<uint8_t>{0, 1, 2, 127, 128, 255});
}

TEST_CASE_METHOD(ScratchFile, "load_idx reads every dtype as big-endian") {
  const auto check = [&](char type, const std::string& data, DType dtype,
                         const std::vector<double>& expected) {
    const Tensor t = load(header(type, {2}) + data);
    CHECK(t.dtype() == dtype);
    CHECK(t.to_vector<double>() == expected);
  };
  check(0x09, "\x7f\x80"s, kInt8, {127, -128});
  check(0x0B, "\x01\x02\xff\xfe"s, kInt16, {0x0102, -2});
  check(0x0C, "\x01\x02\x03\x04\xff\xff\xff\xfe"s, kInt32, {0x01020304, -2});
  check(0x0D, "\x3f\xc0\0\0\xc1\x20\0\0"s, kFloat32, {1.5, -10});
  check(0x0E, "\x3f\xf8\0\0\0\0\0\0\xc0\x24\0\0\0\0\0\0"s, kFloat64, {1.5, -10});
}

TEST_CASE_METHOD(ScratchFile, "load_idx reads scalars and empty tensors") {
  CHECK(load(header(0x08, {}) + "\x07").item<int>() == 7);
  CHECK(load(header(0x0D, {0, 28})).sizes() == IntList{0, 28});
}

TEST_CASE_METHOD(ScratchFile, "load_idx checks a large file to its last byte") {
  const uint32_t size = GENERATE(100'000, (1 << 20) - 1, 1 << 20, (1 << 20) + 1, 2 << 20);
  std::vector<uint8_t> values(size);
  for (uint32_t i = 0; i < size; ++i) values[i] = i % 251;
  const std::string bytes = gzipped(header(0x08, {size}).append(values.begin(), values.end()));

  CHECK((load(bytes).to_vector<uint8_t>() == values));
  check_refused(bytes.substr(0, bytes.size() - 6), "ends inside its compressed data");
  std::string wrong_checksum = bytes;
  wrong_checksum[bytes.size() - 6] ^= 1;
  check_refused(wrong_checksum, "corrupt");
}

TEST_CASE_METHOD(ScratchFile, "load_idx refuses a file that is cut anywhere") {
  const std::string plain = header(0x0B, {2, 2}) + "abcdefgh";
  const std::string bytes = GENERATE(false, true) ? gzipped(plain) : plain;
  for (size_t length = 0; length < bytes.size(); ++length) {
    CAPTURE(length);
    check_refused(bytes.substr(0, length), "the file ends");
  }
}

TEST_CASE_METHOD(ScratchFile, "load_idx names the file and what is wrong with it") {
  CHECK_THROWS_WITH(data::load_idx(path), Contains(path) && Contains("No such file"));
  CHECK_THROWS_WITH(data::load_idx("/"), Contains("Is a directory"));
  check_refused("<html>404</html>", "not an IDX file");
  check_refused(gzipped("label,pixel1"), "not an IDX file");
  check_refused(header(0x0A, {1}) + "a", "not an IDX file");
  check_refused(header(0x08, {4}) + "abc", "ends after 3 of its 4 bytes");
  check_refused(header(0x08, {2}) + "abc", "goes on after its 2 bytes");
}

TEST_CASE_METHOD(ScratchFile, "load_idx does not believe absurd sizes") {
  check_refused(header(0x08, {1 << 23, 1 << 23}) + "abc", "ends after 3 of its 70368744177664");
  check_refused(header(0x0E, {UINT32_MAX, UINT32_MAX, UINT32_MAX}), "too large");
  check_refused(header(0x08, {0, UINT32_MAX, UINT32_MAX, UINT32_MAX}), "too large");
  check_refused(header(0x08, std::vector<uint32_t>(17, 1)) + "a", "17 dimensions");
}
