#include <algorithm>
#include <istream>
#include <ostream>

#include "weft/frontend/autograd.h"
#include "weft/frontend/files/elements.h"
#include "weft/runtime/check.h"

namespace weft {

int64_t write_raw(const Tensor& tensor, std::ostream& out) {
  WEFT_CHECK(tensor.defined(), "write_raw: the tensor is undefined");
  const files::Entry entry = files::computed_entry(tensor);
  const std::string_view bytes = entry.bytes();
  WEFT_CHECK(out.write(bytes.data(), bytes.size()).flush(), "write_raw: cannot write ", entry.dtype,
             ' ', entry.sizes, " to the stream");
  return tensor.numel();
}

int64_t read_raw(const Tensor& tensor, std::istream& in) {
  WEFT_CHECK(tensor.defined(), "read_raw: the tensor is undefined");
  const DType dtype = tensor.dtype();
  auto buffer = std::make_shared<Buffer>(files::checked_byte_count(dtype, tensor.sizes()));
  const std::span<char> bytes = files::chars_of(*buffer);
  in.read(bytes.data(), std::ssize(bytes));
  WEFT_CHECK(!in.bad() && (in.good() || in.eof()), "read_raw: cannot read from the stream");
  const int64_t filled = in.gcount();
  WEFT_CHECK(filled % size_of(dtype) == 0, "read_raw: the stream is truncated: its ", filled,
             " bytes end within an element of ", dtype);
  if (filled == 0) return 0;

  const NoGradGuard no_grad;
  if (filled < buffer->size()) {
    const files::Entry old = files::computed_entry(tensor);
    std::ranges::copy(old.bytes().substr(filled), bytes.data() + filled);
  }
  tensor.copy_(files::adopt(dtype, tensor.sizes(), std::move(buffer)));
  return filled / size_of(dtype);
}

}  // namespace weft
