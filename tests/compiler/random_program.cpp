#include "compiler/random_program.h"

#include <array>
#include <ostream>

namespace weft::test {
namespace {

double epsilon(DType dtype) {
  if (dtype == kFloat64) return 0x1p-52;
  return dtype == kFloat32 ? 0x1p-23 : 0x1p-7;
}

template <class Lookup>
Tensor invoke(const Call& call, const std::vector<int>& operands, Lookup lookup) {
  std::array<Tensor, 3> tensors;
  std::ranges::transform(operands, tensors.begin(), lookup);
  return call.run(tensors[0], tensors[1], tensors[2]);
}

}  // namespace

RandomProgram::RandomProgram(uint64_t seed) : dice_(seed) {
  for (int64_t count = dice_.between(3, 10); count > 0; --count) grow();
}

int RandomProgram::add(Call call, std::vector<int> operands, Effect effect) {
  const auto alias = [&](int id) { return steps_[id].alias; };
  const auto snapshot = [&](int id) { return at(id); };
  // Some calls, such as a cast to the same dtype, return their operand itself.
  if (effect.kind == Effect::kNew)
    call.run = [run = call.run](const auto&... tensors) { return run(tensors...).clone(); };
  Step step{std::move(call), std::move(operands), {}, {}, std::make_shared<double>(), true};
  step.alias = effect.kind == Effect::kNew ? invoke(step.call, step.operands, snapshot)
                                           : invoke(step.call, step.operands, alias);
  // A view of a snapshot, so that the reference composes no index maps.
  step.snapshot = stored(
      (effect.kind == Effect::kView ? invoke(step.call, step.operands, snapshot) : step.alias)
          .clone());

  double error = 0;
  for (const int id : step.operands) error += effect.gain * *steps_[id].error;
  if (effect.kind != Effect::kNew) {
    step.error = steps_[step.operands[0]].error;
    step.is_writable = steps_[step.operands[0]].is_writable;
  }
  if (effect.kind != Effect::kView && step.alias.is_floating_point() && error + effect.sum > 0) {
    const double rounded = std::max(effect.sum, magnitude(values_of(step.snapshot)));
    *step.error = std::max(*step.error, error + (8 * epsilon(step.alias.dtype()) * rounded));
  }
  if (effect.kind == Effect::kWrite) {
    for (Step& other : steps_) {
      if (other.error == step.error) other.snapshot = stored(other.alias.clone());
    }
  }
  steps_.push_back(std::move(step));
  return static_cast<int>(steps_.size()) - 1;
}

Tensors RandomProgram::inputs() const {
  Tensors inputs;
  for (const Step& step : steps_)
    inputs.push_back(step.operands.empty() ? step.call.run({}, {}, {}) : Tensor());
  return inputs;
}

Tensors RandomProgram::replay(Tensors handles,
                              const std::function<void(int step, const Tensor&)>& built) {
  const int count = static_cast<int>(steps_.size());
  std::vector<int> last_use(count, count);
  for (int id = 0; id < count; ++id) {
    for (const int operand : steps_[id].operands) last_use[operand] = id;
  }
  for (int& use : last_use) use = dice_.one_in(6) ? count : use;

  for (int id = 0; id < count; ++id) {
    if (steps_[id].operands.empty()) continue;
    handles[id] = invoke(steps_[id].call, steps_[id].operands, [&](int i) { return handles[i]; });
    for (const int operand : steps_[id].operands) {
      if (last_use[operand] == id) handles[operand] = Tensor();
    }
    if (built) built(id, handles[id]);
  }
  return handles;
}

std::string RandomProgram::check(const Tensors& results) const {
  for (int id = 0; id < std::ssize(results); ++id) {
    if (!results[id].defined()) continue;
    const std::string problem =
        results[id].sizes() == at(id).sizes()
            ? mismatch(values_of(results[id]), values_of(at(id)), *steps_[id].error)
            : concat("the shape is ", results[id].sizes());
    if (!problem.empty()) return concat("v", id, ": ", problem);
  }
  return "";
}

std::ostream& operator<<(std::ostream& out, const RandomProgram& program) {
  for (int id = 0; const RandomProgram::Step& step : program.steps_) {
    out << 'v' << id++ << ": " << step.snapshot.dtype() << step.snapshot.sizes() << " = "
        << step.call.text;
    for (char name = 'a'; const int operand : step.operands)
      out << ' ' << name++ << "=v" << operand;
    out << '\n';
  }
  return out;
}

}  // namespace weft::test
