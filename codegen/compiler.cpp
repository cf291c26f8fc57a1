#include "weft/codegen/compiler.h"

#include <atomic>
#include <list>
#include <unordered_map>

#include "weft/codegen/cpu/target.h"
#include "weft/codegen/disk_cache.h"
#include "weft/codegen/float_mode.h"
#include "weft/codegen/host_program.h"
#include "weft/codegen/nvptx/target.h"
#include "weft/runtime/process_mutex.h"

namespace weft::codegen {
namespace {

using Key = std::vector<int64_t>;
using ProgramRef = std::shared_ptr<const Program>;

std::atomic<int64_t> programs_compiled = 0;
std::atomic<int64_t> programs_loaded = 0;

/// The programs used most recently. Dropping one unloads the kernels that no other shares.
class ProgramCache {
 public:
  static ProgramCache& instance() {
    static ProgramCache& cache = *new ProgramCache;  // Tensors may be read during exit.
    return cache;
  }

  ProgramRef find(const Key& key) {
    const std::scoped_lock lock(process_mutex<ProgramCache>());
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    by_age_.splice(by_age_.end(), by_age_, found->second.age);
    return found->second.program;
  }

  void insert(const Key& key, const ProgramRef& program) {
    decltype(entries_)::node_type evicted;  // Released after the lock: unloading takes another.
    const std::scoped_lock lock(process_mutex<ProgramCache>());
    const auto [entry, is_new] = entries_.try_emplace(key, Entry{program, {}});
    if (is_new) entry->second.age = by_age_.insert(by_age_.end(), &entry->first);
    if (entries_.size() <= kMostPrograms) return;
    evicted = entries_.extract(*by_age_.front());
    by_age_.pop_front();
  }

 private:
  static constexpr size_t kMostPrograms = 1024;

  struct Entry {
    ProgramRef program;
    std::list<const Key*>::iterator age;
  };
  std::unordered_map<Key, Entry, graph::KeyHash> entries_;
  std::list<const Key*> by_age_;
};

Plan plan_outputs(const graph::Graph& graph, const Scheduler& scheduler) {
  const DefaultFloatMode mode;
  std::vector<int32_t> outputs;
  for (const auto [position, entry] : llvm::enumerate(graph.entries())) {
    if (entry.is_output) outputs.push_back(static_cast<int32_t>(position));
  }
  return make_plan(Optimized(graph, outputs, false, cpu::Target::host().machine).main(), scheduler);
}

ProgramRef load_or_compile(const graph::Graph& graph, const Key& key) {
  const llvm::StringRef bytes(reinterpret_cast<const char*>(key.data()), 8 * key.size());
  const std::string name = "program_" + cache_key({bytes, host_scheduler().target_key});
  if (ProgramRef saved = find_saved_program(name)) {
    ++programs_loaded;
    return saved;
  }
  const Plan plan = plan_outputs(graph, host_scheduler());
  ++programs_compiled;
  ProgramRef program = load_program(plan);
  save_program(name, plan);
  return program;
}

}  // namespace

ProgramRef compile(const graph::Graph& graph) {
  Key key;
  key.reserve(6 * graph.entries().size());
  graph.write_key(key);
  ProgramRef program = ProgramCache::instance().find(key);
  if (program == nullptr) {
    program = load_or_compile(graph, key);
    ProgramCache::instance().insert(key, program);
  }
  return program;
}

Explanation explain(const graph::Graph& graph) {
  return plan_outputs(graph, host_scheduler()).explanation;
}

std::string emit_ptx(const graph::Graph& graph, const std::string& architecture) {
  const DefaultFloatMode mode;
  return nvptx::compile(plan_outputs(graph, nvptx::scheduler(architecture)), architecture);
}

CompileStats compile_stats() { return {programs_compiled, kernels_compiled(), programs_loaded}; }

}  // namespace weft::codegen
