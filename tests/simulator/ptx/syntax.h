#pragma once

// PTX as it is written. Names point into the text, which must outlive them.

#include <string_view>
#include <vector>

#include "simulator/ptx/type.h"

namespace weft::simulator::syntax {

struct Operand {
  /// A list is `{a, b}`, `(a, b)` or `a|b`. A name or an address may have an offset.
  enum Kind { kName, kInteger, kFloat32, kFloat64, kList, kAddress };

  Kind kind = kName;
  std::string_view name{};
  uint64_t value = 0;
  bool negated = false;
  std::vector<Operand> elements{};

  /// A literal's bits, when it is read as `type`.
  uint64_t bits_as(Type type) const;
};

struct Declaration {
  std::string_view space;  ///< without its dot: reg, param, shared...
  std::string_view name;
  Type type;
  uint64_t alignment = 0;
  uint64_t count = 1;      ///< 0 for `name[]`
  uint32_t registers = 0;  ///< the 8 of `%r<8>`
  std::vector<Operand> initialiser;

  uint64_t bytes() const { return count * type.bytes(); }
};

struct Statement {
  enum Kind { kInstruction, kLabel, kBranchTargets, kDeclaration, kScope };

  Kind kind = kInstruction;
  int line = 0;
  std::string_view name{};  ///< the opcode or the label
  std::vector<std::string_view> modifiers{};
  std::vector<Operand> operands{};
  std::optional<Operand> guard{};
  std::vector<Declaration> declarations{};
  std::vector<Statement> body{};
};

struct Function {
  std::string_view name;
  bool is_entry = false;
  std::vector<Declaration> results;
  std::vector<Declaration> parameters;
  std::vector<uint64_t> max_threads;       ///< .maxntid
  std::vector<uint64_t> required_threads;  ///< .reqntid
  std::vector<Statement> body;
};

struct Module {
  int version = 0;  ///< 78 for 7.8
  std::string_view target;
  std::vector<Declaration> variables;
  std::vector<Function> functions;  ///< those with a body
};

Module parse(std::string_view text);

}  // namespace weft::simulator::syntax
