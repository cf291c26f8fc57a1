#include "weft/codegen/plan.h"

#include <atomic>

#include <llvm/ADT/StringMap.h>
#include <mlir/IR/AsmState.h>

#include "weft/codegen/disk_cache.h"
#include "weft/codegen/dump.h"
#include "weft/codegen/schedule_writer.h"
#include "weft/ir/dialect/import.h"
#include "weft/passes/kernel_formula.h"
#include "weft/passes/passes.h"
#include "weft/passes/size_bounds.h"
#include "weft/runtime/check.h"

namespace weft::codegen {
namespace {

using core::Argument;
using core::Step;
using mlir::Value;

std::atomic<int> plans = 0;

/// All that a kernel's code depends on, as text.
std::string describe(ir::KernelOp kernel) {
  std::string text;
  llvm::raw_string_ostream out(text);
  mlir::AsmState state(kernel, mlir::OpPrintingFlags().useLocalScope().assumeVerified());
  out << mlir::FunctionType::get(kernel.getContext(), kernel.getOperandTypes(),
                                 kernel.getResultTypes());
  for (mlir::Operation& op : kernel.getBody().front()) op.print(out << '\n', state);
  return text;
}

std::vector<std::string> symbols_of(mlir::Operation* op) {
  std::vector<std::string> symbols;
  ir::for_each_symbol(op, [&](const std::string& symbol) {
    if (!llvm::is_contained(symbols, symbol)) symbols.push_back(symbol);
  });
  return symbols;
}

std::string summarize(const ScheduledKernel& kernel) {
  std::string text;
  for (const Phase& phase : kernel.phases) text += (text.empty() ? "" : "; then ") + phase.summary;
  return text;
}

KernelReport report(ir::KernelOp kernel, const ScheduledKernel& scheduled) {
  KernelReport report;
  report.reason = kernel.getReason();
  for (mlir::Operation& op : kernel.getBody().front()) {
    if (llvm::isa<ir::ViewOp, ir::ConstantOp, ir::IndexOp, ir::YieldOp>(op)) continue;
    const auto kind =
        llvm::dyn_cast_or_null<mlir::StringAttr>(op.getInherentAttr("kind").value_or(nullptr));
    report.ops.emplace_back(kind ? kind.getValue() : op.getName().stripDialect());
  }
  for (const Value result : kernel.getResults()) report.stored.push_back(ir::shape_of(result));
  report.schedule = summarize(scheduled);
  return report;
}

/// To `symbols`, adds the named dimensions in the order of the arguments, then the sizes read from
/// data.
ScheduleWriter writer_for(mlir::func::FuncOp function, std::vector<std::string>& symbols) {
  for (const Value argument : function.getArguments()) {
    for (const SymInt& size : ir::shape_of(argument)) {
      const sym::Atom* atom = sym::as_atom(size);
      if (atom && atom->kind == sym::Atom::Kind::kSymbol &&
          !llvm::is_contained(symbols, atom->name))
        symbols.push_back(atom->name);
    }
  }
  const size_t input_symbols = symbols.size();
  function.walk([&](ir::ReadSizeOp op) { symbols.push_back(op.getSymbol().str()); });
  return {symbols, input_symbols};
}

class PlanBuilder {
 public:
  PlanBuilder(mlir::func::FuncOp function, const Scheduler& scheduler,
              llvm::ArrayRef<std::string> symbols)
      : function_(function),
        scheduler_(scheduler),
        bounds_(function),
        symbols_(symbols),
        writer_(writer_for(function, symbols_)) {}

  Plan run(const Interface& names) && {
    for (const mlir::BlockArgument argument : function_.getArguments()) {
      const size_t position = argument.getArgNumber();
      places_[argument] = port(position);
      writer_.inputs.push_back(
          describe_port(position < names.inputs.size() ? names.inputs[position] : "", argument));
    }
    for (const graph::SizeCondition& condition : names.conditions) writer_.add_condition(condition);
    add_steps(function_.front());

    for (const auto [position, result] :
         llvm::enumerate(function_.front().getTerminator()->getOperands())) {
      copy(port(function_.getNumArguments() + position), result);
      const size_t unnamed = function_.getNumResults() - names.outputs.size();
      writer_.outputs.push_back(
          describe_port(position < unnamed ? "" : names.outputs[position - unnamed], result));
      if (auto reused =
              function_.getResultAttrOfType<mlir::IntegerAttr>(position, passes::kReuses)) {
        writer_.outputs.back().reuses = reused.getInt();
      }
    }
    plan_.explanation.arena_bytes =
        function_->getAttrOfType<ir::IndicesAttr>(passes::kArenaBytes).getValues()[0];
    plan_.schedule =
        std::move(writer_).finish(plan_.explanation.arena_bytes, workspace_bytes_, scratch_bytes_);
    dump(concat("schedule", ++plans, ".txt"),
         [&](llvm::raw_ostream& out) { out << concat(plan_.explanation); });
    return std::move(plan_);
  }

 private:
  struct Known {
    const ScheduledKernel* kernel;
    int64_t first_function;
  };

  static Argument port(size_t position) {
    return {Argument::kFirstPort + static_cast<int64_t>(position), {}};
  }

  core::Port describe_port(const std::string& name, Value value) {
    const ir::TensorType type = ir::type_of(value);
    const Shape shape = type.layout() == ir::Layout()
                            ? type.shape()
                            : Shape{type.layout().element_count(type.shape())};
    Shape capacity = shape;
    for (SymInt& size : capacity) size = bounds_.capacity(size);
    return {writer_.texts({name}).first, static_cast<int64_t>(type.dtype()),
            size_of(type.dtype()),       writer_.sizes(shape),
            writer_.sizes(capacity),     -1};
  }

  void add_steps(mlir::Block& block) {
    for (mlir::Operation& op : block) {
      if (auto places = op.getAttrOfType<mlir::ArrayAttr>(passes::kPlaces)) {
        for (const auto [result, place] : llvm::zip(op.getResults(), places)) {
          auto offset = llvm::dyn_cast<ir::IndicesAttr>(place);
          places_[result] = offset ? Argument{Argument::kArena, writer_.size(offset.getValues()[0])}
                                   : port(llvm::cast<mlir::IntegerAttr>(place).getInt());
        }
      }
      if (auto kernel = llvm::dyn_cast<ir::KernelOp>(op)) launch(kernel);
      if (auto routine = llvm::dyn_cast<ir::CallOp>(op)) call(routine);
      if (auto loop = llvm::dyn_cast<ir::LoopOp>(op)) repeat(loop);
      if (auto size = llvm::dyn_cast<ir::ReadSizeOp>(op)) {
        writer_.steps.push_back(
            {.kind = Step::Kind::kReadSize,
             .target = llvm::find(symbols_, size.getSymbol()) - symbols_.begin(),
             .arguments = writer_.arguments({places_[size.getCount()]})});
      }
    }
  }

  void copy(Argument to, Value value) {
    const Argument from = places_[value];
    if (to == from) return;
    writer_.steps.push_back({.kind = Step::Kind::kCopy,
                             .amount = writer_.size(ir::type_of(value).bytes()),
                             .arguments = writer_.arguments({to, from})});
  }

  /// The carried values live where the loop's results do.
  void repeat(ir::LoopOp loop) {
    mlir::Block& body = loop.getBody().front();
    for (const auto [result, carried, initial] :
         llvm::zip(loop.getResults(), body.getArguments(), loop.getInitial())) {
      const Argument place = places_[result];
      places_[carried] = place;
      copy(place, initial);
    }
    const int64_t test = std::ssize(writer_.steps);
    const auto trips = loop->getAttrOfType<ir::IndicesAttr>(ir::kTrips);
    writer_.steps.push_back({.kind = Step::Kind::kJumpUnless,
                             .amount = writer_.size(trips ? trips.getValues()[0] : -1),
                             .arguments = writer_.arguments({places_[loop.getResult(0)]})});
    add_steps(body);
    for (const auto [carried, next] :
         llvm::zip(body.getArguments(), body.getTerminator()->getOperands())) {
      copy(places_[carried], next);
    }
    writer_.steps.push_back({.kind = Step::Kind::kJump, .target = test});
    writer_.steps[test].target = std::ssize(writer_.steps);
  }

  Known schedule(ir::KernelOp op) {
    const std::string name = "weft_" + cache_key({describe(op), scheduler_.target_key});
    if (const auto found = known_.find(name); found != known_.end()) return found->second;

    ScheduledKernel kernel{passes::read_kernel(op).formula, {}, symbols_of(op)};
    // First in scratch memory, where the runtime looks for it.
    if (!kernel.formula.checks.empty())
      kernel.fault_buffer =
          kernel.formula.add_buffer(KernelBuffer::Space::kScratch, kInt64, sizeof(core::Fault) / 8);
    passes::simplify_loops(kernel.formula);
    kernel.phases = scheduler_.schedule(kernel.formula);

    return add({name, std::move(kernel)});
  }

  Known add(NamedKernel kernel) {
    const NamedKernel& added = plan_.kernels.emplace_back(std::move(kernel));
    const int64_t next_function = function_count_ + std::ssize(added.scheduled.phases);
    return known_[added.name] = {&added.scheduled, std::exchange(function_count_, next_function)};
  }

  std::vector<Argument> places_of(mlir::Operation* op) {
    std::vector<Argument> places;
    for (const Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      places.push_back(places_[value]);
    return places;
  }

  /// The kernel that the target runs in place of a routine, if it has one.
  std::optional<Known> generate(ir::CallOp op) {
    if (!scheduler_.generate_routine) return std::nullopt;
    const Shape integers(op.getIntegers().getValues());
    ScheduledKernel kernel;
    std::string text = concat(op.getRoutine().str(), integers);
    for (const Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
      kernel.formula.add_buffer(KernelBuffer::Space::kCaller, ir::dtype_of(value),
                                element_count(ir::shape_of(value)));
      text += concat(ir::dtype_of(value), ir::shape_of(value));
    }
    const std::string name = "weft_" + cache_key({text, scheduler_.target_key});
    if (const auto found = known_.find(name); found != known_.end()) return found->second;

    kernel.phases = scheduler_.generate_routine(kernel.formula, op.getRoutine(), integers);
    if (kernel.phases.empty()) return std::nullopt;
    kernel.symbols = symbols_of(op);
    return add({name, std::move(kernel)});
  }

  void call(ir::CallOp op) {
    const std::string name = op.getRoutine().str();
    const std::optional<Known> generated = generate(op);
    plan_.explanation.kernels.push_back(
        {.ops = {name},
         .stored = {ir::shape_of(op)},
         .reason = "nothing fuses with a routine",
         .schedule = generated ? summarize(*generated->kernel) : "written by hand"});
    if (generated) return launch(op, *generated);
    if (!known_.contains(name)) add({name, {{}, std::vector<Phase>(1), {}}, /*is_routine=*/true});

    std::vector<Argument> arguments = places_of(op);
    arguments.push_back({Argument::kWorkspace, {}});
    for (const SymInt& integer : op.getIntegers().getValues())
      arguments.push_back({Argument::kZero, writer_.size(integer)});
    const SymInt bytes = bounds_.reserve(op.getWorkspaceBytes().getValues()[0]);
    workspace_bytes_ = sym::envelope(workspace_bytes_, sym::round_up(bytes, core::kAlignment));
    const SymInt workers =
        sym::min(op.getWorkers().getValues()[0], element_count(ir::shape_of(op)));
    Shape operand_bytes;
    for (const Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      operand_bytes.push_back(ir::type_of(value).bytes());
    operand_bytes.push_back(bytes);
    writer_.steps.push_back({.kind = Step::Kind::kLaunch,
                             .target = known_[name].first_function,
                             .amount = writer_.size(workers),
                             .arguments = writer_.arguments(arguments),
                             .operand_bytes = writer_.sizes(operand_bytes)});
  }

  void launch(ir::KernelOp op) {
    const Known known = schedule(op);
    plan_.explanation.kernels.push_back(report(op, *known.kernel));
    launch(op, known);
  }

  void launch(mlir::Operation* op, const Known& known) {
    const auto [kernel, first_function] = known;
    std::vector<Argument> arguments = places_of(op);
    SymInt workspace;
    SymInt scratch;
    for (const KernelBuffer& buffer : llvm::drop_begin(kernel->formula.buffers, arguments.size())) {
      if (!buffer.is_argument()) continue;
      const bool is_shared = buffer.space == KernelBuffer::Space::kWorkspace;
      SymInt& used = is_shared ? workspace : scratch;
      arguments.push_back(
          {is_shared ? Argument::kWorkspace : Argument::kScratch, writer_.size(used)});
      used += sym::round_up(sym::max(bounds_.reserve(buffer.elements), 1) * size_of(buffer.dtype),
                            core::kAlignment);
    }
    for (const std::string& symbol : kernel->symbols)
      arguments.push_back({Argument::kZero, writer_.size(sym::symbol(symbol))});
    workspace_bytes_ = sym::envelope(workspace_bytes_, workspace);
    scratch_bytes_ = sym::envelope(scratch_bytes_, scratch);

    const core::Range range = writer_.arguments(arguments);
    const core::Range checks = writer_.texts(kernel->formula.checks);
    for (int64_t phase = op->hasAttr(passes::kSkipsCopy) ? 1 : 0;
         phase < std::ssize(kernel->phases); ++phase) {
      writer_.steps.push_back({Step::Kind::kLaunch, first_function + phase,
                               writer_.size(kernel->phases[phase].useful_workers), range, checks});
    }
  }

  mlir::func::FuncOp function_;
  const Scheduler& scheduler_;
  passes::SizeBounds bounds_;
  std::vector<std::string> symbols_;
  ScheduleWriter writer_;
  Plan plan_;
  llvm::DenseMap<Value, Argument> places_;
  llvm::StringMap<Known> known_;
  int64_t function_count_ = 0;
  SymInt workspace_bytes_, scratch_bytes_;
};

}  // namespace

Plan make_plan(mlir::func::FuncOp function, const Scheduler& scheduler,
               const Interface& interface) {
  Plan plan = PlanBuilder(function, scheduler, interface.dimensions).run(interface);
  llvm::DenseMap<mlir::Attribute, std::shared_ptr<const Plan>> packers;
  for (unsigned i = 0; i < function.getNumArguments(); ++i) {
    const auto symbol = function.getArgAttrOfType<mlir::FlatSymbolRefAttr>(i, passes::kPackedBy);
    if (!symbol) continue;
    std::shared_ptr<const Plan>& packer = packers[symbol];
    if (packer == nullptr) {
      packer = std::make_shared<Plan>(make_plan(
          mlir::SymbolTable::lookupNearestSymbolFrom<mlir::func::FuncOp>(function, symbol),
          scheduler));
    }
    std::string kernels;
    for (const NamedKernel& kernel : packer->kernels) kernels += kernel.name;
    const auto input = function.getArgAttrOfType<mlir::IntegerAttr>(i, passes::kPackedFrom);
    plan.packings.emplace_back(input.getInt(), "packing_" + cache_key({kernels}), packer);
  }
  return plan;
}

}  // namespace weft::codegen
