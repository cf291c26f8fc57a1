// Printing a module.

#include <ostream>

#include <boost/core/demangle.hpp>

#include "weft/nn/module.h"

namespace weft::nn {
namespace {

void print_tree(std::ostream& out, const ModuleBase& module, const std::string& indent) {
  out << module.type_name() << '(' << module.extra_repr();
  const ModuleBase::NamedModules children = module.named_children();
  for (const auto& [name, child] : children) {
    out << '\n' << indent << "  (" << name << "): ";
    print_tree(out, *child, indent + "  ");
  }
  out << (children.empty() ? "" : '\n' + indent) << ')';
}

}  // namespace

std::string ModuleBase::extra_repr() const { return ""; }

std::string ModuleBase::type_name() const {
  const std::string full = boost::core::demangle(typeid(*this).name());
  const size_t arguments = std::min(full.find('<'), full.size());
  const size_t scope = full.rfind(':', arguments);
  const size_t start = scope == std::string::npos ? 0 : scope + 1;
  const std::string name = full.substr(start, arguments - start);
  // `Conv2d` is `Conv<2>`.
  const bool has_rank = full.starts_with("weft::nn::") && full.size() == arguments + 3;
  return has_rank ? name + full[arguments + 1] + 'd' : name;
}

std::ostream& operator<<(std::ostream& out, const ModuleBase& module) {
  print_tree(out, module, "");
  if (module.children().empty()) return out;
  int64_t total = 0;
  int64_t frozen = 0;
  for (const Tensor& parameter : module.parameters()) {
    total += parameter.numel();
    frozen += parameter.requires_grad() ? 0 : parameter.numel();
  }
  out << '\n' << total << " parameters";
  return frozen > 0 ? out << ", " << frozen << " frozen" : out;
}

}  // namespace weft::nn
