#include "weft/nn/pooling.h"

#include "weft/runtime/check.h"

namespace weft::nn::detail {

template <class Options>
std::string SlidingPool<Options>::extra_repr() const {
  return concat("kernel_size=", kernel_size,
                ", stride=", options.stride.empty() ? kernel_size : options.stride,
                ", padding=", options.padding, options.ceil_mode ? ", ceil_mode=true" : "");
}

template struct SlidingPool<MaxPoolOptions>;
template struct SlidingPool<AvgPoolOptions>;

std::string AdaptivePool::extra_repr() const { return concat("output_size=", output_size); }

}  // namespace weft::nn::detail
