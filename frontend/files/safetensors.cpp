#include "weft/frontend/files/safetensors.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include <nlohmann/json.hpp>

#include "weft/runtime/check.h"

namespace weft::files {
namespace {

using nlohmann::json;

constexpr size_t kLengthBytes = 8;
/// The format's own limit.
constexpr uint64_t kLongestHeader = 100'000'000;
/// The header is padded so that the elements start on a cache line.
constexpr size_t kDataAlignment = 64;
constexpr std::string_view kMetadataKey = "__metadata__";
/// In the order of `DType`.
constexpr std::array<std::string_view, kDTypes.size()> kDTypeNames{
    "BOOL", "U8", "I8", "I16", "I32", "I64", "F16", "BF16", "F32", "F64"};

/// One tensor of the header. Its offsets count from the header's end.
struct Record {
  std::string name;
  DType dtype;
  IntList sizes;
  int64_t begin;
  int64_t end;
};

json parse_object(std::string_view text, const char* what) {
  json parsed = json::parse(text, nullptr, /*allow_exceptions=*/false);
  WEFT_CHECK(parsed.is_object(), what, " is damaged: it is not a valid JSON object");
  return parsed;
}

const json& field(const json& object, const char* key, json::value_t type) {
  const auto found = object.find(key);
  WEFT_CHECK(found != object.end() && found->type() == type, "'", key, "' is missing, or is no ",
             json(type).type_name());
  return *found;
}

IntList counts(const json& object, const char* key) {
  IntList list;
  for (const json& item : field(object, key, json::value_t::array)) {
    WEFT_CHECK(item.is_number_unsigned() && item.get<uint64_t>() <= INT64_MAX, "'", key,
               "' holds something other than a count");
    list.push_back(item.get<int64_t>());
  }
  return list;
}

Metadata strings(const json& object, const char* key) {
  Metadata result;
  for (const auto& [name, value] : field(object, key, json::value_t::object).items()) {
    WEFT_CHECK(value.is_string(), "in '", key, "', ", excerpt(name), " is not a string");
    result.emplace(name, value.get<std::string>());
  }
  return result;
}

Record parse_record(const std::string& name, const json& description) try {
  const auto dtype_name = field(description, "dtype", json::value_t::string).get<std::string>();
  const auto* known = std::ranges::find(kDTypeNames, dtype_name);
  WEFT_CHECK(known != kDTypeNames.end(), "Weft has no dtype ", excerpt(dtype_name));
  const auto dtype = static_cast<DType>(known - kDTypeNames.begin());
  const IntList sizes = counts(description, "shape");
  const IntList offsets = counts(description, "data_offsets");
  WEFT_CHECK(offsets.size() == 2, "'data_offsets' is not a pair");
  const int64_t bytes = checked_byte_count(dtype, sizes);
  WEFT_CHECK(offsets[1] - offsets[0] == bytes, dtype, ' ', sizes, " takes ", bytes,
             " bytes, but its offsets are ", offsets);
  return {name, dtype, sizes, offsets[0], offsets[1]};
} catch (const Error& error) {
  fail("tensor ", excerpt(name), ": ", error.what());
}

/// Tensors that overlapped would see each other's writes.
void check_tiling(std::vector<Record>& records, int64_t data_bytes) {
  std::ranges::sort(records, {}, [](const Record& r) { return std::tie(r.begin, r.end); });
  int64_t covered = 0;
  for (const Record& record : records) {
    WEFT_CHECK(record.begin == covered, "tensor ", excerpt(record.name),
               record.begin < covered ? " overlaps" : " leaves a gap after", " what precedes it");
    covered = record.end;
  }
  WEFT_CHECK(covered <= data_bytes, "it is truncated: its tensors take ", covered,
             " bytes, but only ", data_bytes, " follow the header");
  WEFT_CHECK(covered == data_bytes, data_bytes - covered, " stray bytes follow its last tensor");
}

BufferRef elements_of(const Record& record, const BufferRef& file, size_t data_start) {
  const size_t start = data_start + record.begin;
  const int64_t bytes = record.end - record.begin;
  if (bytes == 0 || start % size_of(record.dtype) != 0)
    return buffer_with(text_of(*file).substr(start, bytes));
  return std::make_shared<Buffer>(file->data() + start, bytes, [file](void*) {});
}

std::string header_of(const std::vector<Entry>& entries, const Metadata& metadata) try {
  json header = json::object();
  if (!metadata.empty()) header[kMetadataKey] = metadata;
  for (size_t offset = 0; const Entry& entry : entries) {
    WEFT_CHECK(entry.name != kMetadataKey, "safetensors reserves the name ", kMetadataKey);
    const size_t begin = std::exchange(offset, offset + entry.bytes().size());
    json& record = header[entry.name];
    record["dtype"] = kDTypeNames[static_cast<int>(entry.dtype)];
    record["shape"] = entry.sizes.vec();
    record["data_offsets"] = std::array{begin, offset};
  }
  return header.dump();
} catch (const json::type_error&) {
  fail("names and metadata must be valid UTF-8");
}

}  // namespace

bool looks_like_safetensors(std::string_view file) {
  return file.size() > kLengthBytes && file[kLengthBytes] == '{' &&
         decode_integer(file) <= UINT32_MAX;
}

Contents read_safetensors(const BufferRef& file) {
  const std::string_view bytes = text_of(*file);
  WEFT_CHECK(bytes.size() >= kLengthBytes, "it is truncated: it has only ", bytes.size(), " bytes");
  const uint64_t length = decode_integer(bytes);
  WEFT_CHECK(length <= kLongestHeader,
             "it is damaged, or is not a safetensors, .npy or .npz file: as safetensors, its "
             "header would take ",
             length, " bytes");
  const size_t data_start = kLengthBytes + length;
  WEFT_CHECK(data_start <= bytes.size(), "it is truncated: its header ends at byte ", data_start,
             ", but it has only ", bytes.size());
  const json header = parse_object(bytes.substr(kLengthBytes, length), "its header");

  Contents contents;
  std::vector<Record> records;
  for (const auto& [name, description] : header.items()) {
    if (name != kMetadataKey) {
      records.push_back(parse_record(name, description));
    } else if (!description.is_null()) {
      contents.metadata = strings(header, name.c_str());
    }
  }
  check_tiling(records, file->size() - data_start);
  for (const Record& record : records) {
    contents.tensors.emplace(
        record.name, adopt(record.dtype, record.sizes, elements_of(record, file, data_start)));
  }
  return contents;
}

void write_safetensors(std::vector<Entry> entries, const Metadata& metadata,
                       const std::function<void(std::string_view)>& write) {
  // The format allows no padding between tensors, but with the widest first each is aligned.
  std::ranges::sort(entries, {}, [](const Entry& entry) {
    return std::pair(-size_of(entry.dtype), std::string_view(entry.name));
  });
  std::string header = header_of(entries, metadata);
  header.append(-(kLengthBytes + header.size()) % kDataAlignment, ' ');
  WEFT_CHECK(header.size() <= kLongestHeader, "the names and metadata take ", header.size(),
             " bytes, but safetensors allows ", kLongestHeader);
  write(encode_integer(header.size(), kLengthBytes));
  write(header);
  for (const Entry& entry : entries) write(entry.bytes());
}

std::map<std::string, std::vector<std::string>> read_shard_index(std::string_view file) {
  WEFT_CHECK(file.size() <= kLongestHeader, "it is too long for an index of shards");
  std::map<std::string, std::vector<std::string>> shards;
  for (const auto& [name, shard] : strings(parse_object(file, "the index"), "weight_map"))
    shards[shard].push_back(name);
  return shards;
}

}  // namespace weft::files
