#include "weft/nn/conv.h"

#include "weft/frontend/ops/windows.h"

namespace weft::nn::detail {
namespace {

using weft::detail::per_axis;

/// Gives `layer` a weight of [leading, trailing / groups, kernel...], and a bias.
template <class Layer>
void create(Layer& layer, std::string_view name, int64_t leading, int64_t trailing,
            const IntList& kernel_size, int64_t out_channels) {
  const auto& options = layer.options;
  WEFT_CHECK(options.groups >= 1 && leading >= 0 && trailing >= 0 &&
                 leading % options.groups == 0 && trailing % options.groups == 0,
             name, ": ", trailing, " and ", leading, " channels cannot be divided into ",
             options.groups, " groups");
  const Shape filter = followed_by({trailing / options.groups},
                                   per_axis(name, "kernel size", kernel_size, layer.rank, 1));
  const int64_t fan_in = element_count(filter).constant();
  layer.weight = uniform_parameter(followed_by({leading}, filter), fan_in);
  if (options.bias) layer.bias = uniform_parameter({out_channels}, fan_in);
}

std::string unless(int64_t usual, const char* option, const IntList& values) {
  if (std::ranges::count(values, usual) == values.ssize()) return "";
  return concat(", ", option, '=', values.ssize() == 1 ? concat(values[0]) : concat(values));
}

template <class Layer>
std::string describe(const Layer& layer, int64_t in_channels, int64_t out_channels) {
  const auto& options = layer.options;
  return concat(in_channels, ", ", out_channels, ", kernel_size=", layer.weight.sizes().slice(2),
                unless(1, "stride", options.stride), unless(0, "padding", options.padding),
                unless(1, "dilation", options.dilation), unless(1, "groups", options.groups),
                layer.bias.defined() ? "" : ", bias=false");
}

}  // namespace

Tensor conv(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
            const ConvOptions& options) {
  return weft::detail::conv(
      rank, input, weight, bias,
      {options.stride, options.padding, options.dilation, options.groups, options.padding_mode});
}

Tensor conv_transpose(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const ConvTransposeOptions& options) {
  return weft::detail::conv_transpose(
      rank, input, weight, bias,
      {options.stride, options.padding, options.dilation, options.groups}, options.output_padding);
}

ConvBase::ConvBase(int64_t rank, int64_t in_channels, int64_t out_channels,
                   const IntList& kernel_size, ConvOptions given)
    : rank(rank), options(std::move(given)) {
  const std::string name = concat("Conv", rank, 'd');
  const std::string& mode = options.padding_mode;
  WEFT_CHECK(mode == "zeros" || mode == "reflect" || mode == "replicate" || mode == "circular",
             name, ": the padding mode must be zeros, reflect, replicate or circular, not ", mode);
  create(*this, name, out_channels, in_channels, kernel_size, out_channels);
}

Tensor ConvBase::forward(const Tensor& input) const {
  return conv(rank, input, weight, bias, options);
}

std::string ConvBase::extra_repr() const {
  return concat(describe(*this, weight.size(1) * options.groups, weight.size(0)),
                options.padding.is_same ? ", padding=same" : "",
                options.padding_mode == "zeros" ? "" : ", padding_mode=" + options.padding_mode);
}

ConvTransposeBase::ConvTransposeBase(int64_t rank, int64_t in_channels, int64_t out_channels,
                                     const IntList& kernel_size, ConvTransposeOptions given)
    : rank(rank), options(std::move(given)) {
  create(*this, concat("ConvTranspose", rank, 'd'), in_channels, out_channels, kernel_size,
         out_channels);
}

Tensor ConvTransposeBase::forward(const Tensor& input, const Shape& output_size) const {
  if (output_size.empty()) return conv_transpose(rank, input, weight, bias, options);
  ConvTransposeOptions own = options;
  own.output_padding = 0;
  const Shape least = conv_transpose(rank, input, weight, bias, own).sym_sizes().last(rank);
  const IntList strides = per_axis(type_name(), "stride", options.stride, rank, 1);
  own.output_padding.clear();
  for (int64_t i = 0; i < rank; ++i) {
    const bool has_rank = output_size.ssize() == rank || output_size.ssize() == input.dim();
    const SymInt extra = has_rank ? output_size.last(rank)[i] - least[i] : -1;
    WEFT_CHECK(extra.is_constant() && extra.constant() >= 0 && extra.constant() < strides[i],
               type_name(), ": the output size ", output_size, " must exceed ", least,
               " by less than the stride ", strides);
    own.output_padding.push_back(extra.constant());
  }
  return conv_transpose(rank, input, weight, bias, own);
}

std::string ConvTransposeBase::extra_repr() const {
  return describe(*this, weight.size(0), weight.size(1) * options.groups) +
         unless(0, "output_padding", options.output_padding);
}

}  // namespace weft::nn::detail
