#include "weft/frontend/onnx/call.h"

#include <algorithm>

#include "weft/frontend/files/elements.h"
#include "weft/frontend/onnx/known.h"
#include "weft/frontend/onnx/sizes.h"
#include "weft/frontend/onnx/types.h"

namespace weft::onnx {

using files::excerpt;

bool Call::has(int position) const {
  if (position >= std::ssize(inputs)) return false;
  const Tensor* tensor = std::get_if<Tensor>(&inputs[position]);
  return tensor == nullptr || tensor->defined();
}

const Value& Call::value(int position) const {
  WEFT_CHECK(has(position), "input ", position, " is missing");
  return inputs[position];
}

const Tensor& Call::of_rank(int position, int64_t least, int64_t most) const {
  const Tensor& tensor = (*this)[position];
  WEFT_CHECK(tensor.dim() >= least && tensor.dim() <= most, "input ", position, " must have ",
             least, most > least ? concat(" to ", most) : "", " dimensions, but has shape ",
             tensor.sym_sizes());
  return tensor;
}

const Tensors& Call::sequence(int position) const {
  const auto* sequence = std::get_if<Sequence>(&value(position));
  if (sequence == nullptr) fail("input ", position, " must be a sequence");
  return sequence->items;
}

const Attribute* Call::find(std::string_view name) const {
  const auto found = node.attributes.find(name);
  return found != node.attributes.end() ? scope.resolve(found->second) : nullptr;
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return get(name, fallback);
}

int64_t Call::count(std::string_view name, std::optional<int64_t> fallback) const {
  const int64_t number = integer(name, fallback);
  WEFT_CHECK(number >= 1 && number <= kLargestCount, name, " must be from 1 to ", kLargestCount,
             ", but is ", number);
  return number;
}

bool Call::flag(std::string_view name, bool fallback) const { return integer(name, fallback) != 0; }

double Call::real(std::string_view name, std::optional<double> fallback) const {
  return get(name, fallback);
}

IntList Call::integers(std::string_view name) const {
  return has(name) ? IntList(get<std::vector<int64_t>>(name)) : IntList();
}

std::string_view Call::choice(std::string_view name,
                              std::initializer_list<std::string_view> choices) const {
  if (!has(name)) return *choices.begin();
  const auto given = get<std::string>(name);
  const auto* found = std::ranges::find(choices, given);
  WEFT_CHECK(found != choices.end(), "unsupported ", name, ' ', excerpt(given));
  return *found;
}

DType Call::dtype(std::string_view name, std::optional<DType> fallback) const {
  if (fallback && integer(name, 0) == 0) return *fallback;
  const std::optional<DType> found = find_dtype(integer(name));
  if (!found) fail("unsupported type ", type_name(integer(name)));
  return *found;
}

int64_t Call::axis(std::optional<int64_t> fallback) const {
  return axis_of((*this)[0], integer("axis", fallback));
}

Shape Call::sizes(std::string_view name, int position) const {
  return has(position) ? known_sizes((*this)[position]) : Shape(integers(name));
}

IntList Call::integers(std::string_view name, int position) const {
  return has(position) ? known_integers((*this)[position]) : integers(name);
}

std::string describe(const Node& node) {
  const std::string& name =
      node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
  return (node.builtin != nullptr ? node.type : excerpt(node.type)) + ' ' + excerpt(name);
}

}  // namespace weft::onnx
