#include "weft/nn/module.h"

#include <atomic>
#include <cmath>
#include <unordered_set>

#include "weft/frontend/eval.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/live.h"
#include "weft/frontend/ops.h"
#include "weft/runtime/check.h"

namespace weft::nn {

using detail::Member;
using detail::Role;

namespace {

StateDict distinct(const std::vector<Member>& tensors, bool are_parameters) {
  StateDict named;
  std::unordered_set<const void*> seen;
  for (const Member& member : tensors) {
    if ((member.role == Role::kParameter) == are_parameters &&
        seen.insert(&member.tensor->state()).second) {
      named.emplace_back(member.name, *member.tensor);
    }
  }
  return named;
}

std::vector<ModuleBase*> without_names(const ModuleBase::NamedModules& named) {
  std::vector<ModuleBase*> modules;
  for (const auto& [name, module] : named) modules.push_back(module);
  return modules;
}

}  // namespace

std::string detail::MemberList::take_name(std::string_view& names) {
  names.remove_prefix(names.find_first_not_of(", "));
  const std::string_view name = names.substr(0, names.find_first_of(", "));
  names.remove_prefix(name.size());
  return std::string(name);
}

void detail::MemberList::add(const std::string& name, Tensor& parameter) {
  push_back({name, Role::kParameter, &parameter});
}

void detail::MemberList::add(const std::string& name, Buffer& buffer) {
  push_back({name, buffer_role(buffer.is_persistent()), &buffer});
}

void detail::MemberList::add(const std::string& name, ModuleBase& child) {
  push_back({name, Role::kModule, nullptr, &child});
}

struct ModuleBase::Mode {
  std::atomic<bool> is_training = true;
  weft::detail::Anchor anchor;
};

struct ModuleBase::Registered {
  std::string name;
  Role role;
  Tensor tensor{};
  std::shared_ptr<ModuleBase> module{};
  /// Of a module that is a data member. Unlike its address, this is the same in a copy.
  ptrdiff_t offset = 0;

  Member within(ModuleBase& owner) {
    if (role != Role::kModule) return {name, role, &tensor, nullptr, /*is_shared=*/true};
    if (module) return {name, role, nullptr, module.get(), /*is_shared=*/true};
    return {name, role, nullptr,
            reinterpret_cast<ModuleBase*>(reinterpret_cast<char*>(&owner) + offset)};
  }
};

ModuleBase::ModuleBase() : mode_(std::make_shared<Mode>()) {}
ModuleBase::ModuleBase(const ModuleBase&) = default;
ModuleBase& ModuleBase::operator=(const ModuleBase&) = default;
ModuleBase::~ModuleBase() = default;

void ModuleBase::list_members(detail::MemberList&) {}
bool ModuleBase::holds(const void*) const { return false; }

std::vector<Member> ModuleBase::members() const {
  auto& self = const_cast<ModuleBase&>(*this);
  detail::MemberList list;
  self.list_members(list);
  const auto reflected = std::ssize(list);
  for (const auto& registered : registered_) {
    const auto end = list.begin() + reflected;
    const auto twin = std::ranges::find(list.begin(), end, registered->name, &Member::name);
    if (twin == end) {
      list.push_back(registered->within(self));
    } else if (twin->tensor != nullptr && registered->role != Role::kModule) {
      twin->role = registered->role;  // As in `Tensor mask = register_buffer("mask", ...)`.
    }
  }
  std::erase_if(list, [](const Member& one) { return one.tensor && !one.tensor->defined(); });
  return list;
}

std::vector<Member> ModuleBase::tensors(bool recurse) const {
  std::vector<Member> own = members();
  // As in PyTorch: parameters, then buffers, then children.
  std::vector<Member> found;
  for (const bool are_parameters : {true, false}) {
    std::ranges::copy_if(own, std::back_inserter(found), [&](const Member& member) {
      return member.tensor != nullptr && (member.role == Role::kParameter) == are_parameters;
    });
  }
  for (const Member& child : own) {
    if (!recurse || child.module == nullptr) continue;
    for (Member& member : child.module->tensors(true)) {
      member.name = child.name + "." + member.name;
      found.push_back(std::move(member));
    }
  }
  return found;
}

StateDict ModuleBase::named_parameters(bool recurse) const {
  return distinct(tensors(recurse), true);
}
StateDict ModuleBase::named_buffers(bool recurse) const {
  return distinct(tensors(recurse), false);
}
std::vector<Tensor> ModuleBase::parameters(bool recurse) const {
  return named_parameters(recurse).values();
}
std::vector<Tensor> ModuleBase::buffers(bool recurse) const {
  return named_buffers(recurse).values();
}

ModuleBase::NamedModules ModuleBase::named_children() const {
  NamedModules named;
  std::unordered_set<const void*> seen;
  for (const Member& member : members()) {
    if (member.module != nullptr && seen.insert(member.module).second)
      named.emplace_back(member.name, member.module);
  }
  return named;
}

ModuleBase::NamedModules ModuleBase::named_modules() const {
  NamedModules named{{"", const_cast<ModuleBase*>(this)}};
  std::unordered_set<const void*> seen;
  for (const auto& [prefix, child] : named_children()) {
    for (const auto& [name, module] : child->named_modules()) {
      if (seen.insert(module).second)
        named.emplace_back(name.empty() ? prefix : concat(prefix, '.', name), module);
    }
  }
  return named;
}

std::vector<ModuleBase*> ModuleBase::children() const { return without_names(named_children()); }
std::vector<ModuleBase*> ModuleBase::modules() const { return without_names(named_modules()); }

void ModuleBase::apply(const std::function<void(ModuleBase&)>& function) {
  for (ModuleBase* child : children()) child->apply(function);
  function(*this);
}

void ModuleBase::train(bool on) {
  apply([on](ModuleBase& module) { module.mode_->is_training = on; });
}

bool ModuleBase::is_training() const {
  return mode_->anchor.assume([mode = mode_.get()] { return mode->is_training.load(); });
}

void ModuleBase::to(TensorOptions options) const {
  const NoGradGuard no_grad;
  for (const Member& member : tensors(true)) {
    const Tensor& tensor = *member.tensor;
    const TensorOptions own = tensor.is_floating_point() ? options : options.dtype(tensor.dtype());
    const Tensor converted = tensor.to(own);
    if (converted.is_same(tensor)) continue;
    weft::eval(converted);
    tensor.set_data(converted);
    if (tensor.grad().defined()) tensor.mutable_grad() = tensor.grad().to(own);
  }
}

void ModuleBase::zero_grad() const { drop_gradients(parameters()); }

void ModuleBase::requires_grad_(bool required) const {
  for (const Tensor& tensor : parameters())
    tensor.requires_grad_(required && tensor.is_floating_point());
}

ModuleBase::Registered& ModuleBase::reserve(const std::string& name, Role role) {
  const char* op = role == Role::kModule      ? "register_module"
                   : role == Role::kParameter ? "register_parameter"
                                              : "register_buffer";
  WEFT_CHECK(!name.empty() && !name.contains('.'), op, ": the name '", name,
             "' is empty or has a dot");
  WEFT_CHECK(std::ranges::count(registered_, name, &Registered::name) == 0, op, ": the name '",
             name, "' is taken");
  return *registered_.emplace_back(std::make_shared<Registered>(Registered{name, role}));
}

Tensor& ModuleBase::register_parameter(const std::string& name, const Tensor& tensor,
                                       bool requires_grad) {
  Tensor kept = tensor;
  if (tensor.defined()) {
    WEFT_CHECK(!requires_grad || tensor.is_floating_point(), "register_parameter: '", name, "' is ",
               tensor.dtype(), ", and only floats can require a gradient");
    if (!tensor.is_leaf()) kept = tensor.detach();
    weft::eval(kept);
    kept.requires_grad_(requires_grad);
  }
  return reserve(name, Role::kParameter).tensor = kept;
}

Tensor& ModuleBase::register_buffer(const std::string& name, const Tensor& tensor,
                                    bool persistent) {
  if (tensor.defined()) weft::eval(tensor);
  return reserve(name, detail::buffer_role(persistent)).tensor = tensor;
}

void ModuleBase::register_member(const std::string& name, const ModuleBase& member) {
  reserve(name, Role::kModule).offset =
      reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(this);
}

void ModuleBase::register_shared(const std::string& name, std::shared_ptr<ModuleBase> module) {
  WEFT_CHECK(module != nullptr, "register_module: '", name, "' is null");
  WEFT_CHECK(std::ranges::count(module->modules(), this) == 0, "register_module: '", name,
             "' would contain itself");
  reserve(name, Role::kModule).module = std::move(module);
}

void ModuleBase::unshare(Copies& copies) {
  const bool was_training = mode_->is_training;
  mode_ = std::make_shared<Mode>();
  mode_->is_training = was_training;
  for (const Member& member : members()) {
    WEFT_CHECK(!member.is_shared, "clone: '", member.name, "' of ", type_name(),
               " is registered by name or shared; construct another module, and use "
               "load_state_dict");
    if (member.module != nullptr) {
      member.module->unshare(copies);
      continue;
    }
    Tensor& copy = copies[&member.tensor->state()];
    if (!copy.defined())
      copy = member.tensor->detach().clone().requires_grad_(member.tensor->requires_grad());
    *member.tensor = copy;
  }
}

void drop_gradients(const std::vector<Tensor>& parameters) {
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined()) parameter.mutable_grad() = Tensor();
  }
}

Tensor parameter(const Tensor& values) {
  const Tensor leaf = values.detach().clone();
  // Computed now, so that the first step of training is the same program as all later ones.
  eval(leaf);
  return leaf.requires_grad_();
}

Tensor uniform_parameter(const Shape& shape, int64_t fan_in) {
  const double bound = fan_in > 0 ? 1 / std::sqrt(static_cast<double>(fan_in)) : 0;
  return parameter(rand(shape) * (2 * bound) - bound);
}

}  // namespace weft::nn
