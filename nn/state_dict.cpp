// Saving and loading a module's tensors by name.

#include <unordered_set>

#include "weft/frontend/autograd.h"
#include "weft/frontend/eval.h"
#include "weft/nn/module.h"
#include "weft/runtime/check.h"

namespace weft::nn {
namespace {

std::string listed(const char* title, const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
  return names.empty() ? "" : concat("\n  ", title, ": ", text);
}

}  // namespace

Tensor StateDict::operator[](std::string_view name) const {
  const auto found = std::ranges::find(*this, name, &value_type::first);
  WEFT_CHECK(found != end(), "StateDict: no tensor is named '", name, "'");
  return found->second;
}

bool StateDict::contains(std::string_view name) const {
  return std::ranges::find(*this, name, &value_type::first) != end();
}

std::vector<std::string> StateDict::keys() const {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : *this) names.push_back(name);
  return names;
}

std::vector<Tensor> StateDict::values() const {
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : *this) tensors.push_back(tensor);
  return tensors;
}

StateDict ModuleBase::state_dict() const {
  StateDict state;
  for (const detail::Member& member : tensors(true)) {
    if (member.role != detail::Role::kTransientBuffer)
      state.emplace_back(member.name, member.tensor->detach());
  }
  return state;
}

IncompatibleKeys ModuleBase::load_map(const TensorMap& given, LoadOptions options) const {
  const NoGradGuard no_grad;
  std::vector<detail::Member> own = tensors(true);
  std::erase_if(own, [](const auto& one) { return one.role == detail::Role::kTransientBuffer; });

  std::vector<std::string> misshapen;
  std::vector<Update> updates;
  std::unordered_set<std::string_view> known;
  std::unordered_set<const void*> supplied;
  for (const detail::Member& member : own) {
    known.insert(member.name);
    const auto found = given.find(member.name);
    if (found == given.end() || !found->second.defined()) continue;
    const Tensor& target = *member.tensor;
    supplied.insert(&target.state());
    if (found->second.is_same_size(target)) {
      updates.push_back({target, found->second});
    } else {
      misshapen.push_back(
          concat(member.name, " is ", found->second.sym_sizes(), ", not ", target.sym_sizes()));
    }
  }

  IncompatibleKeys keys;
  for (const detail::Member& member : own) {
    // PyTorch too loads a checkpoint from before batch norm had this counter.
    if (!supplied.contains(&member.tensor->state()) &&
        !member.name.ends_with("num_batches_tracked")) {
      keys.missing_keys.push_back(member.name);
    }
  }
  for (const auto& [name, tensor] : given) {
    if (!known.contains(name)) keys.unexpected_keys.push_back(name);
  }
  const bool names_agree = keys.missing_keys.empty() && keys.unexpected_keys.empty();
  WEFT_CHECK(misshapen.empty() && (names_agree || !options.strict),
             "load_state_dict: the tensors do not fit ", type_name(),
             listed("missing", keys.missing_keys), listed("unexpected", keys.unexpected_keys),
             listed("misshapen", misshapen));

  // Whatever can fail comes before the first write.
  for (Update& update : updates) {
    update.next = update.next.to(update.target.options()).clone();
    weft::eval(update.next);
  }
  for (const Update& update : updates) update.target.copy_(update.next);
  return keys;
}

}  // namespace weft::nn

namespace weft {

void save(const nn::ModuleBase& module, const SaveTarget& target, const Metadata& metadata) {
  save(module.state_dict(), target, metadata);
}

nn::IncompatibleKeys load(const nn::ModuleBase& module, const LoadSource& source,
                          nn::LoadOptions options) {
  return module.load_state_dict(load_file(source), options);
}

}  // namespace weft
