#include "simulator/ptx/builder.h"

#include <algorithm>

#include "simulator/failure.h"
#include "simulator/instructions/families.h"
#include "simulator/ptx/lexer.h"

namespace weft::simulator {
namespace {

using syntax::Statement;

constexpr uint64_t kDynamicSharedAlignment = 16;

uint64_t lane_bit(const ThreadIdentity& thread) { return uint64_t{1} << thread.index % kWarpSize; }

#define WEFT_SPECIAL(name, value) \
  {name, []([[maybe_unused]] const ThreadIdentity& t) -> uint64_t { return value; }}
#define WEFT_SPECIAL_XYZ(name, field)                                     \
  WEFT_SPECIAL(name ".x", t.field.x), WEFT_SPECIAL(name ".y", t.field.y), \
      WEFT_SPECIAL(name ".z", t.field.z)

constexpr std::pair<std::string_view, SpecialRegister> kSpecialRegisters[] = {
    WEFT_SPECIAL_XYZ("%tid", position),
    WEFT_SPECIAL_XYZ("%ntid", block),
    WEFT_SPECIAL_XYZ("%ctaid", block_position),
    WEFT_SPECIAL_XYZ("%nctaid", grid),
    WEFT_SPECIAL("%laneid", t.index % kWarpSize),
    WEFT_SPECIAL("%warpid", t.index / kWarpSize),
    WEFT_SPECIAL("%lanemask_eq", lane_bit(t)),
    WEFT_SPECIAL("%lanemask_lt", lane_bit(t) - 1),
    WEFT_SPECIAL("%lanemask_le", 2 * lane_bit(t) - 1),
    WEFT_SPECIAL("%lanemask_ge", -lane_bit(t)),
    WEFT_SPECIAL("%lanemask_gt", -(2 * lane_bit(t))),
    WEFT_SPECIAL("%dynamic_smem_size", t.dynamic_shared_bytes),
    WEFT_SPECIAL("WARP_SZ", kWarpSize),
};

Dim3 to_dim3(const std::vector<uint64_t>& extents) {
  return {static_cast<uint32_t>(extents[0]), static_cast<uint32_t>(extents[1]),
          static_cast<uint32_t>(extents[2])};
}

}  // namespace

Kernel KernelBuilder::build(const syntax::Function& entry) && {
  kernel_.name = entry.name;
  if (!entry.required_threads.empty()) kernel_.required_block = to_dim3(entry.required_threads);
  if (!entry.max_threads.empty())
    kernel_.max_threads = std::min(kernel_.max_threads, to_dim3(entry.max_threads).volume());

  uint64_t alignment = kDynamicSharedAlignment;
  for (const syntax::Declaration& variable : module_.variables)
    if (variable.count == 0) alignment = std::max(alignment, variable.alignment);
  kernel_.shared.add("dynamic shared memory", 0, alignment);

  Scope parameters;
  for (const syntax::Declaration& parameter : entry.parameters) {
    const Address address =
        kernel_.parameters.add(parameter.name, parameter.bytes(), parameter.alignment);
    parameters[parameter.name] = {
        .kind = Symbol::kVariable, .value = address, .space = Space::kParameter};
  }
  try {
    add_function(entry, std::move(parameters));
  } catch (const Failure& failure) {
    fail(failure.result, "line ", line_, ", in kernel ", entry.name, ": ", failure.what());
  }
  kernel_.code.push_back({.flow = Flow::kExit, .line = line_});
  return std::move(kernel_);
}

Register KernelBuilder::literal(uint64_t bits) {
  const auto [entry, is_new] = literals_.try_emplace(bits);
  if (is_new) kernel_.literals.emplace_back(entry->second = temporary(), bits);
  return entry->second;
}

Register KernelBuilder::destination(const syntax::Operand& operand) {
  if (operand.name == "_") return kSink;
  const std::optional<Symbol> symbol = find_in_function(operand.name);
  if (operand.kind != syntax::Operand::kName || !symbol || symbol->kind != Symbol::kRegister)
    fail(kInvalidPtx, "'", operand.name, "' is no register that can be written");
  return symbol->value;
}

Location KernelBuilder::locate(const syntax::Operand& operand) {
  if (operand.name.empty()) return {.offset = operand.value};
  const Symbol symbol = find(operand.name);
  if (symbol.kind == Symbol::kVariable)
    return {.offset = symbol.value + operand.value, .space = symbol.space};
  require(symbol.kind == Symbol::kRegister, kInvalidPtx, "'", operand.name, "' is a label");
  return {static_cast<Register>(symbol.value), operand.value, {Type::kUnsigned, symbol.type.bits}};
}

uint32_t KernelBuilder::label(std::string_view name) {
  const Symbol symbol = find(name);
  require(symbol.kind == Symbol::kLabel, kInvalidPtx, "'", name, "' is no label");
  return symbol.value;
}

uint32_t KernelBuilder::label_table(std::string_view name) {
  const Symbol symbol = find(name);
  require(symbol.kind == Symbol::kLabelTable, kInvalidPtx, "'", name, "' is no list of labels");
  return symbol.value;
}

void KernelBuilder::inline_call(std::string_view callee,
                                const std::vector<syntax::Operand>& results,
                                const std::vector<syntax::Operand>& arguments, Instruction skip) {
  const auto function = std::ranges::find(module_.functions, callee, &syntax::Function::name);
  require(function != module_.functions.end(), kInvalidPtx, "unresolved function '", callee, "'");
  require(std::ranges::find(frames_, &*function, &Frame::function) == frames_.end(), kInvalidPtx,
          "'", callee, "' is recursive, which is not simulated");
  // The callee's parameters become other names for the caller's variables.
  Scope parameters;
  const auto bind = [&](const auto& formals, const auto& actuals) {
    require(formals.size() == actuals.size(), kInvalidPtx, "wrong number of operands for ", callee);
    for (size_t i = 0; i < formals.size(); ++i) {
      require(formals[i].space == "param", kInvalidPtx, "only .param arguments are simulated");
      parameters[formals[i].name] = find(actuals[i].name);
    }
  };
  bind(function->results, results);
  bind(function->parameters, arguments);
  skip.immediate = new_label();
  kernel_.code.push_back(skip);
  add_function(*function, std::move(parameters));
  kernel_.labels[skip.immediate] = kernel_.code.size();
}

void KernelBuilder::add_function(const syntax::Function& function, Scope parameters) {
  frames_.push_back({&function, {std::move(parameters)}, new_label()});
  add_scope(function.body);
  kernel_.labels[return_label()] = kernel_.code.size();
  frames_.pop_back();
}

void KernelBuilder::add_scope(const std::vector<Statement>& body) {
  Scope& scope = frames_.back().scopes.emplace_back();
  for (const Statement& statement : body)
    if (statement.kind == Statement::kLabel) scope[statement.name] = {Symbol::kLabel, new_label()};
  for (const Statement& statement : body) add_statement(statement);
  frames_.back().scopes.pop_back();
}

void KernelBuilder::add_statement(const Statement& statement) {
  Scope& scope = frames_.back().scopes.back();
  line_ = statement.line;
  switch (statement.kind) {
    case Statement::kInstruction:
      return decode(*this, statement);
    case Statement::kScope:
      return add_scope(statement.body);
    case Statement::kLabel:
      kernel_.labels[label(statement.name)] = kernel_.code.size();
      return;
    case Statement::kBranchTargets:
      scope[statement.name] = {Symbol::kLabelTable, kernel_.label_tables.size()};
      kernel_.label_tables.emplace_back();
      for (const syntax::Operand& target : statement.operands)
        kernel_.label_tables.back().push_back(label(target.name));
      return;
    case Statement::kDeclaration:
      for (const syntax::Declaration& declaration : statement.declarations) {
        // All calls of a function see the same shared variables.
        if (declaration.space == "shared" && !outermost_.contains(declaration.name))
          outermost_[declaration.name] = declare(declaration);
        else if (declaration.space != "shared")
          scope[declaration.name] = declare(declaration);
      }
  }
}

KernelBuilder::Symbol KernelBuilder::declare(const syntax::Declaration& declaration) {
  if (declaration.space == "reg") {
    const Symbol symbol{declaration.registers > 0 ? Symbol::kRegisterRange : Symbol::kRegister,
                        kernel_.registers, declaration.type, declaration.registers};
    kernel_.registers += std::max(declaration.registers, 1U);
    return symbol;
  }
  const bool is_shared = declaration.space == "shared";
  require(is_shared || declaration.space == "local" || declaration.space == "param", kInvalidPtx,
          "a .", declaration.space, " variable inside a function is not simulated");
  Segment& segment = is_shared ? kernel_.shared : kernel_.local;
  const Address address =
      is_shared && declaration.count == 0
          ? segment.variables[0].address
          : segment.add(declaration.name, declaration.bytes(), declaration.alignment);
  return {.kind = Symbol::kVariable,
          .value = address,
          .space = is_shared ? Space::kShared : Space::kLocal};
}

std::optional<KernelBuilder::Symbol> KernelBuilder::find_in_function(std::string_view name) const {
  std::string_view stem = name;
  while (!stem.empty() && is_digit(stem.back())) stem.remove_suffix(1);
  uint32_t number = UINT32_MAX;
  std::from_chars(name.data() + stem.size(), name.data() + name.size(), number);

  const std::deque<Scope>& scopes = frames_.back().scopes;
  for (size_t depth = scopes.size(); depth-- > 0;) {
    const Scope& scope = scopes[depth];
    if (const auto range = scope.find(stem); range != scope.end() && number < range->second.count)
      return Symbol{Symbol::kRegister, range->second.value + number, range->second.type};
    if (const auto exact = scope.find(name); exact != scope.end() && exact->second.count == 0)
      return exact->second;
  }
  return std::nullopt;
}

KernelBuilder::Symbol KernelBuilder::find(std::string_view name) {
  if (const std::optional<Symbol> symbol = find_in_function(name)) return *symbol;
  if (!outermost_.contains(name)) outermost_.emplace(name, introduce(name));
  return outermost_.at(name);
}

/// Names from outside the function cost a kernel nothing until it uses them.
KernelBuilder::Symbol KernelBuilder::introduce(std::string_view name) {
  if (globals_.contains(name)) return {Symbol::kVariable, globals_.at(name)};
  for (const syntax::Declaration& variable : module_.variables)
    if (variable.name == name) return declare(variable);
  for (const auto& [special, value] : kSpecialRegisters) {
    if (special != name) continue;
    kernel_.specials.emplace_back(temporary(), value);
    return {Symbol::kRegister, kernel_.specials.back().first, kU32};
  }
  fail(kInvalidPtx, "unknown name '", name, "'");
}

uint32_t KernelBuilder::new_label() {
  kernel_.labels.push_back(0);
  return kernel_.labels.size() - 1;
}

}  // namespace weft::simulator
