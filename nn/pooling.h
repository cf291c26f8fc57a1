#pragma once

#include "weft/frontend/ops/spatial.h"
#include "weft/nn/module.h"

namespace weft::nn {

struct MaxPoolOptions {
  IntList stride{};  ///< The kernel's size, if not given.
  IntList padding = 0;
  IntList dilation = 1;
  bool ceil_mode = false;
};

struct AvgPoolOptions {
  IntList stride{};  ///< The kernel's size, if not given.
  IntList padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
  std::optional<int64_t> divisor_override{};
};

namespace detail {

inline weft::detail::PoolSettings settings_of(const IntList& size, const MaxPoolOptions& options) {
  return {size, options.stride, options.padding, options.dilation, options.ceil_mode};
}

inline Tensor avg_pool(int64_t rank, const Tensor& input, const IntList& size,
                       const AvgPoolOptions& options) {
  return weft::detail::avg_pool(rank, input,
                                {size, options.stride, options.padding, 1, options.ceil_mode},
                                options.count_include_pad, options.divisor_override);
}

template <class Options>
struct SlidingPool : ModuleBase {
  SlidingPool(IntList kernel_size, Options options)
      : kernel_size(std::move(kernel_size)), options(std::move(options)) {}

  std::string extra_repr() const override;

  IntList kernel_size;
  Options options;
};
extern template struct SlidingPool<MaxPoolOptions>;
extern template struct SlidingPool<AvgPoolOptions>;

struct AdaptivePool : ModuleBase {
  explicit AdaptivePool(Shape output_size) : output_size(std::move(output_size)) {}

  std::string extra_repr() const override;

  Shape output_size;
};

}  // namespace detail

template <int Rank>
struct MaxPool : Module<MaxPool<Rank>, detail::SlidingPool<MaxPoolOptions>> {
  explicit MaxPool(const IntList& kernel_size, const MaxPoolOptions& options = {})
      : MaxPool::Module(kernel_size, options) {}

  Tensor forward(const Tensor& input) const {
    return weft::detail::max_pool(Rank, input,
                                  detail::settings_of(this->kernel_size, this->options));
  }
  TensorPair forward_with_indices(const Tensor& input) const {
    return weft::detail::max_pool_with_indices(
        Rank, input, detail::settings_of(this->kernel_size, this->options));
  }
};

template <int Rank>
struct AvgPool : Module<AvgPool<Rank>, detail::SlidingPool<AvgPoolOptions>> {
  explicit AvgPool(const IntList& kernel_size, const AvgPoolOptions& options = {})
      : AvgPool::Module(kernel_size, options) {}

  Tensor forward(const Tensor& input) const {
    return detail::avg_pool(Rank, input, this->kernel_size, this->options);
  }
};

template <int Rank>
struct AdaptiveAvgPool : Module<AdaptiveAvgPool<Rank>, detail::AdaptivePool> {
  explicit AdaptiveAvgPool(const Shape& output_size) : AdaptiveAvgPool::Module(output_size) {}
  AdaptiveAvgPool(std::initializer_list<int64_t> output_size)
      : AdaptiveAvgPool(Shape(IntList(output_size))) {}

  Tensor forward(const Tensor& input) const {
    return weft::detail::adaptive_avg_pool(Rank, input, this->output_size);
  }
};

template <int Rank>
struct AdaptiveMaxPool : Module<AdaptiveMaxPool<Rank>, detail::AdaptivePool> {
  explicit AdaptiveMaxPool(const Shape& output_size) : AdaptiveMaxPool::Module(output_size) {}
  AdaptiveMaxPool(std::initializer_list<int64_t> output_size)
      : AdaptiveMaxPool(Shape(IntList(output_size))) {}

  Tensor forward(const Tensor& input) const { return std::get<0>(forward_with_indices(input)); }
  TensorPair forward_with_indices(const Tensor& input) const {
    return weft::detail::adaptive_max_pool(Rank, input, this->output_size);
  }
};

// For each rank: `MaxPool2d` and so on, and `functional::max_pool2d` and so on.
#define WEFT_POOLS(rank)                                                                       \
  using MaxPool##rank##d = MaxPool<rank>;                                                      \
  using AvgPool##rank##d = AvgPool<rank>;                                                      \
  using AdaptiveAvgPool##rank##d = AdaptiveAvgPool<rank>;                                      \
  using AdaptiveMaxPool##rank##d = AdaptiveMaxPool<rank>;                                      \
  namespace functional {                                                                       \
  inline Tensor max_pool##rank##d(const Tensor& input, const IntList& kernel_size,             \
                                  const MaxPoolOptions& options = {}) {                        \
    return weft::detail::max_pool(rank, input, nn::detail::settings_of(kernel_size, options)); \
  }                                                                                            \
  inline TensorPair max_pool##rank##d_with_indices(const Tensor& input,                        \
                                                   const IntList& kernel_size,                 \
                                                   const MaxPoolOptions& options = {}) {       \
    return weft::detail::max_pool_with_indices(rank, input,                                    \
                                               nn::detail::settings_of(kernel_size, options)); \
  }                                                                                            \
  inline Tensor avg_pool##rank##d(const Tensor& input, const IntList& kernel_size,             \
                                  const AvgPoolOptions& options = {}) {                        \
    return nn::detail::avg_pool(rank, input, kernel_size, options);                            \
  }                                                                                            \
  using weft::adaptive_avg_pool##rank##d;                                                      \
  inline TensorPair adaptive_max_pool##rank##d_with_indices(const Tensor& input,               \
                                                            const Shape& output_size) {        \
    return weft::detail::adaptive_max_pool(rank, input, output_size);                          \
  }                                                                                            \
  inline Tensor adaptive_max_pool##rank##d(const Tensor& input, const Shape& output_size) {    \
    return std::get<0>(weft::detail::adaptive_max_pool(rank, input, output_size));             \
  }                                                                                            \
  }
WEFT_POOLS(1)
WEFT_POOLS(2)
WEFT_POOLS(3)
#undef WEFT_POOLS

}  // namespace weft::nn
