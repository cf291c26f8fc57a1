#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "files/support.h"

namespace weft::test {
namespace {

using Catch::Contains;

void check_refused(const std::string& bytes, const std::string& cause) {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "bad";
  write_file(path, bytes);
  CHECK_THROWS_WITH(load_file(path), Contains(path) && Contains(cause));
}

std::string npy(const std::string& header) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header;
}

int64_t files_in(const ScratchFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

/// Makes writes fail as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &old_);
    const rlimit limit{bytes, old_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_);
    (void)std::signal(SIGXFSZ, handler_);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;

 private:
  sighandler_t handler_;
  rlimit old_{};
};

TEST_CASE("what Weft cannot load is named") {
  check_refused(read_file(sample("complex.npy")), "no dtype '<c8'");
  check_refused(read_file(sample("objects.npy")), "pickled");
  check_refused(read_file(sample("structured.npy")), "structured");
  check_refused(read_file(sample("float8.safetensors")), "tensor 'w': Weft has no dtype 'F8_E4M3'");
  check_refused(read_file(sample("state_dict.pt")), "torch.load(");
  check_refused(read_file(sample("plain.pkl")), "pickle");
  check_refused(read_file(sample("script.pt")), "torch.jit.load(");
  check_refused("version https://git-lfs.github.com/spec/v1\n", "git lfs pull");
  check_refused("<!DOCTYPE html>", "not a safetensors, .npy or .npz file");
  check_refused("", "empty");
  CHECK_THROWS_WITH(load(sample("absent")), Contains("absent") && Contains("No such file"));
  CHECK_THROWS_WITH(load(sample("")), Contains("directory"));
  CHECK_THROWS_WITH(load(sample("stored.npz")), Contains("holds 9 tensors"));
}

TEST_CASE("a header that lies is refused before anything is allocated") {
  const auto with = [](const std::string& shape, const std::string& offsets) {
    return R"("dtype":"U8","shape":)" + shape + R"(,"data_offsets":)" + offsets;
  };
  const auto check = [](const std::string& a, const std::string& cause) {
    check_refused(safetensors(R"({"a":{)" + a + "}}", "1234"), cause);
  };
  check(with("[5]", "[0,4]"), "takes 5 bytes");
  check(with("[-4]", "[0,4]"), "other than a count");
  check(with("[4294967296,4294967296]", "[0,0]"), "too large");
  check(with("[1000000000000]", "[0,1000000000000]"), "truncated");
  check(with("[3]", "[1,4]"), "gap");
  check(with("[3]", "[0,3]"), "stray");
  check(with("[4]", "[0,4]") + R"(},"b":{)" + with("[2]", "[2,4]"), "overlaps");
  check(with("[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,4]", "[0,4]"), "17 dimensions");
  check(R"("dtype":"U8")", "'shape' is missing");
  check("{", "JSON");

  const std::string start = "{'descr': '<f4', 'fortran_order': False, ";
  check_refused(npy(start + "'shape': (1000000000000,)}"), "truncated");
  check_refused(npy(start + "'shape': (-1,)}"), "negative");
  check_refused(npy(start + "'shape': (99999999999999999999,)}"), "expected a size");
  check_refused(npy(start + "}"), "lacks");
}

TEST_CASE("a file that is cut anywhere is refused") {
  const std::string name = GENERATE("dtypes.safetensors", "version2.npy", "list.npz");
  const std::string whole = read_file(sample(name));
  for (size_t size = 1; size < whole.size(); ++size) {
    INFO(name << " cut to " << size);
    std::istringstream cut(whole.substr(0, size));
    REQUIRE_THROWS_WITH(load_file(cut), Contains("truncated"));
  }
}

TEST_CASE("an archive with any byte changed is refused, or gives the same elements") {
  const std::string name = GENERATE("list.npz", "zip64.npz");
  const std::string whole = read_file(sample(name));
  const TensorMap expected = load_file(sample(name));
  for (size_t position = 0; position < whole.size(); ++position) {
    INFO(name << " changed at " << position);
    std::string bytes = whole;
    bytes[position] ^= 0x10;
    std::istringstream changed(bytes);
    try {
      const TensorMap loaded = load_file(changed);
      REQUIRE(identical(loaded, expected));
    } catch (const Error& error) {
      REQUIRE_THAT(error.what(), Catch::StartsWith("load: stream: "));
    }
  }
}

TEST_CASE("a failed save leaves the old file whole, and nothing else") {
  const ScratchFolder folder;
  const fs::path path = folder.path() / GENERATE("x.safetensors", "x.npy", "x.npz");
  save(counting(kFloat32), path);
  const std::string old = read_file(path);

  // The small one fails only when it is flushed.
  for (const Tensor& tensor : {arange(200), arange(1 << 16)}) {
    eval(tensor);
    const auto save_on_full_disk = [&] {
      const FileSizeLimit limit(1000);
      save(tensor, path);
    };
    CHECK_THROWS_WITH(save_on_full_disk(), Contains(path) && Contains("File too large"));
  }
  CHECK_THROWS_WITH(save(Tensor(), path), Contains("undefined"));
  CHECK_THROWS_WITH(save(arange(3).index_select(0, tensor({3})), path), Contains("index"));
  CHECK_THROWS_WITH(save({{"a", ones({1})}, {"a", ones({1})}}, path), Contains("twice"));
  CHECK_THROWS_AS(save({{"\xff", ones({1})}, {"b", ones({1})}}, path), Error);
  if (path.extension() != ".safetensors") {
    CHECK_THROWS_WITH(save(counting(kBFloat16), path), Contains("NumPy has no bfloat16"));
    CHECK_THROWS_WITH(save({{"a", ones({1})}}, path, {{"k", "v"}}), Contains("metadata"));
  }
  CHECK_THROWS_WITH(save(ones({1}), folder.path()), Contains("Is a directory"));
  CHECK_THROWS_WITH(save(ones({1}), folder.path() / "absent" / "x"), Contains("No such file"));
  CHECK(read_file(path) == old);
  CHECK(files_in(folder) == 1);
}

TEST_CASE("saving follows a link and keeps permissions") {
  const ScratchFolder folder;
  const fs::path link = folder.path() / "latest";
  const fs::path target = folder.path() / std::string(255, 'x');
  fs::create_symlink(target.filename(), link);
  save(counting(kInt8), link);
  constexpr fs::perms kUnusual = fs::perms::owner_all | fs::perms::group_write;
  fs::permissions(target, kUnusual);
  save(counting(kInt16), link);
  CHECK(fs::is_symlink(link));
  CHECK(fs::status(target).permissions() == kUnusual);
  CHECK(identical(load(target), counting(kInt16)));
  CHECK(files_in(folder) == 2);

  fs::create_symlink("loop", folder.path() / "loop");
  CHECK_THROWS_WITH(save(ones({1}), folder.path() / "loop"), Contains("symbolic links"));
}

TEST_CASE("saving writes into a pipe, and loading does not wait for one") {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "pipe";
  REQUIRE(mkfifo(path.c_str(), 0600) == 0);
  CHECK_THROWS_WITH(load(path), Contains("not a regular file"));
  std::fstream keeps_open(path, std::ios::in | std::ios::out);
  std::ifstream reader(path);
  save(counting(kInt8), path);
  keeps_open.close();
  CHECK(identical(load(reader), counting(kInt8)));
  CHECK(fs::is_fifo(path));
}

}  // namespace
}  // namespace weft::test
