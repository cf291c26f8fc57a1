#pragma once

#include "weft/frontend/ops/spatial.h"
#include "weft/nn/module.h"

namespace weft::nn {

struct ConvOptions {
  IntList stride = 1;
  ConvPadding padding = 0;
  IntList dilation = 1;
  int64_t groups = 1;
  bool bias = true;                    ///< Whether a layer has one.
  std::string padding_mode = "zeros";  ///< Or "reflect", "replicate" or "circular".
};

struct ConvTransposeOptions {
  IntList stride = 1;
  IntList padding = 0;
  IntList output_padding = 0;
  int64_t groups = 1;
  bool bias = true;  ///< Whether a layer has one.
  IntList dilation = 1;
};

namespace detail {

Tensor conv(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
            const ConvOptions& options);
Tensor conv_transpose(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const ConvTransposeOptions& options);

struct ConvBase : ModuleBase {
  ConvBase(int64_t rank, int64_t in_channels, int64_t out_channels, const IntList& kernel_size,
           ConvOptions given);

  Tensor forward(const Tensor& input) const;
  std::string extra_repr() const override;

  int64_t rank;
  ConvOptions options;
  Tensor weight, bias;
  WEFT_MEMBERS(weight, bias)
};

struct ConvTransposeBase : ModuleBase {
  ConvTransposeBase(int64_t rank, int64_t in_channels, int64_t out_channels,
                    const IntList& kernel_size, ConvTransposeOptions given);

  /// An `output_size` takes the place of the output padding.
  Tensor forward(const Tensor& input, const Shape& output_size = {}) const;
  std::string extra_repr() const override;

  int64_t rank;
  ConvTransposeOptions options;
  Tensor weight, bias;
  WEFT_MEMBERS(weight, bias)
};

}  // namespace detail

template <int Rank>
struct Conv : Module<Conv<Rank>, detail::ConvBase> {
  Conv(int64_t in_channels, int64_t out_channels, const IntList& kernel_size,
       const ConvOptions& options = {})
      : Conv::Module(Rank, in_channels, out_channels, kernel_size, options) {}
};

template <int Rank>
struct ConvTranspose : Module<ConvTranspose<Rank>, detail::ConvTransposeBase> {
  ConvTranspose(int64_t in_channels, int64_t out_channels, const IntList& kernel_size,
                const ConvTransposeOptions& options = {})
      : ConvTranspose::Module(Rank, in_channels, out_channels, kernel_size, options) {}
};

// For each rank: `Conv2d`, `ConvTranspose2d`, `functional::conv2d`, `functional::conv_transpose2d`.
#define WEFT_CONVOLUTIONS(rank)                                                                   \
  using Conv##rank##d = Conv<rank>;                                                               \
  using ConvTranspose##rank##d = ConvTranspose<rank>;                                             \
  namespace functional {                                                                          \
  inline Tensor conv##rank##d(const Tensor& input, const Tensor& weight, const Tensor& bias = {}, \
                              const ConvOptions& options = {}) {                                  \
    return nn::detail::conv(rank, input, weight, bias, options);                                  \
  }                                                                                               \
  inline Tensor conv_transpose##rank##d(const Tensor& input, const Tensor& weight,                \
                                        const Tensor& bias = {},                                  \
                                        const ConvTransposeOptions& options = {}) {               \
    return nn::detail::conv_transpose(rank, input, weight, bias, options);                        \
  }                                                                                               \
  }
WEFT_CONVOLUTIONS(1)
WEFT_CONVOLUTIONS(2)
WEFT_CONVOLUTIONS(3)
#undef WEFT_CONVOLUTIONS

}  // namespace weft::nn
