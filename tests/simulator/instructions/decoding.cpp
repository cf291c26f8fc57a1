#include <algorithm>
#include <span>

#include "simulator/failure.h"
#include "simulator/instructions/families.h"

namespace weft::simulator {
namespace {

using syntax::Operand;

std::string join(std::string_view opcode, const std::vector<std::string_view>& modifiers) {
  std::string name(opcode);
  for (const std::string_view modifier : modifiers) name.append(".").append(modifier);
  return name;
}

std::span<const Operand> elements_of(const Operand& operand) {
  if (operand.kind == Operand::kList) return operand.elements;
  return {&operand, 1};
}

}  // namespace

void decode(KernelBuilder& builder, const syntax::Statement& statement) {
  Decoding d(builder, statement);
  if (!(decode_move(d) || decode_memory(d) || decode_control(d) || decode_comparison(d) ||
        decode_conversion(d) || decode_collective(d) || decode_matrix(d) || decode_float(d)))
    decode_integer(d);
  d.finish();
}

bool dispatch(Decoding& d,
              std::initializer_list<std::pair<std::string_view, void (*)(Decoding&)>> decoders) {
  for (const auto& [opcode, decoder] : decoders) {
    if (opcode != d.opcode()) continue;
    decoder(d);
    return true;
  }
  return false;
}

Decoding::Decoding(KernelBuilder& builder, const syntax::Statement& statement)
    : builder_(builder), statement_(statement), modifiers_(statement.modifiers) {}

bool Decoding::has_float_type() const {
  return !modifiers_.empty() && find_type(modifiers_.back()).value_or(kU64).is_float();
}

bool Decoding::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::optional<unsigned> Decoding::take_any(Words modifiers) {
  for (unsigned i = 0; i < modifiers.size(); ++i)
    if (take(modifiers.begin()[i])) return i;
  return std::nullopt;
}

unsigned Decoding::take_one(Words modifiers) {
  if (const auto position = take_any(modifiers)) return *position;
  unknown();
}

void Decoding::ignore(Words modifiers) {
  for (const std::string_view modifier : modifiers) take(modifier);
}

Type Decoding::take_type() {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = find_type(modifier)) {
      take(modifier);
      return *type;
    }
  }
  unknown();
}

FloatMode Decoding::take_float_mode() {
  const unsigned rounding =
      take_any({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"}).value_or(0);
  return {static_cast<Rounding>(rounding % 4),
          rounding >= 4,
          take("ftz"),
          take("sat"),
          take("relu"),
          take("satfinite")};
}

Space Decoding::take_space() {
  if (take_any({"global", "const"})) return Space::kGlobal;
  if (take_any({"shared", "shared::cta"})) return Space::kShared;
  if (take_any({"param", "param::entry", "param::func"})) return Space::kParameter;
  return take("local") ? Space::kLocal : Space::kGeneric;
}

std::string Decoding::take_name() {
  std::string name = join(opcode(), modifiers_);
  modifiers_.clear();
  return name;
}

const Operand& Decoding::peek_operand() const {
  expect(has_operand());
  return statement_.operands[next_operand_];
}

const Operand& Decoding::take_operand() {
  expect(has_operand());
  return statement_.operands[next_operand_++];
}

unsigned Decoding::take_sources(Type type, Instruction& instruction, unsigned first) {
  const std::span<const Operand> elements = elements_of(take_operand());
  expect(!elements.empty() && first + elements.size() <= instruction.in.size());
  for (const Operand& element : elements) instruction.in[first++] = source(element, type);
  return elements.size();
}

unsigned Decoding::take_results(Instruction& instruction) {
  const std::span<const Operand> elements = elements_of(take_operand());
  expect(!elements.empty() && elements.size() <= instruction.out.size());
  for (size_t i = 0; i < elements.size(); ++i)
    instruction.out[i] = builder_.destination(elements[i]);
  return elements.size();
}

void Decoding::take_address(Instruction& instruction) {
  expect(peek_operand().kind == Operand::kAddress);
  const Location location = builder_.locate(take_operand());
  instruction.in[0] = location.base;
  instruction.source_type = location.type;
  instruction.immediate = location.offset;
  if (!location.space) return;
  require(instruction.space == *location.space || instruction.space == Space::kGeneric ||
              (instruction.space == Space::kParameter && location.space == Space::kLocal),
          kInvalidPtx, "the variable is not in the instruction's state space");
  instruction.space = *location.space;
}

Register Decoding::source(const Operand& operand, Type type) {
  expect(operand.kind != Operand::kList && operand.kind != Operand::kAddress);
  if (operand.kind != Operand::kName) return builder_.literal(operand.bits_as(type));
  const Location location = builder_.locate(operand);
  if (location.space) return builder_.literal(location.offset);
  expect(location.offset == 0);
  if (!operand.negated) return location.base;
  return compute({.run = integer_handler("not"), .in = {location.base}});
}

Instruction Decoding::guarded(Instruction instruction) const {
  instruction.line = statement_.line;
  if (statement_.guard) {
    instruction.guard = builder_.destination(*statement_.guard);
    instruction.skip_if = statement_.guard->negated;
  }
  return instruction;
}

void Decoding::emit(const Instruction& instruction) {
  builder_.kernel().code.push_back(guarded(instruction));
}

Register Decoding::compute(Instruction instruction) {
  instruction.out[0] = builder_.temporary();
  emit(instruction);
  return instruction.out[0];
}

void Decoding::expect(bool is_known) const {
  if (!is_known) unknown();
}

void Decoding::unknown() const {
  fail(kInvalidPtx, "unknown instruction '", join(opcode(), statement_.modifiers), "' with ",
       statement_.operands.size(), " operands");
}

}  // namespace weft::simulator
