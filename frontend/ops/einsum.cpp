// Einstein summation, as diagonals, sums and batched products. An axis is labelled by a letter or,
// under an ellipsis, by a digit that counts from the ellipsis's end.

#include <algorithm>
#include <cctype>
#include <map>
#include <string>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"

namespace weft {
namespace {

constexpr size_t kNowhere = std::string::npos;
constexpr std::string_view kEllipsis = "...";

bool has(const std::string& labels, char label) { return labels.find(label) != kNowhere; }

/// The labels that are, or are not, among `others`.
std::string filter(std::string labels, const std::string& others, bool wanted) {
  std::erase_if(labels, [&](char label) { return has(others, label) != wanted; });
  return labels;
}
std::string among(const std::string& labels, const std::string& others) {
  return filter(labels, others, true);
}
std::string without(const std::string& labels, const std::string& others) {
  return filter(labels, others, false);
}

struct Term {
  Tensor tensor;
  std::string labels;

  int64_t axis(char label) const { return static_cast<int64_t>(labels.find(label)); }

  IntList axes(const std::string& chosen) const {
    IntList found;
    for (const char label : chosen) found.push_back(axis(label));
    return found;
  }

  Shape sizes(const std::string& chosen) const {
    Shape shape;
    for (const char label : chosen)
      shape.push_back(has(labels, label) ? tensor.sym_size(axis(label)) : 1);
    return shape;
  }

  /// The tensor with its axes in this order, and a size of 1 for a label that it lacks.
  Tensor arranged(const std::string& order) const {
    return tensor.permute(axes(among(order, labels))).view(sizes(order));
  }

  Term summed_to(const std::string& kept) const {
    const std::string dropped = without(labels, kept);
    return dropped.empty() ? *this : Term{tensor.sum(axes(dropped)), among(labels, kept)};
  }
};

/// `subscripts` with its ellipsis, if any, spelt out as `count` labels.
std::string spell_out(const std::string& subscripts, int64_t count) {
  const size_t dots = subscripts.find(kEllipsis);
  std::string labels =
      dots == kNowhere ? subscripts : std::string(subscripts).erase(dots, kEllipsis.size());
  WEFT_CHECK(
      std::ranges::all_of(labels, [](unsigned char c) { return c < 128 && std::isalpha(c) != 0; }),
      "einsum: '", subscripts, "' must hold only letters and at most one ellipsis");
  for (int64_t i = 0; dots != kNowhere && i < count; ++i)
    labels.insert(dots, 1, static_cast<char>('0' + i));
  return labels;
}

/// Takes the diagonal wherever a label appears twice.
Term merge_repeats(Term term) {
  for (const char label : std::string(term.labels)) {
    const size_t first = term.labels.find(label);
    const size_t last = term.labels.rfind(label);
    if (first == last) continue;
    const auto other = static_cast<int64_t>(last);
    WEFT_CHECK(term.tensor.sym_size(term.axis(label)) == term.tensor.sym_size(other), "einsum: '",
               label, "' names dimensions of different sizes in shape ", term.tensor.sym_sizes());
    term.tensor = term.tensor.diagonal(0, term.axis(label), other);
    term.labels.erase(last, 1).erase(first, 1).push_back(label);
  }
  return term;
}

std::vector<Term> label_operands(const std::string& inputs, const std::vector<Tensor>& operands) {
  WEFT_CHECK(std::ranges::count(inputs, ',') + 1 == std::ssize(operands), "einsum: '", inputs,
             "' does not describe ", operands.size(), " operands");
  std::vector<Term> terms;
  terms.reserve(operands.size());
  for (size_t start = 0; const Tensor& operand : operands) {
    const std::string subscripts = inputs.substr(start, inputs.find(',', start) - start);
    start += subscripts.size() + 1;
    const std::string labels =
        spell_out(subscripts, operand.dim() - std::ssize(spell_out(subscripts, 0)));
    WEFT_CHECK(std::ssize(labels) == operand.dim(), "einsum: '", subscripts,
               "' does not describe shape ", operand.sym_sizes());
    terms.push_back({operand, labels});
  }
  return terms;
}

/// Without an arrow: the ellipsis, then the letters that appear once, in order.
std::string output_labels(const std::string& equation, const std::vector<Term>& terms) {
  std::map<char, int> counts;
  for (const Term& term : terms) {
    for (const char label : term.labels) ++counts[label];
  }
  std::string all;
  std::string subscripts(kEllipsis);
  int64_t ellipsis_rank = 0;
  for (const auto& [label, count] : counts) {
    all += label;
    if (label < 'A') ++ellipsis_rank;
    if (label >= 'A' && count == 1) subscripts += label;
  }
  if (const size_t arrow = equation.find("->"); arrow != kNowhere)
    subscripts = equation.substr(arrow + 2);
  std::string output = spell_out(subscripts, ellipsis_rank);
  WEFT_CHECK(among(all, output).size() == output.size(), "einsum: each letter of the output of '",
             equation, "' must appear once there, and in an input");
  return output;
}

/// Drops each axis of size 1 that another term stretches, so that equal labels have equal sizes.
void drop_broadcast_axes(std::vector<Term>& terms) {
  std::map<char, SymInt> sizes;
  for (const Term& term : terms) {
    for (const char label : term.labels) {
      const SymInt size = term.tensor.sym_size(term.axis(label));
      if (size == 1) continue;
      const SymInt& known = sizes.emplace(label, size).first->second;
      WEFT_CHECK(known == size, "einsum: a dimension of shape ", term.tensor.sym_sizes(),
                 " does not broadcast with the size ", known, " of an earlier operand");
    }
  }
  for (Term& term : terms) {
    std::string kept = term.labels;
    std::erase_if(kept, [&](char label) {
      return sizes.contains(label) && term.tensor.sym_size(term.axis(label)) == 1;
    });
    term = {term.tensor.view(term.sizes(kept)), kept};
  }
}

Term contract(const Term& first, const Term& second, const std::string& needed) {
  const Term a = first.summed_to(needed + second.labels);
  const Term b = second.summed_to(needed + first.labels);
  const std::string batch = among(among(a.labels, b.labels), needed);
  const std::string inner = without(a.labels, needed);
  const std::string rows = without(a.labels, b.labels);
  const std::string columns = without(b.labels, a.labels);
  const std::string labels = batch + rows + columns;
  if (inner.empty()) return {a.arranged(labels) * b.arranged(labels), labels};

  const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
    Shape shape = term.sizes(batch);
    shape.insert(shape.end(), {element_count(term.sizes(down)), element_count(term.sizes(across))});
    return term.arranged(batch + down + across).reshape(shape);
  };
  Shape shape = a.sizes(batch + rows);
  for (const SymInt& size : b.sizes(columns)) shape.push_back(size);
  return {matmul(matrices(a, rows, inner), matrices(b, inner, columns)).view(shape), labels};
}

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  std::string text(equation);
  std::erase(text, ' ');
  std::vector<Term> terms = label_operands(text.substr(0, text.find("->")), operands);
  const std::string output = output_labels(text, terms);
  for (Term& term : terms) term = merge_repeats(term);
  drop_broadcast_axes(terms);

  // 16-bit floats round once. A lone operand may give a view, and different dtypes are an error.
  const DType dtype = terms[0].tensor.dtype();
  const bool widens = terms.size() > 1 && dtype != compute_dtype(dtype) &&
                      std::ranges::count(operands, dtype, &Tensor::dtype) == std::ssize(operands);
  if (widens) {
    for (Term& term : terms) term.tensor = term.tensor.to(compute_dtype(dtype));
  }

  Term result = terms[0];
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = output;
    for (const Term& later : std::span(terms).subspan(next + 1)) needed += later.labels;
    result = contract(result, terms[next], needed);
  }
  const Tensor total = result.summed_to(output).arranged(output);
  return widens ? total.to(dtype) : total;
}

}  // namespace weft
