#include "weft/nn/checkpoint.h"

#include <set>

#include "weft/frontend/ops.h"
#include "weft/nn/saved_state.h"

namespace weft {
namespace {

constexpr const char* kGenerator = "rng_state";

void check_names(const char* op, const std::vector<CheckpointPart>& parts) {
  std::set<std::string> seen;
  for (const CheckpointPart& part : parts) {
    WEFT_CHECK(!part.name.contains('.'), op, ": the name '", part.name, "' must not contain a dot");
    WEFT_CHECK(seen.insert(part.name).second, op, ": the name '", part.name, "' is given twice");
  }
}

/// The entries named "PART.KEY", by their keys.
TensorMap entries_of(const CheckpointPart& part, const TensorMap& all) {
  const std::string prefix = part.name + ".";
  TensorMap entries;
  for (const auto& [name, value] : all) {
    if (name.starts_with(prefix)) entries[name.substr(prefix.size())] = value;
  }
  return entries;
}

}  // namespace

CheckpointPart::CheckpointPart(std::string name, int64_t& counter)
    : name(std::move(name)),
      get([&counter] { return TensorMap{{"value", tensor(counter)}}; }),
      set([&counter](const TensorMap& state) {
        counter = detail::SavedState("counter", state).take("value", {}).item<int64_t>();
      }) {}

void save_checkpoint(const SaveTarget& target, const std::vector<CheckpointPart>& parts) {
  check_names("save_checkpoint", parts);
  TensorMap all{{kGenerator, get_rng_state()}};
  for (const CheckpointPart& part : parts) {
    for (const auto& [key, value] : part.get()) all[part.name + "." + key] = value;
  }
  save(all, target);
}

void load_checkpoint(const LoadSource& source, const std::vector<CheckpointPart>& parts) {
  check_names("load_checkpoint", parts);
  const TensorMap all = load_file(source);
  WEFT_CHECK(all.contains(kGenerator), "load_checkpoint: save_checkpoint did not write this file");

  std::vector<TensorMap> before;
  for (const CheckpointPart& part : parts) {
    for (auto& [key, value] : before.emplace_back(part.get())) value = value.detach().clone();
  }
  size_t loaded = 0;
  try {
    for (; loaded < parts.size(); ++loaded) parts[loaded].set(entries_of(parts[loaded], all));
    set_rng_state(all.at(kGenerator));
  } catch (const Error& error) {
    for (size_t i = 0; i < loaded; ++i) parts[i].set(before[i]);
    fail("load_checkpoint: in '", loaded < parts.size() ? parts[loaded].name : kGenerator,
         "': ", error.what());
  }
}

}  // namespace weft
