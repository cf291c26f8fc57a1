#pragma once

#include <initializer_list>

#include "simulator/ptx/builder.h"

namespace weft::simulator {

/// One instruction while it is decoded. Its modifiers and operands are taken as they are
/// understood; if any is left over, the instruction is unknown.
class Decoding {
 public:
  using Words = std::initializer_list<std::string_view>;

  Decoding(KernelBuilder& builder, const syntax::Statement& statement);

  KernelBuilder& builder() const { return builder_; }
  std::string_view opcode() const { return statement_.name; }
  bool has_float_type() const;

  bool take(std::string_view modifier);
  /// The position in `modifiers` of the one that is present.
  std::optional<unsigned> take_any(Words modifiers);
  unsigned take_one(Words modifiers);
  void ignore(Words modifiers);
  Type take_type();
  FloatMode take_float_mode();
  Space take_space();
  /// The opcode with all the modifiers that remain, such as `mul.wide`.
  std::string take_name();

  bool has_operand() const { return next_operand_ < statement_.operands.size(); }
  const syntax::Operand& peek_operand() const;
  const syntax::Operand& take_operand();
  Register take_source(Type type = kU64) { return source(take_operand(), type); }
  Register take_result() { return builder_.destination(take_operand()); }
  /// Takes a list, or a lone operand, and returns its length.
  unsigned take_sources(Type type, Instruction& instruction, unsigned first);
  unsigned take_results(Instruction& instruction);
  /// Sets `in[0]`, `source_type` and `immediate` to the address's base, its type and the offset.
  void take_address(Instruction& instruction);

  /// The instruction with this statement's guard and line.
  Instruction guarded(Instruction instruction) const;
  void emit(const Instruction& instruction);
  /// Emits a step whose result goes to a new register.
  Register compute(Instruction instruction);

  void expect(bool is_known) const;
  void finish() const { expect(modifiers_.empty() && !has_operand()); }
  [[noreturn]] void unknown() const;

 private:
  Register source(const syntax::Operand& operand, Type type);

  KernelBuilder& builder_;
  const syntax::Statement& statement_;
  std::vector<std::string_view> modifiers_;
  size_t next_operand_ = 0;
};

/// Appends a statement's instructions to the kernel.
void decode(KernelBuilder& builder, const syntax::Statement& statement);

/// Runs the decoder that is listed for the opcode, if there is one.
bool dispatch(Decoding& d,
              std::initializer_list<std::pair<std::string_view, void (*)(Decoding&)>> decoders);

// Each family returns false, having taken nothing, if the opcode is not one of its own.
bool decode_control(Decoding& d);
bool decode_move(Decoding& d);
bool decode_memory(Decoding& d);
bool decode_comparison(Decoding& d);
bool decode_conversion(Decoding& d);
bool decode_collective(Decoding& d);
bool decode_matrix(Decoding& d);
bool decode_float(Decoding& d);
/// Takes whatever the others leave.
void decode_integer(Decoding& d);

/// The handler of an integer instruction such as `xor`, for use as a step of another.
Handler integer_handler(std::string_view name);

}  // namespace weft::simulator
