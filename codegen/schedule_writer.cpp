#include "weft/codegen/schedule_writer.h"

#include <cstring>

#include "weft/runtime/check.h"

namespace weft::codegen {
namespace {

using core::SizeRule;

template <class T>
core::Range append(std::vector<T>& table, const std::vector<T>& rows) {
  const core::Range range{std::ssize(table), std::ssize(rows)};
  table.insert(table.end(), rows.begin(), rows.end());
  return range;
}

template <class T>
core::Table<T> write(std::vector<int64_t>& words, const std::vector<T>& rows) {
  const size_t start = words.size();
  words.resize(start + (((rows.size() * sizeof(T)) + 7) / 8));
  if (!rows.empty()) std::memcpy(&words[start], rows.data(), rows.size() * sizeof(T));
  return {static_cast<int64_t>(start * 8), std::ssize(rows)};
}

}  // namespace

ScheduleWriter::ScheduleWriter(const std::vector<std::string>& symbols, size_t input_symbols)
    : input_symbols_(static_cast<int64_t>(input_symbols)) {
  for (const std::string& name : symbols) {
    known_[sym::symbol(name)] = {std::ssize(symbols_), 1};
    symbols_.push_back(texts({name}).first);
  }
}

core::Size ScheduleWriter::rule(SizeRule::Op op, core::Size lhs, core::Size rhs) {
  rules_.push_back({op, lhs, rhs});
  return {std::ssize(symbols_) + std::ssize(rules_) - 1, 1};
}

core::Size ScheduleWriter::size(const SymInt& value) {
  if (value.is_constant()) return {value.constant(), 0};
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  const core::Size computed = compute(value);
  return known_[value] = computed;
}

core::Size ScheduleWriter::compute(const SymInt& value) {
  using Kind = sym::Atom::Kind;
  if (const sym::Atom* atom = sym::as_atom(value)) {
    WEFT_CHECK(atom->kind != Kind::kSymbol, "the dimension '", atom->name,
               "' is the size of no input");
    const SizeRule::Op op = atom->kind == Kind::kMin ? SizeRule::Op::kMin : SizeRule::Op::kMax;
    const core::Size lhs = size(atom->lhs);
    return rule(atom->kind == Kind::kFloorDivide ? SizeRule::Op::kFloorDivide : op, lhs,
                size(atom->rhs));
  }
  sym::Term first = value.terms()[0];
  const SymInt leading(0, {first});
  if (leading != value) {
    const core::Size lhs = size(leading);
    return rule(SizeRule::Op::kAdd, lhs, size(value - leading));
  }
  const core::Size factor = size(sym::from_atom(first.factors.back()));
  first.factors.pop_back();
  return rule(SizeRule::Op::kMultiply, factor,
              size(first.factors.empty() ? SymInt(first.coefficient) : SymInt(0, {first})));
}

core::Range ScheduleWriter::sizes(const Shape& shape) {
  std::vector<core::Size> rows;
  for (const SymInt& value : shape) rows.push_back(size(value));
  return append(sizes_, rows);
}

core::Range ScheduleWriter::arguments(const std::vector<core::Argument>& list) {
  WEFT_ASSERT(list.size() <= core::kMaxKernelArguments);
  return append(arguments_, list);
}

core::Range ScheduleWriter::texts(const std::vector<std::string>& list) {
  std::vector<int64_t> starts;
  for (const std::string& text : list) {
    starts.push_back(std::ssize(characters_));
    characters_.insert(characters_.end(), text.c_str(), text.c_str() + text.size() + 1);
  }
  return append(texts_, starts);
}

void ScheduleWriter::add_condition(const graph::SizeCondition& condition) {
  bool is_needed = true;
  int64_t symbols = input_symbols_;
  sym::for_each_atom(condition.slack, [&](const sym::Atom& atom) {
    if (atom.kind != sym::Atom::Kind::kSymbol) return;
    const auto found = known_.find(sym::symbol(atom.name));
    is_needed &= found != known_.end();
    if (is_needed) symbols = std::max(symbols, found->second.value + 1);
  });
  if (is_needed)
    conditions_.push_back({size(condition.slack), symbols, texts({condition.complaint}).first});
}

std::vector<int64_t> ScheduleWriter::finish(const SymInt& arena_bytes,
                                            const SymInt& workspace_bytes,
                                            const SymInt& scratch_bytes) && {
  std::vector<int64_t> words(sizeof(core::Schedule) / 8);
  const core::Schedule header{input_symbols_,
                              size(arena_bytes),
                              size(workspace_bytes),
                              size(scratch_bytes),
                              write(words, symbols_),
                              write(words, rules_),
                              write(words, conditions_),
                              write(words, steps),
                              write(words, arguments_),
                              write(words, inputs),
                              write(words, outputs),
                              write(words, sizes_),
                              write(words, texts_),
                              write(words, characters_)};
  std::memcpy(words.data(), &header, sizeof(header));
  return words;
}

}  // namespace weft::codegen
