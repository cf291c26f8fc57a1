#include "weft/frontend/files/npz.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <exception>

#include "weft/frontend/files/npy.h"
#include "weft/frontend/files/refusals.h"
#include "weft/runtime/check.h"

namespace weft::files {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr std::string_view kMemberMagic = "PK\3\4";
constexpr std::string_view kEndMagic = "PK\5\6";
constexpr size_t kEndRecordBytes = 22;
/// Deflate cannot expand its input by more.
constexpr uint64_t kBestDeflateRatio = 1032;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

struct ZipError : zip_error_t {
  ZipError() : zip_error_t{} { zip_error_init(this); }
  ~ZipError() { zip_error_fini(this); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
};

/// Takes over `source`. Null, with `error` set, if either step failed.
Archive open_archive(zip_source_t* source, int flags, ZipError& error) {
  zip_t* archive = source != nullptr ? zip_open_from_source(source, flags, &error) : nullptr;
  if (archive == nullptr) zip_source_free(source);
  return {archive, zip_discard};
}

std::vector<zip_stat_t> list_members(zip_t* archive) {
  std::vector<zip_stat_t> members(zip_get_num_entries(archive, 0));
  for (zip_uint64_t index = 0; zip_stat_t& member : members)
    WEFT_CHECK(zip_stat_index(archive, index++, 0, &member) == 0, zip_strerror(archive));
  return members;
}

void refuse_pytorch_archive(const std::vector<zip_stat_t>& members) {
  const auto has = [&](std::string_view ending) {
    return std::ranges::any_of(members, [&](const zip_stat_t& member) {
      return std::string_view(member.name).ends_with(ending);
    });
  };
  if (has("/constants.pkl")) refuse_torchscript();
  if (has("/data.pkl")) refuse_pickle();
}

Tensor read_member(zip_t* archive, const zip_stat_t& status, uint64_t archive_bytes) try {
  const bool is_stored = status.comp_method == ZIP_CM_STORE;
  WEFT_CHECK(is_stored || status.comp_method == ZIP_CM_DEFLATE, "its compression method is ",
             status.comp_method, ", but .npz members are stored or deflated");
  WEFT_CHECK(status.comp_size <= archive_bytes &&
                 status.size <= status.comp_size * (is_stored ? 1 : kBestDeflateRatio),
             "it is damaged: the archive cannot hold its ", status.size, " bytes");
  const Member member(zip_fopen_index(archive, status.index, 0), zip_fclose);
  WEFT_CHECK(member, "cannot open it: ", zip_strerror(archive));

  const auto read_some = [&](std::span<char> next) {
    constexpr size_t kPiece = 256 << 10;  // Still in the cache when its checksum is taken.
    const zip_int64_t count = zip_fread(member.get(), next.data(), std::min(next.size(), kPiece));
    WEFT_CHECK(count >= 0, "it is damaged: ", zip_file_strerror(member.get()));
    return count;
  };
  const Tensor tensor = read_npy(status.size, [&](std::span<char> next) {
    while (!next.empty()) {
      const zip_int64_t count = read_some(next);
      WEFT_CHECK(count > 0, "it is truncated");
      next = next.subspan(count);
    }
  });
  // libzip compares checksums only on meeting the end.
  std::array<char, 1> beyond{};
  WEFT_CHECK(read_some(beyond) == 0, "it is damaged: it is longer than the archive says");
  return tensor;
} catch (const Error& error) {
  fail("member ", excerpt(status.name), ": ", error.what());
}

/// Lets libzip write to a `Replacement`, which it sees as an empty file.
class Sink {
 public:
  explicit Sink(Replacement& file) : file_(file) {}

  zip_source_t* source(ZipError& error) { return zip_source_function_create(call, this, &error); }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static zip_int64_t call(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    Sink& sink = *static_cast<Sink*>(self);
    try {
      return sink.obey(command, data, size);
    } catch (...) {  // It must not unwind through C.
      sink.failure_ = std::current_exception();
      zip_error_set(&sink.error_, ZIP_ER_WRITE, 0);
      return -1;
    }
  }

  zip_int64_t obey(zip_source_cmd_t command, void* data, zip_uint64_t size) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&error_, data, size);
      case ZIP_SOURCE_WRITE:
        file_.write({static_cast<const char*>(data), size});
        return static_cast<zip_int64_t>(size);
      case ZIP_SOURCE_TELL_WRITE:
        return file_.position();
      case ZIP_SOURCE_SEEK_WRITE: {
        const auto& seek = *static_cast<const zip_source_args_seek_t*>(data);
        file_.seek(seek.offset, seek.whence);
        return 0;
      }
      default:  // There is nothing to read, and the caller commits or abandons the file.
        return 0;
    }
  }

  Replacement& file_;
  ZipError error_;
  std::exception_ptr failure_;
};

/// libzip reads the header and the elements only when the archive is closed.
void add_member(zip_t* archive, const Entry& entry, std::string_view header) {
  const std::string name = concat(entry.name, kSuffix);
  WEFT_CHECK(name.size() <= UINT16_MAX && !name.contains('\0'),
             "a zip archive cannot hold the name ", excerpt(entry.name));
  std::vector<zip_buffer_fragment_t> parts;
  for (const std::string_view part : {header, entry.bytes()})
    parts.push_back({reinterpret_cast<zip_uint8_t*>(const_cast<char*>(part.data())), part.size()});
  zip_source_t* source = zip_source_buffer_fragment(archive, parts.data(), parts.size(), 0);
  const zip_int64_t index =
      source != nullptr ? zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_UTF_8) : -1;
  if (index < 0) zip_source_free(source);
  // With a fixed date, equal tensors give equal files.
  constexpr zip_uint16_t kFirstOfJanuary1980 = 1 << 5 | 1;
  WEFT_CHECK(index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
                 zip_file_set_dostime(archive, index, 0, kFirstOfJanuary1980, 0) == 0,
             "cannot add ", excerpt(entry.name), ": ", zip_strerror(archive));
}

}  // namespace

bool looks_like_zip(std::string_view file) {
  return file.starts_with(kMemberMagic) || file.starts_with(kEndMagic);
}

TensorMap read_npz(std::string_view file) {
  ZipError error;
  const Archive archive =
      open_archive(zip_source_buffer_create(file.data(), file.size(), 0, &error),
                   ZIP_RDONLY | ZIP_CHECKCONS, error);
  WEFT_CHECK(archive, "it is a truncated or damaged zip archive: ", zip_error_strerror(&error));
  const std::vector<zip_stat_t> members = list_members(archive.get());
  refuse_pytorch_archive(members);
  WEFT_CHECK(!members.empty() || file.starts_with(kEndMagic),
             "it is a damaged zip archive: its directory lists none of its members");

  TensorMap tensors;
  for (const zip_stat_t& member : members) {
    std::string_view name = member.name;
    if (name.ends_with('/') && member.size == 0) continue;  // A folder.
    if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
    WEFT_CHECK(tensors.emplace(name, read_member(archive.get(), member, file.size())).second,
               "the name ", excerpt(name), " appears twice");
  }
  return tensors;
}

void write_npz(const std::vector<Entry>& entries, Replacement& file) {
  if (entries.empty()) {  // libzip writes nothing for an empty archive.
    return file.write(concat(kEndMagic, std::string(kEndRecordBytes - kEndMagic.size(), '\0')));
  }
  std::vector<std::string> headers;
  std::ranges::transform(entries, std::back_inserter(headers), npy_header);

  Sink sink(file);
  ZipError error;
  Archive archive = open_archive(sink.source(error), ZIP_CREATE | ZIP_TRUNCATE, error);
  WEFT_CHECK(archive, "cannot start a zip archive: ", zip_error_strerror(&error));
  for (size_t i = 0; i < entries.size(); ++i) add_member(archive.get(), entries[i], headers[i]);
  if (zip_close(archive.get()) != 0) {
    sink.rethrow_failure();
    fail("cannot write it: ", zip_strerror(archive.get()));
  }
  (void)archive.release();  // Closing freed it.
}

}  // namespace weft::files
