#include "weft/codegen/nvptx/schedules.h"

namespace weft::codegen::nvptx {
namespace {

void schedule_nest(Formula& formula, Nest nest, std::vector<Phase>& phases) {
  if (nest.sequential.any()) {
    const bool scans = find_scan(formula, nest.stores) != nullptr;
    return scans ? schedule_scan(formula, nest, phases) : schedule_scatter(formula, nest, phases);
  }
  if (std::optional<Phase> attention = schedule_attention(formula, nest))
    return phases.push_back(*std::move(attention));
  while (std::optional<Phase> product = schedule_product(formula, nest)) {
    phases.push_back(*std::move(product));
    if (nest.stores.empty()) return;
  }
  schedule_rows(formula, std::move(nest), phases);
}

std::vector<Phase> generate_routine(Formula& formula, llvm::StringRef routine,
                                    const Shape& integers) {
  return routine == "weft_sort_order" ? schedule_sort(formula, integers) : std::vector<Phase>();
}

}  // namespace

// A thread moves 16 bytes at a time, and has no cache of its own to keep an operand in.
passes::Machine machine() { return {.vector_bytes = kWidestAccess, .l2_bytes = 0}; }

Scheduler scheduler(const std::string& architecture) {
  const auto schedule = [](Formula& formula) {
    std::vector<Phase> phases;
    for (const Nest& nest : formula.nests) schedule_nest(formula, nest, phases);
    return phases;
  };
  return {architecture, schedule, generate_routine};
}

}  // namespace weft::codegen::nvptx
