#include "weft/codegen/compiler.h"

#include <atomic>
#include <deque>

#include "weft/codegen/disk_cache.h"
#include "weft/codegen/float_mode.h"
#include "weft/codegen/platform.h"
#include "weft/codegen/recent_cache.h"
#include "weft/codegen/settings.h"
#include "weft/ir/graph/family.h"
#include "weft/runtime/error.h"

namespace weft::codegen {
namespace {

using Key = std::vector<int64_t>;
using ProgramRef = std::shared_ptr<const Program>;

/// Sizes that are used this often deserve a program of their own.
constexpr int kSettledUses = 8;
/// After this many programs for sizes that did not settle, the next is symbolic.
constexpr size_t kUnsettledPrograms = 3;
constexpr size_t kMostSamples = 16;

std::atomic<int64_t> programs_compiled = 0;
std::atomic<int64_t> programs_loaded = 0;

struct Exact {
  ProgramRef program;
  std::atomic<int> uses = 1;  ///< Up to `kSettledUses`.
};

struct General {
  graph::Generalisation sizes;
  ProgramRef program;
};

/// What is known of the graphs that share a structure. `process_mutex<Family>` guards it.
struct Family {
  struct Sample {
    graph::Sizes sizes;
    std::weak_ptr<const Exact> exact;
  };
  std::deque<Sample> samples;
  std::shared_ptr<const General> general;
  graph::Sizes latest;
  int repeats_of_latest = 0;
  /// Whether the compiler has turned down a symbolic graph of this family.
  bool stays_exact = false;

  /// The sizes that keep changing, if they are enough to generalise from.
  std::vector<graph::Sizes> unsettled() const {
    std::vector<graph::Sizes> all;
    for (const Sample& sample : samples) {
      const std::shared_ptr<const Exact> exact = sample.exact.lock();
      if (exact == nullptr || exact->uses < kSettledUses) all.push_back(sample.sizes);
    }
    return all.size() >= kUnsettledPrograms ? all : std::vector<graph::Sizes>();
  }

  void add(Sample sample) {
    const std::scoped_lock lock(process_mutex<Family>());
    samples.push_back(std::move(sample));
    if (samples.size() > kMostSamples) samples.pop_front();
  }
};

Plan plan_outputs(const graph::Graph& graph, const Platform& platform,
                  llvm::ArrayRef<std::string> symbols = {}) {
  const DefaultFloatMode mode;
  std::vector<int32_t> outputs;
  for (const auto [position, entry] : llvm::enumerate(graph.entries())) {
    if (entry.is_output) outputs.push_back(static_cast<int32_t>(position));
  }
  return make_plan(Optimized(graph, outputs, std::nullopt, platform.machine).main(),
                   platform.scheduler, {.dimensions = symbols});
}

ProgramRef load_or_compile(const graph::Graph& graph, const Key& key,
                           const graph::Generalisation& sizes = {}) {
  const Platform& platform = Platform::of(graph.device());
  const llvm::StringRef bytes(reinterpret_cast<const char*>(key.data()), 8 * key.size());
  const std::string name =
      "program_" + cache_key({bytes, sizes.text(), platform.scheduler.target_key});
  if (ProgramRef saved = platform.find_saved(name)) {
    ++programs_loaded;
    return saved;
  }
  const Plan plan = plan_outputs(graph, platform, sizes.symbols());
  ++programs_compiled;
  ProgramRef program = platform.load(plan);
  save_program(name, plan);
  return program;
}

Key key_of(const graph::Graph& graph) {
  Key key;
  graph.write_key(key);
  return key;
}

std::shared_ptr<const Exact> compile_exact(const graph::Graph& graph, const Key& key) {
  std::shared_ptr<Exact> exact = RecentCache<Exact>::instance().find(key);
  if (exact == nullptr) {
    exact = std::make_shared<Exact>(load_or_compile(graph, key));
    RecentCache<Exact>::instance().insert(key, exact);
  }
  return exact;
}

std::shared_ptr<Family> family_of(const graph::Outline& outline) {
  std::shared_ptr<Family> family = RecentCache<Family>::instance().find(outline.structure);
  if (family == nullptr)
    RecentCache<Family>::instance().insert(outline.structure, family = std::make_shared<Family>());
  return family;
}

/// The symbolic program for the graph, if its sizes keep changing.
std::shared_ptr<const General> generalise(const graph::Graph& graph, const graph::Outline& outline,
                                          Family& family) {
  std::shared_ptr<const General> general;
  std::vector<graph::Sizes> samples;
  {
    const std::scoped_lock lock(process_mutex<Family>());
    family.repeats_of_latest = outline.sizes == family.latest ? family.repeats_of_latest + 1 : 1;
    family.latest = outline.sizes;
    if (family.repeats_of_latest >= kSettledUses) return nullptr;
    if (family.general && family.general->sizes.match(outline.sizes)) return family.general;
    if (!family.stays_exact) samples = family.unsettled();
  }
  if (samples.empty()) return nullptr;
  samples.push_back(outline.sizes);
  std::optional<graph::Generalisation> sizes = graph::Generalisation::fit(samples);
  if (!sizes) return nullptr;

  std::vector<graph::NodeRef> nodes;
  ProgramRef program;
  try {
    program = load_or_compile(sizes->apply(graph, nodes), outline.structure, *sizes);
  } catch (const Error&) {
    // The guess may lack a relation between sizes that the graph relies on. Tests should know.
    if (settings().verify) throw;
    const std::scoped_lock lock(process_mutex<Family>());
    family.stays_exact = true;
    return nullptr;
  }
  general = std::make_shared<General>(*std::move(sizes), std::move(program));
  family.add({outline.sizes, {}});
  std::shared_ptr<const General> replaced =
      general;  // Released after the lock: unloading takes another.
  const std::scoped_lock lock(process_mutex<Family>());
  family.general.swap(replaced);
  return general;
}

}  // namespace

ProgramRef compile(const graph::Graph& graph) {
  return compile_exact(graph, key_of(graph))->program;
}

void run(const graph::Graph& graph, std::span<const Program::Input> inputs,
         std::span<BufferRef> outputs) {
  const Key key = key_of(graph);
  if (const std::shared_ptr<Exact> exact = RecentCache<Exact>::instance().find(key)) {
    if (exact->uses.load(std::memory_order_relaxed) < kSettledUses) ++exact->uses;
    return exact->program->run(inputs, outputs, {});
  }

  const graph::Outline outline(graph);
  const std::shared_ptr<Family> family = family_of(outline);
  if (const std::shared_ptr<const General> general = generalise(graph, outline, *family)) {
    try {
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it was chosen because it matches.
      return general->program->run(inputs, outputs, *general->sizes.match(outline.sizes));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // Its messages name another graph's shapes. It has changed nothing, so the exact one can
      // fail.
    }
  }
  const std::shared_ptr<const Exact> exact = compile_exact(graph, key);
  family->add({outline.sizes, exact});
  exact->program->run(inputs, outputs, {});
}

ProgramRef find_settled(const graph::Graph& graph) {
  const std::shared_ptr<Exact> exact = RecentCache<Exact>::instance().find(key_of(graph));
  return exact != nullptr && exact->uses >= kSettledUses ? exact->program : nullptr;
}

Explanation explain(const graph::Graph& graph) {
  return plan_outputs(graph, Platform::of(graph.device())).explanation;
}

std::string emit_ptx(const graph::Graph& graph, const std::string& architecture) {
  const DefaultFloatMode mode;
  const Platform platform = Platform::gpu(architecture);
  const Plan plan = plan_outputs(graph, platform);
  return platform.print(llvm::to_vector(llvm::make_pointer_range(plan.kernels)), Output::kAssembly);
}

CompileStats compile_stats() { return {programs_compiled, kernels_compiled(), programs_loaded}; }

}  // namespace weft::codegen
