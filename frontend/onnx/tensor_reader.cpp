#include "weft/frontend/onnx/tensor_reader.h"

#include <algorithm>
#include <charconv>

#include "weft/frontend/files/disk.h"
#include "weft/frontend/files/elements.h"
#include "weft/frontend/onnx/message.h"
#include "weft/frontend/onnx/types.h"
#include "weft/frontend/primitives.h"

namespace weft::onnx {
namespace {

namespace fs = std::filesystem;
using files::excerpt;

/// A tensor's fields. Its elements are in one of the last five.
struct Fields {
  std::string name;
  int64_t type = 0;
  std::vector<int64_t> sizes;
  bool is_external = false;

  std::map<std::string, std::string> external;
  std::string_view raw;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;
};

std::pair<std::string, std::string> parse_key_and_value(std::string_view bytes) {
  enum class Field { kKey = 1, kValue = 2 };
  std::pair<std::string, std::string> entry;
  for (Message message(bytes); message.next();) {
    if (message.field<Field>() == Field::kKey)
      entry.first = message.text();
    else if (message.field<Field>() == Field::kValue)
      entry.second = message.text();
  }
  return entry;
}

Fields parse_fields(std::string_view bytes) {
  enum class Field {
    kSizes = 1,
    kType = 2,
    kFloats = 4,
    kInt32s = 5,
    kInt64s = 7,
    kName = 8,
    kRaw = 9,
    kDoubles = 10,
    kExternal = 13,
    kLocation = 14
  };
  Fields fields;
  for (Message message(bytes); message.next();) {
    switch (message.field<Field>()) {
      case Field::kSizes:
        message.append_integers(fields.sizes);
        break;
      case Field::kType:
        fields.type = message.integer();
        break;
      case Field::kFloats:
        message.append_reals<float>(fields.floats);
        break;
      case Field::kInt32s:
      case Field::kInt64s:
        message.append_integers(fields.integers);
        break;
      case Field::kName:
        fields.name = message.text();
        break;
      case Field::kRaw:
        fields.raw = message.bytes();
        break;
      case Field::kDoubles:
        message.append_reals<double>(fields.doubles);
        break;
      case Field::kExternal:
        fields.external.insert(parse_key_and_value(message.bytes()));
        break;
      case Field::kLocation:
        fields.is_external = message.integer() == 1;
        break;
    }
  }
  return fields;
}

template <class T>
std::string_view bytes_of(const std::vector<T>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)};
}

BufferRef inline_elements(const Fields& fields, DType dtype) {
  if (!fields.raw.empty()) return files::buffer_with(fields.raw);
  if (dtype == kFloat32) return files::buffer_with(bytes_of(fields.floats));
  if (dtype == kFloat64) return files::buffer_with(bytes_of(fields.doubles));
  // The 16-bit floats are among the integers, as their bits.
  std::string narrowed;
  for (const int64_t bits : fields.integers)
    narrowed += files::encode_integer(bits, size_of(dtype));
  return files::buffer_with(narrowed);
}

/// A lone number is part of a formula, so the passes should see it.
detail::Value as_literal(const Tensor& number) {
  return detail::reshape(detail::scalar(literal(number.item()), number.dtype()),
                         number.sym_sizes());
}

bool is_within(const fs::path& folder, const fs::path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

size_t parse_count(const char* what, const std::string& text) {
  size_t count = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  WEFT_CHECK(error == std::errc() && stop == end, "its ", what, " is ", excerpt(text));
  return count;
}

}  // namespace

StoredTensor TensorReader::read(std::string_view message) {
  const Fields fields = parse_fields(message);
  const std::optional<DType> dtype = find_dtype(fields.type);
  if (!dtype) return {fields.name, fields.type, {}};
  try {
    const int64_t expected = files::checked_byte_count(*dtype, fields.sizes);
    BufferRef buffer = fields.is_external ? external_elements(fields.external, *dtype, expected)
                                          : inline_elements(fields, *dtype);
    WEFT_CHECK(buffer->size() == expected, *dtype, ' ', IntList(fields.sizes), " takes ", expected,
               " bytes, but there are ", buffer->size());
    const Tensor tensor = files::adopt(*dtype, fields.sizes, std::move(buffer));
    return {fields.name, fields.type, tensor.numel() == 1 ? as_literal(tensor) : tensor.value()};
  } catch (const Error& error) {
    fail("the tensor ", excerpt(fields.name), ": ", error.what());
  }
}

BufferRef TensorReader::external_elements(Keys keys, DType dtype, int64_t expected) {
  const std::string& location = keys["location"];
  try {
    auto& [file, lent_until] = opened_[location];
    if (file == nullptr) file = files::read_or_map(locate(location));
    const std::string_view all = files::text_of(*file);
    const size_t offset = keys.contains("offset") ? parse_count("offset", keys["offset"]) : 0;
    const size_t length =
        keys.contains("length") ? parse_count("length", keys["length"]) : expected;
    WEFT_CHECK(offset <= all.size() && length <= all.size() - offset, "it has ", all.size(),
               " bytes, too few for ", length, " from offset ", offset);
    if (offset % size_of(dtype) != 0 || offset < lent_until)
      return files::buffer_with(all.substr(offset, length));
    lent_until = offset + length;
    return std::make_shared<Buffer>(file->data() + offset, length, [file](void*) {});
  } catch (const Error& error) {
    fail("its external data ", excerpt(location), ": ", error.what());
  }
}

fs::path TensorReader::locate(const std::string& location) const {
  constexpr const char* kOutside = "it lies outside the model's folder";
  const fs::path relative = fs::path(location).lexically_normal();
  WEFT_CHECK(!relative.empty() && !location.contains('\0'), "it is no file's name");
  WEFT_CHECK(relative.is_relative() && *relative.begin() != "..", kOutside);
  try {
    const fs::path folder = fs::canonical(fs::absolute(file_).parent_path());
    const fs::path real = fs::canonical(folder / relative);
    // In a Hugging Face cache, the model and its data are both links into one folder of blobs.
    WEFT_CHECK(is_within(folder, real) || real.parent_path() == fs::canonical(file_).parent_path(),
               kOutside);
    return real;
  } catch (const fs::filesystem_error& error) {
    fail("cannot open it: ", error.code().message());
  }
}

}  // namespace weft::onnx
