#include "weft/nn/containers.h"

#include "weft/runtime/check.h"

namespace weft::nn {

void AnyModule::refuse(const char* reason) const {
  fail("AnyModule: ", module_->type_name(), ' ', reason);
}

Tensor AnyModule::forward(const Tensor& input) const {
  if (forward_ == nullptr) refuse("has no forward from one tensor to one tensor");
  return forward_(*module_, input);
}

AnyModule AnyModule::copy() const {
  AnyModule result = *this;
  result.module_ = copy_ != nullptr ? copy_(*module_) : nullptr;
  if (result.module_ == nullptr) refuse("cannot be copied");
  return result;
}

namespace detail {

void Sequence::push_back(AnyModule module) { push_back(std::to_string(size()), std::move(module)); }

void Sequence::push_back(const std::string& name, AnyModule module) {
  WEFT_CHECK(module.operator->() != nullptr, type_name(), ": '", name, "' is null");
  WEFT_CHECK(!name.empty() && !name.contains('.') && std::ranges::count(names_, name) == 0,
             type_name(), ": the name '", name, "' is empty, has a dot or is taken");
  names_.push_back(name);
  modules_.push_back(std::move(module));
}

const AnyModule& Sequence::operator[](int64_t position) const {
  const int64_t count = std::ssize(modules_);
  WEFT_CHECK(position >= -count && position < count, type_name(), ": position ", position,
             " is out of range for ", count, " modules");
  return modules_[position < 0 ? position + count : position];
}

const AnyModule& Sequence::operator[](std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  WEFT_CHECK(found != names_.end(), type_name(), ": no module is named '", name, "'");
  return modules_[found - names_.begin()];
}

void Sequence::list_members(MemberList& list) {
  for (size_t i = 0; i < size(); ++i) list.add(names_[i], *modules_[i]);
}

void Sequence::unshare(Copies& copies) {
  for (AnyModule& module : modules_) module = module.copy();
  ModuleBase::unshare(copies);
}

}  // namespace detail

Sequential::Sequential(std::initializer_list<Named> layers) {
  for (const Named& layer : layers) push_back(layer.name, layer.module);
}

Tensor Sequential::forward(Tensor input) const {
  for (const AnyModule& layer : *this) input = layer(input);
  return input;
}

}  // namespace weft::nn
