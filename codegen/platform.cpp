#include "weft/codegen/platform.h"

#include <atomic>
#include <cstring>
#include <exception>
#include <sstream>

#include <llvm/ADT/StringSet.h>

#include "weft/codegen/disk_cache.h"
#include "weft/codegen/float_mode.h"
#include "weft/codegen/jit.h"
#include "weft/codegen/nvptx/target.h"
#include "weft/runtime/cuda/device.h"
#include "weft/runtime/cuda/program.h"
#include "weft/runtime/packing_program.h"
#include "weft/runtime/shared_team.h"

namespace weft::codegen {
namespace {

std::atomic<int64_t> compiled_count = 0;

using ProgramRef = std::shared_ptr<const Program>;
using Packings = std::vector<PackingProgram::Packing>;

ProgramRef assemble(DeviceType device, std::vector<int64_t> schedule,
                    const std::vector<LoadedKernelRef>& kernels, Packings packings) {
  std::vector<void*> functions;
  for (const LoadedKernelRef& kernel : kernels) llvm::append_range(functions, kernel->phases);
  std::vector<std::shared_ptr<const void>> code(kernels.begin(), kernels.end());
  if (device == kCUDA)
    return std::make_shared<gpu::CudaProgram>(std::move(schedule), std::move(functions),
                                              std::move(code));
  ProgramRef main =
      std::make_shared<HostProgram>(std::move(schedule), std::move(functions), std::move(code));
  return packings.empty() ? main : std::make_shared<PackingProgram>(std::move(packings), main);
}

ProgramRef assemble(DeviceType device, const Plan& plan,
                    const llvm::StringMap<LoadedKernelRef>& loaded) {
  std::vector<LoadedKernelRef> kernels;
  for (const NamedKernel& kernel : plan.kernels) kernels.push_back(loaded.at(kernel.name));
  Packings packings;
  for (const auto& [input, name, packer] : plan.packings)
    packings.emplace_back(input, name, assemble(device, *packer, loaded));
  return assemble(device, plan.schedule, kernels, std::move(packings));
}

}  // namespace

const Platform& Platform::of(DeviceType device) {
  // Neither is ever destroyed: tensors may be read during exit.
  if (device == kCUDA) {
    // The driver compiles the newest architecture's PTX for any later chip.
    static const Platform& own =
        *new Platform(gpu(weft::gpu::compute_capability() >= 90 ? "sm_90" : "sm_80"));
    return own;
  }
  static const Platform& host = *new Platform(for_cpu(cpu::Target::host()));
  return host;
}

Platform Platform::for_cpu(const cpu::Target& target) {
  const auto schedule = [machine = target.machine](Formula& formula) {
    return cpu::schedule(formula, machine);
  };
  return {kCPU, target, "", target.machine, {target.key(), schedule}};
}

Platform Platform::gpu(const std::string& architecture) {
  nvptx::check_architecture(architecture);
  return {kCUDA, cpu::Target::generic(2), architecture, nvptx::machine(),
          nvptx::scheduler(architecture)};
}

std::string Platform::print(llvm::ArrayRef<const NamedKernel*> kernels, Output output) const {
  const DefaultFloatMode mode;
  if (device == kCUDA) return nvptx::compile(kernels, architecture, output);
  cpu::KernelCompiler compiler(target);
  std::string text;
  for (const NamedKernel* kernel : kernels)
    text += compiler.compile(kernel->scheduled, kernel->name, output);
  return text;
}

std::vector<std::string> Platform::compile(llvm::ArrayRef<const NamedKernel*> kernels) const {
  std::vector<std::string> objects(kernels.size());
  std::vector<std::exception_ptr> errors(kernels.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    const DefaultFloatMode mode;
    std::optional<cpu::KernelCompiler> compiler;
    for (size_t i = next++; i < kernels.size(); i = next++) {
      try {
        const NamedKernel& kernel = *kernels[i];
        if (std::optional<std::string> cached = read_cache(kernel.name)) {
          objects[i] = *std::move(cached);
          continue;
        }
        if (device == kCPU && !compiler) compiler.emplace(target);
        objects[i] = compiler ? compiler->compile(kernel.scheduled, kernel.name)
                              : nvptx::compile(&kernel, architecture);
        ++compiled_count;
        write_cache(kernel.name, objects[i]);
      } catch (...) {
        errors[i] = std::current_exception();
      }
    }
  };

  std::optional<TeamLease> lease;
  if (core::Team* team = kernels.size() > 1 ? lease.emplace().get() : nullptr) {
    const auto share = [](const void* context, int64_t, int64_t) {
      (*static_cast<decltype(work)*>(context))();
    };
    team->run(std::min<int64_t>(team->size(), std::ssize(kernels)), share, &work);
  } else {
    work();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return objects;
}

int64_t kernels_compiled() { return compiled_count; }

ProgramRef Platform::load(const Plan& plan) const {
  llvm::StringMap<LoadedKernelRef> loaded;
  std::vector<const NamedKernel*> missing;
  const auto find_kernels = [&](const Plan& part) {
    for (const NamedKernel& kernel : part.kernels) {
      const auto [entry, is_new] = loaded.try_emplace(kernel.name, find_loaded_kernel(kernel.name));
      if (is_new && !entry->second) missing.push_back(&kernel);
    }
  };
  find_kernels(plan);
  for (const Plan::Packing& packing : plan.packings) find_kernels(*packing.plan);
  for (const auto [kernel, object] : llvm::zip(missing, compile(missing)))
    loaded[kernel->name] =
        load_kernel(device, kernel->name, kernel->scheduled.phases.size(), object);
  return assemble(device, plan, loaded);
}

// An entry is a line with each kernel's name and number of phases, a line with each packing's name
// and input, then the schedule's bytes.

void save_program(const std::string& key, const Plan& plan) {
  std::ostringstream entry;
  for (const NamedKernel& kernel : plan.kernels)
    entry << kernel.name << ' ' << kernel.scheduled.phases.size() << ' ';
  entry << '\n';
  for (llvm::StringSet saved; const auto& [input, name, packer] : plan.packings) {
    if (saved.insert(name).second) save_program(name, *packer);
    entry << name << ' ' << input << ' ';
  }
  entry << '\n';
  entry.write(reinterpret_cast<const char*>(plan.schedule.data()), 8 * std::ssize(plan.schedule));
  write_cache(key, entry.str());
}

ProgramRef Platform::find_saved(const std::string& key) const {
  const std::optional<std::string> entry = read_cache(key);
  if (!entry) return nullptr;
  const auto [kernel_line, rest] = llvm::StringRef(*entry).split('\n');
  const auto [packing_line, bytes] = rest.split('\n');

  std::vector<LoadedKernelRef> loaded;
  std::string name;
  size_t number = 0;
  for (std::istringstream line(kernel_line.str()); line >> name >> number;) {
    if (loaded.emplace_back(find_loaded_kernel(name))) continue;
    const std::optional<std::string> object = read_cache(name);
    if (!object) return nullptr;
    loaded.back() = load_kernel(device, name, number, *object);
  }
  Packings packings;
  for (std::istringstream line(packing_line.str()); line >> name >> number;) {
    const auto same = std::ranges::find(packings, name, &PackingProgram::Packing::name);
    ProgramRef packer = same != packings.end() ? same->program : find_saved(name);
    if (packer == nullptr) return nullptr;
    packings.emplace_back(number, name, std::move(packer));
  }
  std::vector<int64_t> schedule(bytes.size() / 8);
  std::memcpy(schedule.data(), bytes.data(), bytes.size());
  return assemble(device, std::move(schedule), loaded, std::move(packings));
}

}  // namespace weft::codegen
