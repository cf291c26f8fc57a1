#include "weft/frontend/files/disk.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "weft/runtime/check.h"

namespace weft::files {
namespace {

namespace fs = std::filesystem;

/// Below this, reading costs less than mapping.
constexpr int64_t kSmallestMapped = int64_t{64} << 10;
/// The disk starts on each piece of this size while the next is copied.
constexpr size_t kWriteBackBytes = size_t{8} << 20;

void check_system(bool succeeded, const char* action) {
  const int error = errno;
  WEFT_CHECK(succeeded, "cannot ", action, ": ", std::generic_category().message(error));
}

/// Null, with `errno` set, if it fails. Unlike `fopen`, this takes any flags.
File open_file(const fs::path& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) return nullptr;
  File file(fdopen(descriptor, (flags & O_ACCMODE) == O_RDONLY ? "r" : "w"));
  if (!file) close(descriptor);
  return file;
}

/// Unlike `fs::canonical`, this also follows a link to a file that does not exist yet.
fs::path behind_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

fs::path unused_name_beside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() / concat(".weft-", random(), '-', random());
}

std::string link_to(FILE* file) { return "/proc/self/fd/" + std::to_string(fileno(file)); }

}  // namespace

BufferRef read_or_map(const fs::path& path) {
  const File file = open_file(path, O_RDONLY | O_NONBLOCK);  // Opening a pipe would wait.
  struct stat status{};
  check_system(file && fstat(fileno(file.get()), &status) == 0, "open it");
  WEFT_CHECK(S_ISREG(status.st_mode), "it is not a regular file");
  const int64_t size = status.st_size;

  if (size < kSmallestMapped) {
    auto buffer = std::make_shared<Buffer>(size);
    const ssize_t count = read(fileno(file.get()), buffer->data(), size);
    check_system(count >= 0, "read it");
    WEFT_CHECK(count == size, "it was truncated while it was being read");
    return buffer;
  }
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                     fileno(file.get()), 0);
  check_system(start != MAP_FAILED, "map it");
  return std::make_shared<Buffer>(start, size, [size](void* mapped) { munmap(mapped, size); });
}

Replacement::Temporary::~Temporary() {
  if (!path.empty()) unlink(path.c_str());
}

Replacement::Replacement(const fs::path& path) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  check_system(exists || (errno == ENOENT && path.has_filename()), "open it");
  if (exists && !S_ISREG(old.st_mode)) {
    file_ = open_file(path, O_WRONLY);
    check_system(file_ != nullptr, "open it");
    return;
  }
  // A rename would not respect a file's being read-only.
  check_system(!exists || faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0, "replace it");
  target_ = behind_links(fs::absolute(path));
  create_beside_target();
  (void)setvbuf(file_.get(), reinterpret_cast<char*>(pending_.data()), _IOFBF, pending_.size());
  if (!exists) return;

  // Only root may give a file away, and some file systems have neither owners nor modes.
  const int descriptor = fileno(file_.get());
  const auto is_done = [](int result) { return result == 0 || errno == EPERM || errno == ENOTSUP; };
  [[maybe_unused]] const bool keeps_group =
      fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, -1, old.st_gid) == 0;
  check_system(is_done(fchmod(descriptor, old.st_mode & ALLPERMS)), "keep its permissions");
}

void Replacement::create_beside_target() {
  // A file with no name vanishes even if the process is killed. NFS, for one, cannot make it.
  file_ = open_file(target_.parent_path(), O_WRONLY | O_TMPFILE);
  if (file_ && access(link_to(file_.get()).c_str(), F_OK) == 0) return;
  fs::path name = unused_name_beside(target_);
  file_.reset();
  file_ = open_file(name, O_WRONLY | O_CREAT | O_EXCL);
  check_system(file_ != nullptr, "create a file in its folder");
  temporary_.path = std::move(name);
}

void Replacement::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t count = std::min(bytes.size(), kWriteBackBytes);
    check_system(fwrite(bytes.data(), 1, count, file_.get()) == count, "write it");
    bytes.remove_prefix(count);
    bytes_since_write_back_ += count;
    if (bytes_since_write_back_ < kWriteBackBytes) continue;
    sync_file_range(fileno(file_.get()), 0, 0, SYNC_FILE_RANGE_WRITE);  // `fsync` reports errors.
    bytes_since_write_back_ = 0;
  }
}

int64_t Replacement::position() const {
  const int64_t offset = ftello(file_.get());
  check_system(offset >= 0, "seek in it");
  return offset;
}

void Replacement::seek(int64_t offset, int whence) {
  check_system(fseeko(file_.get(), offset, whence) == 0, "write it");
}

void Replacement::commit() {
  check_system(fflush(file_.get()) == 0, "write it");
  if (target_.empty()) return;
  check_system(fsync(fileno(file_.get())) == 0, "write it");
  if (temporary_.path.empty()) {  // A link cannot replace a name, so it needs one of its own.
    fs::path name = unused_name_beside(target_);
    const std::string link = link_to(file_.get());
    check_system(linkat(AT_FDCWD, link.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0,
                 "create a file in its folder");
    temporary_.path = std::move(name);
  }
  check_system(rename(temporary_.path.c_str(), target_.c_str()) == 0, "replace it");
  temporary_.path.clear();
  // The old file is gone, so it is too late to fail; and not every folder can be read or synced.
  if (const File folder = open_file(target_.parent_path(), O_RDONLY | O_DIRECTORY))
    fsync(fileno(folder.get()));
}

}  // namespace weft::files
