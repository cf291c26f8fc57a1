// Prints a tensor as Python's `print` does in PyTorch.

#include "weft/frontend/print.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <mutex>
#include <ostream>
#include <utility>

#include "weft/frontend/autograd.h"
#include "weft/frontend/eval.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/tensor_state.h"
#include "weft/runtime/check.h"
#include "weft/runtime/process_mutex.h"

namespace weft {
namespace {

constexpr std::string_view kOpening = "tensor(";
constexpr int64_t kMostDigits = 1000;
/// Up to this size, printing stores a pending tensor, so that its work is not repeated. Of a larger
/// one it computes only what it shows.
constexpr int64_t kMostStoredBytes = int64_t{256} << 20;

struct Style {
  int64_t precision = 4;
  int64_t threshold = 1000;
  int64_t edgeitems = 3;
  int64_t linewidth = 80;
  std::optional<bool> sci_mode{};
};

Style shared_style;

Style current_style() {
  const std::scoped_lock lock(process_mutex<Style>());
  return shared_style;
}

Style profile_named(const std::string& name) {
  if (name == "short") return {.precision = 2, .edgeitems = 2};
  if (name == "full") return {.threshold = INT64_MAX};
  WEFT_CHECK(name == "default", "set_printoptions: the profile is '", name,
             "', not 'default', 'short' or 'full'");
  return {};
}

/// For each axis, the positions that are shown.
using Selection = std::vector<std::vector<int64_t>>;

Selection ends_of_axes(const IntList& sizes, int64_t at_each_end) {
  Selection selection;
  for (const int64_t size : sizes) {
    std::vector<int64_t>& positions = selection.emplace_back();
    const int64_t head = std::min(at_each_end, size);
    for (int64_t i = 0; i < head; ++i) positions.push_back(i);
    for (int64_t i = std::max(head, size - head); i < size; ++i) positions.push_back(i);
  }
  return selection;
}

/// Reads the storage in place, so printing a view of a computed tensor compiles nothing.
std::vector<Scalar> read_stored(const Tensor& tensor, const Selection& selection) {
  eval(tensor);
  const detail::Geometry geometry = tensor.state().geometry();
  std::vector<int64_t> offsets{geometry.offset.constant()};
  for (size_t axis = 0; axis < selection.size(); ++axis) {
    for (const int64_t start : std::exchange(offsets, {})) {
      for (const int64_t position : selection[axis])
        offsets.push_back(start + (position * geometry.strides[axis].constant()));
    }
  }
  std::vector<Scalar> values;
  for (const int64_t offset : offsets)
    values.push_back(tensor.state().storage().read_element(offset));
  return values;
}

std::vector<Scalar> read_selected(const Tensor& whole, const Selection& selection) {
  const graph::NodeRef base = whole.state().storage().node();
  if (base->is_ready() || base->scopes != 0 || base->bytes() <= kMostStoredBytes)
    return read_stored(whole, selection);
  const NoGradGuard no_grad;
  Tensor shown = whole.clone();
  for (int64_t axis = 0; axis < whole.dim(); ++axis)
    shown = index_select(shown, axis, tensor(selection[axis], detail::unplaced()));
  return read_stored(shown, ends_of_axes(shown.sizes(), INT64_MAX));
}

/// Spells a tensor's numbers in one notation and one width, which those that are shown decide.
class NumberFormat {
 public:
  NumberFormat(const std::vector<Scalar>& values, const Style& style)
      : precision_(static_cast<int>(style.precision)) {
    // Zeros, infinities and NaN affect neither.
    std::vector<Scalar> deciding = values;
    std::erase_if(deciding, [](Scalar value) {
      return is_floating(value.category()) && (value.real() == 0 || !std::isfinite(value.real()));
    });
    double least = INFINITY;
    double most = 0;
    for (const Scalar value : deciding) {
      least = std::min(least, std::abs(value.real()));
      most = std::max(most, std::abs(value.real()));
      is_whole_ &= value.real() == std::ceil(value.real());
    }
    is_scientific_ = !deciding.empty() &&
                     style.sci_mode.value_or(most / least > 1e3 || most > 1e8 || least < 1e-4);
    for (const Scalar value : deciding) width_ = std::max(width_, std::ssize(spell(value)));
  }

  int64_t width() const { return width_; }

  std::string padded(Scalar value) const {
    const std::string text = spell(value);
    return std::string(std::max<int64_t>(width_ - std::ssize(text), 0), ' ') + text;
  }

 private:
  std::string spell(Scalar value) const {
    if (value.category() == kBool) return value.to<bool>() ? "True" : "False";
    if (value.category() == kInt64) return std::to_string(value.integer());
    const double real = value.real();
    if (std::isnan(real)) return "nan";
    if (std::isinf(real)) return real > 0 ? "inf" : "-inf";
    if (is_scientific_) return digits(real, std::chars_format::scientific, precision_);
    if (is_whole_) return digits(real, std::chars_format::fixed, 0) + '.';
    return digits(real, std::chars_format::fixed, precision_);
  }

  /// Unlike `printf`, this ignores the locale.
  static std::string digits(double value, std::chars_format format, int precision) {
    char text[kMostDigits + std::numeric_limits<double>::max_exponent10 + 3];
    return {text, std::to_chars(text, std::end(text), value, format, precision).ptr};
  }

  int precision_;
  bool is_whole_ = true;
  bool is_scientific_ = false;
  int64_t width_ = 1;
};

/// Nests the shown values in brackets.
class Brackets {
 public:
  Brackets(const Tensor& tensor, const Style& style)
      : sizes_(tensor.sizes()),
        selection_(
            ends_of_axes(sizes_, tensor.numel() > style.threshold ? style.edgeitems : INT64_MAX)),
        values_(read_selected(tensor, selection_)),
        format_(values_, style),
        linewidth_(style.linewidth) {}

  std::string text(int64_t axis = 0) {
    if (axis == sizes_.ssize()) return format_.padded(values_[next_++]);
    const int64_t inner_axes = sizes_.ssize() - axis - 1;
    const int64_t shown = std::ssize(selection_[axis]);
    std::vector<std::string> items;
    for (int64_t i = 0; i < shown; ++i) items.push_back(text(axis + 1));
    if (shown < sizes_[axis])
      items.emplace(items.begin() + (shown / 2), inner_axes == 0 && shown > 0 ? " ..." : "...");

    const int64_t indent = std::ssize(kOpening) + axis;
    const int64_t per_line =
        inner_axes > 0 ? 1 : std::max<int64_t>((linewidth_ - indent) / (format_.width() + 2), 1);
    const std::string line_break =
        "," + std::string(std::max<int64_t>(inner_axes, 1), '\n') + std::string(indent + 1, ' ');
    std::string joined = "[";
    for (int64_t i = 0; i < std::ssize(items); ++i) {
      if (i > 0) joined += i % per_line == 0 ? line_break : ", ";
      joined += items[i];
    }
    return joined + ']';
  }

 private:
  IntList sizes_;
  Selection selection_;
  std::vector<Scalar> values_;
  NumberFormat format_;
  int64_t linewidth_;
  size_t next_ = 0;
};

std::string python_tuple(const IntList& sizes) {
  std::string text;
  for (const int64_t size : sizes) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "(" + text + (sizes.size() == 1 ? ",)" : ")");
}

/// What the values alone do not tell.
std::vector<std::string> suffixes(const Tensor& tensor, const Style& style) {
  const bool is_empty = tensor.numel() == 0;
  const DType dtype = tensor.dtype();
  std::vector<std::string> list;
  if (tensor.is_cuda()) list.emplace_back("device='cuda:0'");
  if (is_empty ? tensor.dim() != 1 : style.edgeitems == 0)
    list.push_back("size=" + python_tuple(tensor.sizes()));
  if (dtype != kFloat32 && (is_empty || (dtype != kInt64 && dtype != kBool)))
    list.push_back(concat("dtype=torch.", dtype));
  if (tensor.requires_grad()) list.emplace_back("requires_grad=True");
  return list;
}

}  // namespace

void set_printoptions(const PrintOptions& options) {
  const std::scoped_lock lock(process_mutex<Style>());
  const Style base = options.profile ? profile_named(*options.profile) : shared_style;
  const Style next{.precision = options.precision.value_or(base.precision),
                   .threshold = options.threshold.value_or(base.threshold),
                   .edgeitems = options.edgeitems.value_or(base.edgeitems),
                   .linewidth = options.linewidth.value_or(base.linewidth),
                   .sci_mode = options.sci_mode};
  WEFT_CHECK(next.precision >= 0 && next.precision <= kMostDigits,
             "set_printoptions: the precision is ", next.precision, ", not 0 to ", kMostDigits);
  WEFT_CHECK(next.edgeitems >= 0 && next.linewidth >= 0,
             "set_printoptions: edgeitems and linewidth cannot be negative");
  shared_style = next;
}

PrintOptions get_printoptions() {
  const Style style = current_style();
  return {.precision = style.precision,
          .threshold = style.threshold,
          .edgeitems = style.edgeitems,
          .linewidth = style.linewidth,
          .sci_mode = style.sci_mode};
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  if (!tensor.defined()) return out << "undefined tensor";
  const Style style = current_style();
  std::string text(kOpening);
  text += tensor.numel() == 0 ? "[]" : Brackets(tensor, style).text();

  // PyTorch counts the last line of values two columns longer than it is.
  int64_t column = std::ssize(text) - static_cast<int64_t>(text.rfind('\n') + 1) + 2;
  for (const std::string& suffix : suffixes(tensor, style)) {
    const bool fits = column + 2 + std::ssize(suffix) <= style.linewidth;
    text += fits ? ", " : ",\n" + std::string(kOpening.size(), ' ');
    text += suffix;
    column = (fits ? column + 2 : std::ssize(kOpening)) + std::ssize(suffix);
  }
  return out << text + ')';
}

}  // namespace weft
