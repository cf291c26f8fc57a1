#pragma once

#include <functional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "weft/frontend/files/files.h"
#include "weft/frontend/random_state.h"

namespace weft {

/// Something that a checkpoint keeps under a name: a counter, or whatever has `state_dict` and
/// `load_state_dict`, as modules, optimisers, schedules and `data::Batches` do.
struct CheckpointPart {
  template <class Stateful>
    requires requires(Stateful& object) { object.state_dict(); }
  CheckpointPart(std::string name, Stateful& object)
      : name(std::move(name)),
        get([&object] {
          const auto state = object.state_dict();
          return TensorMap(std::ranges::begin(state), std::ranges::end(state));
        }),
        set([&object](const TensorMap& state) { object.load_state_dict(state); }) {}
  CheckpointPart(std::string name, int64_t& counter);

  std::string name;
  std::function<TensorMap()> get;
  std::function<void(const TensorMap&)> set;
};

/// Saves the parts and the random generator in one safetensors file:
/// `save_checkpoint(path, {{"model", net}, {"optimizer", adam}, {"step", step}})`.
void save_checkpoint(const SaveTarget& target, const std::vector<CheckpointPart>& parts);

/// Restores the random generator and these parts, which may be fewer than were saved. If it throws,
/// none has changed.
void load_checkpoint(const LoadSource& source, const std::vector<CheckpointPart>& parts);

}  // namespace weft
