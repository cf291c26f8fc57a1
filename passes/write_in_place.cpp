// A write to a slice arrives as a view that picks each element from the update or from the base.
// That fuses with anything, but visits the whole base. A scatter visits only the update. A write
// through several views arrives as a write for each, and one scatter replaces them all.

#include "weft/passes/effects.h"
#include "weft/passes/fusion_group.h"
#include "weft/passes/passes.h"

namespace weft::passes {

#define GEN_PASS_DEF_WRITEINPLACEPASS
#include "weft/generated/passes.h.inc"

namespace {

using mlir::Value;

/// From this many small writes in a row, storing the base once costs less than testing each.
constexpr int kLongChain = 8;
/// How many values behind an update are searched for reads of its base.
constexpr size_t kLargestCone = 256;

bool is_small_write(ir::ViewOp view) {
  return view && view.getWhole() && is_small_update(view.getSource(), view.getOtherwise());
}

bool starts_long_chain(ir::ViewOp write) {
  for (int length = 1; is_small_write(write); ++length) {
    if (length == kLongChain) return true;
    const auto overwrites = [&](mlir::Operation* user) {
      auto view = llvm::dyn_cast<ir::ViewOp>(user);
      return is_small_write(view) && view.getOtherwise() == write.getResult();
    };
    const auto next = llvm::find_if(write->getUsers(), overwrites);
    write = next != write->user_end() ? llvm::cast<ir::ViewOp>(*next) : nullptr;
  }
  return false;
}

/// The 0-d value that `index` is or repeats, if there is one.
Value uniform_source(Value index) {
  auto view = index.getDefiningOp<ir::ViewOp>();
  const Value source = view && view.is_plain() ? view.getSource() : index;
  return ir::shape_of(source).empty() ? source : nullptr;
}

bool are_uniform(mlir::ValueRange indices) {
  return llvm::all_of(indices, [](Value index) { return uniform_source(index) != nullptr; });
}

/// One element of a tensor, as a function of some coordinates and indices.
struct Place {
  Value tensor;
  Shape at;

  static Place each_of(Value tensor) { return {tensor, ir::coordinates(ir::shape_of(tensor))}; }

  Index offset() const { return ir::Layout().offset(ir::shape_of(tensor), at); }
  bool operator==(const Place& other) const {
    return tensor == other.tensor && offset() == other.offset();
  }
};

/// The value that `value` only reshapes and permutes, if a kernel might overwrite it.
std::optional<Place> rearranged_memory(Value value) {
  const auto behind = [&](const Shape& at) {
    Place place{value, at};
    while (auto view = place.tensor.getDefiningOp<ir::ViewOp>()) {
      if (!view.is_plain()) break;
      place = {view.getSource(), ir::compose(view.getMap().getValues(), place.at)};
    }
    return place;
  };
  Variables variables;
  const Place each = behind(add_coordinates(variables, ir::shape_of(value)));
  const SymInt count = element_count(ir::shape_of(value));
  if (!overwritable_memory(each.tensor) || element_count(ir::shape_of(each.tensor)) != count ||
      !counts_up_to(count, each.offset(), variables))
    return std::nullopt;
  return behind(ir::coordinates(ir::shape_of(value)));
}

struct Write {
  Value update;
  /// Where each element of the update goes.
  Place target;
  Reducer reducer = Reducer::kLast;
  /// Whether no two elements go to one place, and none depends on a tensor of indices.
  bool is_slice = true;
  bool is_scatter = false;
};

/// Follows elements through views. Each index has one variable, so equal places compare equal.
class Tracer {
 public:
  std::optional<Write> as_write(Value value) {
    if (auto view = value.getDefiningOp<ir::ViewOp>(); view && view.getWhole()) {
      if (!are_uniform(view.getIndices())) return std::nullopt;
      const Shape from = ir::coordinates(ir::shape_of(view.getSource()));
      Shape to = apply(view.getMap(), from, view.getIndices());
      for (auto [shifted, coordinate] : llvm::zip(to, from)) shifted = coordinate * 2 - shifted;
      return Write{view.getSource(), {view.getOtherwise(), to}};
    }
    auto scatter = value.getDefiningOp<ir::ScatterOp>();
    if (!scatter) return std::nullopt;
    const Shape from = ir::coordinates(ir::shape_of(scatter.getUpdate()));
    const Shape to = apply(scatter.getMap(), from, scatter.getIndices());
    const auto moves_with = [](const Index& index, const Index& coordinate) {
      return coordinate == 0 || !sym::as_atom(index) || index == coordinate;
    };
    const bool is_slice = scatter.reducer() == Reducer::kLast &&
                          are_uniform(scatter.getIndices()) &&
                          std::ranges::equal(to, from, moves_with);
    return Write{scatter.getUpdate(), {scatter.getBase(), to}, scatter.reducer(), is_slice, true};
  }

  /// The same element, behind the views that only move it.
  Place follow(Place place) {
    while (auto view = place.tensor.getDefiningOp<ir::ViewOp>()) {
      if (view.getOtherwise() || !are_uniform(view.getIndices()) ||
          llvm::any_of(place.at, sym::is_intricate))
        break;
      place = {view.getSource(), apply(view.getMap(), place.at, view.getIndices())};
    }
    return place;
  }

  /// If `outer` puts back what its target held, but for another write: that one.
  std::optional<Write> inside(const Write& outer) {
    if (!outer.is_slice || indices_.size() >= kMaxRank / 2) return std::nullopt;
    const Place written = follow(Place::each_of(outer.update));
    std::optional<Write> inner = as_write(written.tensor);
    if (!inner ||
        element_count(ir::shape_of(written.tensor)) != element_count(ir::shape_of(outer.update)) ||
        follow({inner->target.tensor, written.at}) != outer.target)
      return std::nullopt;
    inner->target = follow(inner->target);
    return inner->target.tensor == outer.target.tensor ? inner : std::nullopt;
  }

  /// Whether each element of the update reads the base, if at all, only where it goes.
  bool reads_in_step(const Write& write) {
    if (!write.is_slice) return false;
    llvm::SmallVector<Place> cone{Place::each_of(write.update)};
    for (const Value index : indices_) cone.push_back(Place::each_of(index));
    for (size_t next = 0; next < cone.size(); ++next) {
      const Place read = follow(cone[next]);
      if (next == kLargestCone || (read.tensor == write.target.tensor && read != write.target))
        return false;
      mlir::Operation* op = read.tensor.getDefiningOp();
      if (!llvm::isa_and_present<ir::ApplyOp, ir::RequireOp, ir::ViewOp>(op)) continue;
      for (const Value operand : op->getOperands()) {
        const Shape anywhere = Shape::filled(ir::type_of(operand).rank(), sym::symbol("_any"));
        const Place place{operand, llvm::isa<ir::ViewOp>(op) ? anywhere : read.at};
        if (!llvm::is_contained(cone, place)) cone.push_back(place);
      }
    }
    return true;
  }

  ir::ScatterOp make_scatter(mlir::ImplicitLocOpBuilder& builder, const Write& write) const {
    // A scatter numbers the indices that it uses from the update's rank.
    llvm::SmallVector<Value> used;
    Substitution renumbering;
    for (const Index& index : write.target.at) {
      sym::for_each_atom(index, [&](const sym::Atom& atom) {
        if (atom.kind != sym::Atom::Kind::kVariable || atom.id < kMaxRank ||
            renumbering.contains(atom.id))
          return;
        renumbering[atom.id] =
            sym::variable(static_cast<int>(ir::type_of(write.update).rank() + used.size()));
        used.push_back(indices_[atom.id - kMaxRank]);
      });
    }
    Shape map = write.target.at;
    for (Index& index : map) index = substitute(index, renumbering);
    const Value base = write.target.tensor;
    return ir::ScatterOp::create(builder, base.getType(), info(write.reducer).name, base,
                                 write.update, used, ir::map_attribute(base.getContext(), map));
  }

 private:
  Shape apply(ir::IndicesAttr map, Shape at, mlir::ValueRange indices) {
    for (Value index : indices) {
      if (const Value source = uniform_source(index)) index = source;
      indices_.insert(index);
      const auto position = llvm::find(indices_, index) - indices_.begin();
      at.push_back(sym::variable(static_cast<int>(kMaxRank + position)));
    }
    return ir::compose(map.getValues(), at);
  }

  /// Their variables follow those of coordinates.
  llvm::SetVector<Value> indices_;
};

/// The scatter that stands for the write which makes `value`; null if that is best left alone.
Value scatter_for(Value value, mlir::ImplicitLocOpBuilder& builder) {
  Tracer tracer;
  std::optional<Write> write = tracer.as_write(value);
  if (!write || !write->is_slice) return nullptr;
  const std::optional<Place> memory = rearranged_memory(write->target.tensor);
  if (!memory) {
    return starts_long_chain(value.getDefiningOp<ir::ViewOp>())
               ? tracer.make_scatter(builder, *write).getResult()
               : Value();
  }

  write->target = {memory->tensor, ir::compose(memory->at, write->target.at)};
  while (std::optional<Write> inner = tracer.inside(*write)) write = std::move(inner);
  const bool is_in_step = tracer.reads_in_step(*write);
  // A large write would cost a pass of its own if it needed a copy, or could join its users.
  if (!write->is_scatter && !is_small_update(write->update, value) &&
      (!is_in_step || llvm::all_of(value.getUsers(), llvm::IsaPred<ir::ApplyOp>)))
    return nullptr;

  ir::ScatterOp scatter = tracer.make_scatter(builder, *write);
  if (is_in_step) scatter->setAttr(kInStep, builder.getUnitAttr());
  if (scatter.getType() == value.getType() && memory->at == Place::each_of(value).at)
    return scatter;
  return ir::ViewOp::create(builder, value.getType(), scatter, mlir::ValueRange(), nullptr,
                            ir::map_attribute(value.getContext(), memory->at));
}

struct WriteInPlacePass : impl::WriteInPlacePassBase<WriteInPlacePass> {
  void runOnOperation() override {
    getOperation().walk([](mlir::Operation* op) {
      if (!llvm::isa<ir::ViewOp, ir::ScatterOp>(op)) return;
      mlir::ImplicitLocOpBuilder builder(op->getLoc(), op);
      if (const Value scatter = scatter_for(op->getResult(0), builder))
        op->getResult(0).replaceAllUsesWith(scatter);
    });
    erase_dead_ops(getOperation());
  }
};

}  // namespace
}  // namespace weft::passes
