#include "weft/nn/positional_encoding.h"

#include <cmath>

#include "weft/frontend/checks.h"
#include "weft/frontend/eval.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/size_checks.h"

namespace weft::nn {

Tensor functional::sinusoidal_positions(const SymInt& length, int64_t d_model,
                                        TensorOptions options) {
  weft::detail::check_sizes("sinusoidal_positions", {length, d_model});
  const TensorOptions wide = options.dtype(compute_dtype(options.dtype()));
  const Tensor columns = arange(d_model, options.dtype(kInt64));
  const Tensor parity = columns & 1;
  const Tensor rates =
      exp((columns - parity).to(wide) * (-std::log(10000.0) / static_cast<double>(d_model)));
  const Tensor angles = arange(length, wide).unsqueeze(1) * rates;
  return where(parity == 0, sin(angles), cos(angles)).to(options.dtype());
}

PositionalEncoding::PositionalEncoding(int64_t d_model, PositionalEncodingOptions options)
    : options(options),
      pe(functional::sinusoidal_positions(options.max_len, d_model).unsqueeze(1).clone()) {
  weft::eval(pe);
}

Tensor PositionalEncoding::forward(const Tensor& input) const {
  weft::detail::check_floating("PositionalEncoding", input);
  WEFT_CHECK((input.dim() == 2 || input.dim() == 3) && input.sym_size(-1) == pe.sym_size(-1),
             "PositionalEncoding: expected 2 or 3 dimensions and ", pe.sym_size(-1),
             " features, got shape ", input.sym_sizes());
  const bool has_steps_first = input.dim() == 3 && !options.batch_first;
  const SymInt length = input.sym_size(has_steps_first ? 0 : -2);
  weft::detail::check_at_most(length, pe.size(0), "PositionalEncoding: an input of shape ",
                              input.sym_sizes(), " is longer than max_len, ", pe.size(0));
  const Tensor used = pe.narrow(0, 0, length);
  return weft::dropout(input + (has_steps_first ? used : used.squeeze(1)), options.dropout,
                       is_training());
}

std::string PositionalEncoding::extra_repr() const {
  return concat(pe.size(-1), ", dropout=", options.dropout, ", max_len=", pe.size(0));
}

}  // namespace weft::nn
