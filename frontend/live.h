#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "weft/frontend/scalar.h"

namespace weft {
class Tensor;
}

/// How state outside any tensor, such as an optimiser's settings, stays live under `jit`. Outside
/// it, these cost a test.
namespace weft::detail {

class Recording;

bool is_recording();

/// Whether that is for an artifact, where no host runs beside the program. What `live` would ask
/// the host for must then be a tensor, which `computed_number` makes an operand of.
bool is_compiling_state();
Scalar computed_number(const Tensor& value);

/// While it lives, this thread sees tensors as they really are, and what it creates counts as
/// captured.
class Unrecorded {
 public:
  Unrecorded();
  ~Unrecorded();
  Unrecorded(const Unrecorded&) = delete;
  Unrecorded& operator=(const Unrecorded&) = delete;

 private:
  Recording* paused_;
};

Scalar record_number(std::function<Scalar()> source);
void record_effect(std::function<void()> effect);
void record_assumption(std::function<bool()> holds);

/// An operand that each replay asks `source` for again. Nothing may branch on its value.
template <class Source>
Scalar live(Source source) {
  return is_recording() ? record_number(std::move(source)) : Scalar(source());
}

/// Runs `effect` now or, under `jit`, after each call that succeeds.
template <class Effect>
void on_success(Effect effect) {
  if (is_recording()) return record_effect(std::move(effect));
  effect();
}

/// A member of an object that the functions above point into. No replay outlives it.
class Anchor {
 public:
  Anchor() = default;
  Anchor(const Anchor&) {}
  Anchor& operator=(const Anchor&) {  // NOLINT(bugprone-unhandled-self-assignment)
    token_ = std::make_shared<char>();
    return *this;
  }
  ~Anchor() = default;

  /// What `fact` gives. `jit` records again once that has changed, or the object has gone.
  template <class Fact>
  auto assume(Fact fact) const {
    auto value = fact();
    if (is_recording()) {
      record_assumption([token = std::weak_ptr(token_), fact, value] {
        return !token.expired() && fact() == value;
      });
    }
    return value;
  }

 private:
  std::shared_ptr<char> token_ = std::make_shared<char>();
};

}  // namespace weft::detail
