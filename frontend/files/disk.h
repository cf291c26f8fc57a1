#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

#include "weft/runtime/buffer.h"

namespace weft::files {

/// A file's bytes. A large file is mapped privately, so writing to the buffer never changes it.
BufferRef read_or_map(const std::filesystem::path& path);

struct CloseFile {
  void operator()(FILE* file) const { (void)fclose(file); }
};
using File = std::unique_ptr<FILE, CloseFile>;

/// A new file that takes the place of `path` on `commit`, and otherwise leaves no trace. A symbolic
/// link is followed; a pipe or a device is written to, since it cannot be replaced.
class Replacement {
 public:
  explicit Replacement(const std::filesystem::path& path);

  void write(std::string_view bytes);
  int64_t position() const;
  void seek(int64_t offset, int whence);

  /// Returns once the contents and the name are on the disk.
  void commit();

 private:
  /// A name that is removed unless it is cleared first.
  struct Temporary {
    std::filesystem::path path;
    ~Temporary();
  };

  void create_beside_target();

  /// Empty for a pipe or a device.
  std::filesystem::path target_;
  /// Empty while the file has no name.
  Temporary temporary_;
  /// Gathers small writes, such as libzip's. It must outlive `file_`.
  Buffer pending_{int64_t{512} << 10};
  File file_;
  size_t bytes_since_write_back_ = 0;
};

}  // namespace weft::files
