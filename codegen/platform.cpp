#include "weft/codegen/platform.h"

#include <atomic>
#include <cstring>
#include <exception>
#include <sstream>

#include "weft/codegen/disk_cache.h"
#include "weft/codegen/float_mode.h"
#include "weft/codegen/jit.h"
#include "weft/codegen/nvptx/target.h"
#include "weft/runtime/cuda/device.h"
#include "weft/runtime/cuda/program.h"
#include "weft/runtime/shared_team.h"

namespace weft::codegen {
namespace {

std::atomic<int64_t> compiled_count = 0;

std::shared_ptr<const Program> assemble(DeviceType device, std::vector<int64_t> schedule,
                                        const std::vector<LoadedKernelRef>& kernels) {
  std::vector<void*> functions;
  for (const LoadedKernelRef& kernel : kernels) llvm::append_range(functions, kernel->phases);
  std::vector<std::shared_ptr<const void>> code(kernels.begin(), kernels.end());
  if (device == kCUDA)
    return std::make_shared<gpu::CudaProgram>(std::move(schedule), std::move(functions),
                                              std::move(code));
  return std::make_shared<HostProgram>(std::move(schedule), std::move(functions), std::move(code));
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

std::shared_ptr<const Program> Platform::load(const Plan& plan) const {
  std::vector<LoadedKernelRef> loaded;
  std::vector<const NamedKernel*> missing;
  for (const NamedKernel& kernel : plan.kernels) {
    if (!loaded.emplace_back(find_loaded_kernel(kernel.name))) missing.push_back(&kernel);
  }
  const std::vector<std::string> objects = compile(missing);
  for (auto object = objects.begin(); auto [kernel, code] : llvm::zip(plan.kernels, loaded)) {
    if (!code) code = load_kernel(device, kernel.name, kernel.scheduled.phases.size(), *object++);
  }
  return assemble(device, plan.schedule, loaded);
}

// An entry is one line with each kernel's name and number of phases, then the schedule's bytes.

void save_program(const std::string& key, const Plan& plan) {
  std::ostringstream entry;
  for (const NamedKernel& kernel : plan.kernels)
    entry << kernel.name << ' ' << kernel.scheduled.phases.size() << ' ';
  entry << '\n';
  entry.write(reinterpret_cast<const char*>(plan.schedule.data()), 8 * std::ssize(plan.schedule));
  write_cache(key, entry.str());
}

std::shared_ptr<const Program> Platform::find_saved(const std::string& key) const {
  const std::optional<std::string> entry = read_cache(key);
  if (!entry) return nullptr;
  const auto [line, bytes] = llvm::StringRef(*entry).split('\n');

  std::vector<LoadedKernelRef> loaded;
  std::istringstream names(line.str());
  std::string name;
  for (size_t phases = 0; names >> name >> phases;) {
    if (loaded.emplace_back(find_loaded_kernel(name))) continue;
    const std::optional<std::string> object = read_cache(name);
    if (!object) return nullptr;
    loaded.back() = load_kernel(device, name, phases, *object);
  }
  std::vector<int64_t> schedule(bytes.size() / 8);
  std::memcpy(schedule.data(), bytes.data(), bytes.size());
  return assemble(device, std::move(schedule), loaded);
}

}  // namespace weft::codegen
