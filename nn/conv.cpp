#include "weft/nn/conv.h"

#include "weft/runtime/check.h"

namespace weft::nn {

Conv2d::Conv2d(int64_t in_channels, int64_t out_channels, const IntList& kernel_size,
               ConvOptions given)
    : options(std::move(given)) {
  WEFT_CHECK(options.groups >= 1 && in_channels % options.groups == 0 &&
                 out_channels % options.groups == 0,
             "Conv2d: ", in_channels, " and ", out_channels, " channels cannot be divided into ",
             options.groups, " groups");
  WEFT_CHECK((kernel_size.size() == 1 || kernel_size.size() == 2) && kernel_size.front() >= 1 &&
                 kernel_size.back() >= 1,
             "Conv2d: the kernel size must be one or two positive numbers, but is ", kernel_size);
  const int64_t channels = in_channels / options.groups;
  const int64_t fan_in = channels * kernel_size.front() * kernel_size.back();
  weight =
      uniform_parameter({out_channels, channels, kernel_size.front(), kernel_size.back()}, fan_in);
  if (options.bias) bias = uniform_parameter({out_channels}, fan_in);
}

}  // namespace weft::nn
