#include "weft/codegen/disk_cache.h"

#include <elf.h>
#include <unistd.h>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Support/xxhash.h>

#include "weft/codegen/files.h"
#include "weft/codegen/settings.h"

// The linker defines this at the start of the loaded image.
extern "C" const Elf64_Ehdr
    __ehdr_start;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

namespace weft::codegen {
namespace {

namespace fs = llvm::sys::fs;

constexpr uint64_t kMostBytes = uint64_t{512} << 20;
constexpr size_t kChecksumLength = 32;

/// The notes of the image that holds this code. They include the linker's hash of all of it.
std::string build_notes() {
  const char* image = reinterpret_cast<const char*>(&__ehdr_start);
  std::string notes;
  for (const Elf64_Phdr& segment :
       llvm::ArrayRef(reinterpret_cast<const Elf64_Phdr*>(image + __ehdr_start.e_phoff),
                      __ehdr_start.e_phnum)) {
    if (segment.p_type == PT_NOTE) notes.append(image + segment.p_vaddr, segment.p_filesz);
  }
  return notes;
}

/// Empty unless the folder exists and nobody else can put code into it.
std::string open_folder() {
  llvm::SmallString<128> path(settings().cache_folder.value_or(""));
  if (path.empty()) {
    if (!llvm::sys::path::cache_directory(path)) return "";
    llvm::sys::path::append(path, "weft");
  }
  fs::file_status status;
  if (fs::make_absolute(path) ||
      fs::create_directories(path, /*IgnoreExisting=*/true, fs::owner_all) ||
      fs::status(path, status))
    return "";
  const bool is_private = status.getUser() == geteuid() &&
                          (status.permissions() & (fs::group_write | fs::others_write)) == 0;
  return is_private ? std::string(path) : "";
}

const std::string& folder() {
  static const std::string& path = *new std::string(open_folder());
  return path;
}

/// `llvm::pruneCache` touches only files with this prefix.
std::string path_of(const std::string& key) { return folder() + "/llvmcache-" + key; }

}  // namespace

std::string cache_key(llvm::ArrayRef<llvm::StringRef> parts) {
  std::string text = build_notes();
  for (const llvm::StringRef part : parts)
    text.append(std::to_string(part.size())).append(":").append(part);
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(text));
  return llvm::utohexstr(hash.high64, true, 16) + llvm::utohexstr(hash.low64, true, 16);
}

std::optional<std::string> read_cache(const std::string& key) {
  if (folder().empty()) return std::nullopt;
  const auto file = llvm::MemoryBuffer::getFile(
      path_of(key), /*IsText=*/false, /*RequiresNullTerminator=*/false, /*IsVolatile=*/true);
  if (!file) return std::nullopt;
  const llvm::StringRef contents = (*file)->getBuffer().substr(kChecksumLength);
  if (!(*file)->getBuffer().starts_with(cache_key({key, contents}))) return std::nullopt;
  return contents.str();
}

void write_cache(const std::string& key, llvm::StringRef contents) {
  if (folder().empty()) return;
  llvm::consumeError(write_file(path_of(key), cache_key({key, contents}).append(contents)));
  llvm::CachePruningPolicy policy;
  policy.MaxSizeBytes = kMostBytes;
  policy.Interval = std::chrono::minutes(1);
  llvm::pruneCache(folder(), policy);
}

}  // namespace weft::codegen
