#include "weft/frontend/compile.h"

#include "weft/codegen/compiler.h"
#include "weft/frontend/autograd.h"
#include "weft/frontend/checks.h"
#include "weft/frontend/evaluator.h"
#include "weft/frontend/trace.h"

namespace weft {

void detail::refuse_input_count(size_t count) {
  fail("compile: the model does not take ", count, " tensors");
}

CompiledModel::CompiledModel(const Function& function, const std::vector<InputSpec>& inputs,
                             const CompileOptions& options) {
  const NoGradGuard no_grad;
  detail::Trace trace(detail::Trace::Kind::kModel);
  std::vector<std::string> names;
  std::vector<Tensor> placeholders;
  for (const InputSpec& input : inputs) {
    WEFT_CHECK(std::ranges::count(names, input.name) == 0, "compile: two inputs are named '",
               input.name, "'");
    detail::check_sizes("compile", input.shape);
    names.push_back(input.name);
    placeholders.emplace_back(trace.add_placeholder(input.dtype, input.shape));
  }

  const std::vector<Tensor> results = function(placeholders);
  WEFT_CHECK(!results.empty(), "compile: the model returned no tensor");
  for (const Tensor& result : results) trace.roots.push_back(result.value().node);

  detail::Claim claim(trace.roots);
  const auto is_model_input = [](const graph::Graph::Entry& entry) {
    return entry.op == graph::Op::kPlaceholder && entry.node->attribute(0) == 0;
  };
  WEFT_CHECK(std::ranges::count_if(claim.graph().entries(), is_model_input) == std::ssize(inputs),
             "compile: the model uses a tensor that was left over from compiling another");
  artifact_ =
      std::make_shared<codegen::Artifact>(claim.graph(), names, results.size(), options.target);
}

void CompiledModel::save(const std::string& path) const { artifact_->save(path); }

const Explanation& CompiledModel::explanation() const { return artifact_->explanation(); }

}  // namespace weft
