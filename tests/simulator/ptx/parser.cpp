#include <algorithm>
#include <bit>

#include "simulator/failure.h"
#include "simulator/ptx/lexer.h"
#include "simulator/ptx/syntax.h"

namespace weft::simulator::syntax {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_space(std::string_view word) {
  return is_one_of(word, {".reg", ".param", ".local", ".shared", ".global", ".const"});
}

class Parser : Lexer {
 public:
  using Lexer::Lexer;

  Module module() {
    Module result;
    expect(".version");
    result.version = static_cast<int>(std::bit_cast<double>(number().value) * 10 + 0.01);
    expect(".target");
    result.target = word();
    while (accept(",")) word();
    expect(".address_size");
    expect("64");
    while (!peek().empty()) {
      if (is_one_of(peek(), {".visible", ".extern", ".weak", ".common"})) {
        take();
      } else if (is_one_of(peek(), {".entry", ".func"})) {
        if (auto defined = function()) result.functions.push_back(std::move(*defined));
      } else if (is_space(peek())) {
        for (Declaration& variable : declarations())
          result.variables.push_back(std::move(variable));
      } else if (!skip_annotation()) {
        unexpected("a function or a variable");
      }
    }
    return result;
  }

 private:
  bool at_number() const { return !peek().empty() && is_digit(peek()[0]); }

  std::string_view word() {
    if (peek().empty() || at_number() || !is_word_character(peek()[0])) unexpected("a name");
    return take();
  }

  /// Skips what is there only for debuggers and optimisers.
  bool skip_annotation() {
    if (accept(".section")) {
      while (!peek().empty() && take() != "}") continue;
    } else if (accept(".pragma")) {
      while (!peek().empty() && take() != ";") continue;
    } else if (is_one_of(peek(), {".file", ".loc"})) {
      skip_line();
    } else {
      return false;
    }
    return true;
  }

  Operand number() {
    const bool negative = accept("-");
    if (!at_number()) unexpected("a number");
    std::string_view text = peek();
    if (text.ends_with('U')) text.remove_suffix(1);
    const char* end = text.data() + text.size();
    Operand result{Operand::kInteger};
    const auto read = [&](size_t prefix, int base) {
      return std::from_chars(text.data() + prefix, end, result.value, base);
    };
    std::from_chars_result parsed{};
    const std::string_view prefix = text.substr(0, 2);
    if (text.contains('.')) {
      double value = 0;
      parsed = std::from_chars(text.begin(), text.end(), value);
      result = {.kind = Operand::kFloat64, .value = std::bit_cast<uint64_t>(value)};
    } else if (is_one_of(prefix, {"0f", "0F", "0d", "0D"})) {
      result.kind = is_one_of(prefix, {"0f", "0F"}) ? Operand::kFloat32 : Operand::kFloat64;
      parsed = read(2, 16);
    } else if (is_one_of(prefix, {"0x", "0X"})) {
      parsed = read(2, 16);
    } else if (is_one_of(prefix, {"0b", "0B"})) {
      parsed = read(2, 2);
    } else {
      parsed = read(0, text[0] == '0' ? 8 : 10);
    }
    if (parsed.ptr != end || parsed.ec != std::errc()) unexpected("a number");
    take();
    if (negative && result.kind == Operand::kInteger)
      result.value = -result.value;
    else if (negative)
      result.value ^= (result.kind == Operand::kFloat32 ? kF32 : kF64).top_bit();
    return result;
  }

  std::vector<Operand> operands_until(std::string_view closer) {
    std::vector<Operand> result;
    while (!accept(closer)) {
      if (!result.empty()) expect(",");
      result.push_back(operand());
    }
    return result;
  }

  Operand operand() {
    if (at_number() || peek() == "-") return number();
    if (accept("{")) return {.kind = Operand::kList, .elements = operands_until("}")};
    if (accept("(")) return {.kind = Operand::kList, .elements = operands_until(")")};
    if (accept("[")) {
      Operand address = operand();
      address.kind = Operand::kAddress;
      expect("]");
      return address;
    }
    Operand result{.negated = accept("!")};
    result.name = word();
    if (result.name == "generic" && accept("(")) {
      result.name = word();
      expect(")");
    }
    if (peek().starts_with('.') && peek().begin() == result.name.end())  // as in %tid.x
      result.name = {result.name.begin(), take().end()};
    if (accept("+") || peek() == "-") result.value = number().value;
    if (accept("|")) return {.kind = Operand::kList, .elements = {result, operand()}};
    return result;
  }

  /// All of a declaration that precedes its name.
  Declaration qualifiers() {
    if (!is_space(peek())) unexpected("a state space");
    Declaration result;
    result.space = take().substr(1);
    bool describes_pointee = false;
    while (peek().starts_with('.')) {
      if (accept(".align")) {
        const uint64_t alignment = number().value;
        if (!std::has_single_bit(alignment)) unexpected("a power of two before this");
        if (!describes_pointee) result.alignment = alignment;
      } else if (accept(".ptr")) {
        describes_pointee = true;
      } else if (const auto type = find_type(peek().substr(1))) {
        result.type = *type;
        take();
      } else if (describes_pointee && is_space(peek())) {
        take();
      } else {
        unexpected("a type");
      }
    }
    result.alignment = std::max<uint64_t>(result.alignment, result.type.bytes());
    return result;
  }

  Declaration declarator(Declaration result) {
    result.name = word();
    if (accept("<")) {
      result.registers = number().value;
      expect(">");
    }
    while (accept("[")) {
      result.count *= peek() == "]" ? 0 : number().value;
      expect("]");
    }
    if (accept("=")) {
      result.initialiser = accept("{") ? operands_until("}") : std::vector{operand()};
      if (result.count == 0) result.count = result.initialiser.size();
      if (result.count < result.initialiser.size()) unexpected("fewer values before this");
    }
    return result;
  }

  std::vector<Declaration> declarations() {
    const Declaration common = qualifiers();
    std::vector<Declaration> result{declarator(common)};
    while (accept(",")) result.push_back(declarator(common));
    expect(";");
    return result;
  }

  std::vector<Declaration> parameters() {
    std::vector<Declaration> result;
    if (!accept("(")) return result;
    while (!accept(")")) {
      if (!result.empty()) expect(",");
      result.push_back(declarator(qualifiers()));
    }
    return result;
  }

  std::vector<uint64_t> extents() {
    std::vector<uint64_t> result{number().value};
    while (accept(",")) result.push_back(number().value);
    result.resize(3, 1);
    return result;
  }

  std::optional<Function> function() {
    Function result;
    result.is_entry = take() == ".entry";
    result.results = parameters();
    result.name = word();
    result.parameters = parameters();
    while (!accept("{")) {
      if (accept(";")) return std::nullopt;
      if (accept(".maxntid"))
        result.max_threads = extents();
      else if (accept(".reqntid"))
        result.required_threads = extents();
      else if (accept(".minnctapersm") || accept(".maxnreg"))
        number();
      else if (!accept(".noreturn") && !skip_annotation())
        unexpected("a function's body");
    }
    result.body = rest_of_scope();
    return result;
  }

  std::vector<Statement> rest_of_scope() {
    std::vector<Statement> result;
    while (!accept("}")) {
      if (!skip_annotation() && !accept(";")) result.push_back(statement());
    }
    return result;
  }

  Statement statement() {
    Statement result{.line = line()};
    if (accept("{")) return {.kind = Statement::kScope, .body = rest_of_scope()};
    if (is_space(peek())) {
      result.kind = Statement::kDeclaration;
      result.declarations = declarations();
      return result;
    }
    if (accept("@")) result.guard = operand();
    result.name = word();
    if (accept(":")) {
      result.kind = accept(".branchtargets") ? Statement::kBranchTargets : Statement::kLabel;
      if (result.kind == Statement::kLabel) return result;
    }
    while (peek().starts_with('.')) result.modifiers.push_back(take().substr(1));
    result.operands = operands_until(";");
    return result;
  }
};

}  // namespace

uint64_t Operand::bits_as(Type type) const {
  if (kind == kFloat32 && type == kF64)
    return std::bit_cast<uint64_t, double>(std::bit_cast<float, uint32_t>(value));
  if (kind == kFloat64 && type == kF32)
    return std::bit_cast<uint32_t, float>(std::bit_cast<double>(value));
  return value;
}

Module parse(std::string_view text) { return Parser(text).module(); }

}  // namespace weft::simulator::syntax
