#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/spatial.h"
#include "weft/frontend/ops/windows.h"
#include "weft/frontend/size_checks.h"

namespace weft {
namespace detail {
namespace {

/// Checks the operands and options that a convolution shares with its transpose.
Convolution checked_geometry(std::string_view op, int64_t rank, const Tensor& input,
                             const Tensor& weight, const ConvSettings& settings) {
  WEFT_CHECK(weight.dim() == rank + 2 && element_count(weight.sym_sizes()) != 0, op,
             ": expected a weight with ", rank + 2, " dimensions and some elements, got shape ",
             weight.sym_sizes());
  check_same_dtype(op, input, weight);
  check_image(op, input, rank);
  return {per_axis(op, "stride", settings.stride, rank, 1),
          per_axis(op, "dilation", settings.dilation, rank, 1),
          per_axis(op, "padding", settings.padding, rank, 0),
          {}};
}

void check_channels(std::string_view op, const Tensor& input, const Tensor& weight, int64_t groups,
                    const SymInt& channels) {
  WEFT_CHECK(groups >= 1 && weight.sym_size(0) % groups == 0 &&
                 input.sym_size(1 - weight.dim()) == channels,
             op, ": an input of shape ", input.sym_sizes(), " does not match a weight of shape ",
             weight.sym_sizes(), " with groups = ", groups);
}

/// [batch, groups, channels of a group, ...].
Value grouped_image(const Tensor& input, int64_t rank, int64_t groups) {
  const SymInt batch = input.dim() == rank + 2 ? input.sym_size(0) : 1;
  return reshape(input.value(), followed_by({batch, groups, input.sym_size(-rank - 1) / groups},
                                            input.sym_sizes().last(rank)));
}

Value grouped_filter(const Tensor& weight, int64_t groups) {
  return reshape(weight.value(),
                 followed_by({groups, weight.sym_size(0) / groups}, weight.sym_sizes().slice(1)));
}

/// Merges the groups again, and adds the bias.
Tensor finish(std::string_view op, const Value& grouped, const Tensor& input, const Tensor& bias) {
  const int64_t rank = grouped.rank() - 3;
  const SymInt outputs = grouped.shape()[1] * grouped.shape()[2];
  const Shape leading = followed_by(input.sym_sizes().first(input.dim() - rank - 1), {outputs});
  Tensor result(reshape(grouped, followed_by(leading, grouped.shape().last(rank))));
  if (!bias.defined()) return result;
  check_same_dtype(op, input, bias);
  WEFT_CHECK(bias.sym_sizes() == Shape{outputs}, op, ": a bias of shape ", bias.sym_sizes(),
             " does not match ", outputs, " output channels");
  return result + with_trailing_axes(bias, rank);
}

}  // namespace

Tensor conv(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
            const ConvSettings& settings) {
  const std::string op = "conv" + std::to_string(rank) + "d";
  Convolution geometry = checked_geometry(op, rank, input, weight, settings);
  check_channels(op, input, weight, settings.groups, weight.sym_size(1) * settings.groups);

  IntList margins;
  for (int64_t i = 0; i < rank; ++i) {
    const SymInt reach = (weight.sym_size(2 + i) - 1) * geometry.dilations[i];
    int64_t& low = geometry.low_padding[i];
    int64_t high = low;
    if (settings.padding.is_same) {
      WEFT_CHECK(geometry.strides[i] == 1, op, ": padding \"same\" needs a stride of 1, not ",
                 settings.stride);
      low = known_size(op, reach) / 2;
      high = reach.constant() - low;
    }
    const SymInt slack = input.sym_size(i - rank) + low + high - reach - 1;
    detail::check_at_most(0, slack, op, ": a window of ", weight.sym_sizes().last(rank),
                          " with dilation ", settings.dilation, " does not fit an input of shape ",
                          input.sym_sizes(), " with padding ", settings.padding);
    geometry.positions.push_back(slack / geometry.strides[i] + 1);
    margins.insert(margins.begin(), {low, high});
  }

  Tensor image = input;
  if (settings.padding_mode != "zeros") {
    image = weft::pad(input, margins, settings.padding_mode);
    geometry.low_padding = IntList::filled(rank, 0);
  }
  const Value grouped = convolve(grouped_image(image, rank, settings.groups),
                                 grouped_filter(weight, settings.groups), geometry);
  return finish(op, grouped, input, bias);
}

Tensor conv_transpose(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const ConvSettings& settings, const IntList& output_padding) {
  const std::string op = "conv_transpose" + std::to_string(rank) + "d";
  const Convolution geometry = checked_geometry(op, rank, input, weight, settings);
  check_channels(op, input, weight, settings.groups, weight.sym_size(0));
  const IntList extra = per_axis(op, "output padding", output_padding, rank, 0);

  const Value image = grouped_image(input, rank, settings.groups);
  Shape shape{image.shape()[0], settings.groups, weight.sym_size(1)};
  for (int64_t i = 0; i < rank; ++i) {
    WEFT_CHECK(extra[i] < std::max(geometry.strides[i], geometry.dilations[i]), op,
               ": the output padding ", output_padding, " must be less than the stride ",
               settings.stride, " or the dilation ", settings.dilation);
    const int64_t reach = (known_size(op, weight.sym_size(2 + i)) - 1) * geometry.dilations[i];
    shape.push_back((input.sym_size(i - rank) - 1) * geometry.strides[i] + reach + 1 + extra[i] -
                    (2 * geometry.low_padding[i]));
    detail::check_at_most(1, shape.back(), op, ": the padding ", settings.padding,
                          " leaves no output from shape ", input.sym_sizes(),
                          " and a weight of shape ", weight.sym_sizes());
  }
  return finish(
      op, transposed_convolve(image, grouped_filter(weight, settings.groups), geometry, shape),
      input, bias);
}

}  // namespace detail

void ConvPadding::parse(std::string_view name) {
  WEFT_CHECK(name == "same" || name == "valid",
             "convolution: the padding must be numbers, \"same\" or \"valid\", not ", name);
  push_back(0);
  is_same = name == "same";
}

}  // namespace weft
