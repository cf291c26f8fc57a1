#pragma once

#include <deque>
#include <unordered_map>

#include "simulator/ptx/kernel.h"
#include "simulator/ptx/syntax.h"

namespace weft::simulator {

/// The addresses of a module's global and constant variables.
using Globals = std::unordered_map<std::string_view, Address>;

/// A register or a variable, plus an offset.
struct Location {
  Register base = kZero;
  uint64_t offset = 0;
  Type type = kU64;              ///< of the register
  std::optional<Space> space{};  ///< of the variable
};

/// Turns an entry into a Kernel: resolves names, lays out variables and inlines calls.
class KernelBuilder {
 public:
  KernelBuilder(const syntax::Module& module, const Globals& globals)
      : module_(module), globals_(globals) {}

  Kernel build(const syntax::Function& entry) &&;

  Kernel& kernel() { return kernel_; }
  Register temporary() { return kernel_.registers++; }
  Register literal(uint64_t bits);
  Register carry_flag() const { return carry_flag_; }
  Register destination(const syntax::Operand& operand);
  Location locate(const syntax::Operand& operand);
  uint32_t label(std::string_view name);
  uint32_t label_table(std::string_view name);

  void inline_call(std::string_view callee, const std::vector<syntax::Operand>& results,
                   const std::vector<syntax::Operand>& arguments, Instruction skip);
  /// Where `ret` goes.
  uint32_t return_label() const { return frames_.back().end; }

 private:
  struct Symbol {
    enum Kind { kRegister, kRegisterRange, kVariable, kLabel, kLabelTable };
    Kind kind;
    uint64_t value;
    Type type{};
    uint32_t count = 0;
    Space space = Space::kGlobal;
  };
  using Scope = std::unordered_map<std::string_view, Symbol>;
  struct Frame {
    const syntax::Function* function;
    std::deque<Scope> scopes;
    uint32_t end;
  };

  void add_function(const syntax::Function& function, Scope parameters);
  void add_scope(const std::vector<syntax::Statement>& body);
  void add_statement(const syntax::Statement& statement);
  Symbol declare(const syntax::Declaration& declaration);
  std::optional<Symbol> find_in_function(std::string_view name) const;
  Symbol find(std::string_view name);
  Symbol introduce(std::string_view name);
  uint32_t new_label();

  const syntax::Module& module_;
  const Globals& globals_;
  Kernel kernel_;
  Register carry_flag_ = temporary();
  std::deque<Frame> frames_;
  Scope outermost_;
  std::unordered_map<uint64_t, Register> literals_;
  int line_ = 0;
};

}  // namespace weft::simulator
