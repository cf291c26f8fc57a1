#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <system_error>

#include <weft/runtime/check.h>

namespace weft::cli {

/// A private folder in which files are finished before they take their place in its parent.
class Staging {
 public:
  explicit Staging(const std::filesystem::path& parent = std::filesystem::temp_directory_path()) {
    std::string pattern = parent / ".weft-XXXXXX";
    WEFT_CHECK(mkdtemp(pattern.data()) != nullptr, "cannot write in ", parent, ": ",
               std::generic_category().message(errno));
    folder_ = pattern;
  }
  ~Staging() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  std::filesystem::path operator/(const std::filesystem::path& name) const {
    return folder_ / name;
  }

  void append(const std::filesystem::path& name, std::string_view bytes) const {
    std::ofstream file(folder_ / name, std::ios::binary | std::ios::app);
    WEFT_CHECK(file << bytes << std::flush, "cannot write ", name, ": ",
               std::generic_category().message(errno));
  }

  void publish(const std::filesystem::path& name) const {
    std::filesystem::rename(folder_ / name, folder_.parent_path() / name);
  }

 private:
  std::filesystem::path folder_;
};

inline std::string read_text(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  WEFT_CHECK(file.is_open(), "cannot read ", path);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace weft::cli
