// Modules, functions and launches.

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "simulator/driver/context.h"
#include "simulator/machine/launch.h"
#include "simulator/ptx/builder.h"

namespace weft::simulator {

struct Module {
  Module(Heap& heap, const char* text) : heap(heap), text(text) {}
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() {
    for (const auto& [name, address] : globals) heap.free(heap.find(address, 0)->kind, address);
  }

  Heap& heap;
  std::string text;
  Globals globals;
  std::map<std::string_view, Handle> functions;
};

struct Function {
  Kernel kernel;
  int max_dynamic_shared_bytes = 0;
  int carveout = -1;
};

namespace {

constexpr int kNewestPtx = 90;
constexpr uint64_t kMostLocalBytes = 512 << 10;

void check_target(const syntax::Module& source, const Device& device) {
  require(source.version <= kNewestPtx, kUnsupportedPtxVersion, "the PTX version is too new");
  int target = 0;
  if (source.target.starts_with("sm_"))
    std::from_chars(source.target.begin() + 3, source.target.end(), target);
  const bool runs =
      source.target.ends_with('a') ? target == device.capability : target <= device.capability;
  require(target > 0 && runs, kInvalidPtx, "PTX for ", source.target, " cannot run on sm_",
          device.capability);
}

void check_limits(const Kernel& kernel, int version) {
  const auto check = [&](const Segment& segment, uint64_t most, const char* noun) {
    require(segment.bytes <= most, kInvalidPtx, kernel.name, " has ", segment.bytes, " bytes of ",
            noun, ", and the limit is ", most);
  };
  check(kernel.parameters, version >= 81 ? 32764 : 4096, "parameters");
  check(kernel.shared, Device::kDefaultSharedBytes, "static shared memory");
  check(kernel.local, kMostLocalBytes, "local memory");
}

void define(Module& module, const syntax::Declaration& variable) {
  require(variable.count > 0 && !module.globals.contains(variable.name), kInvalidPtx, variable.name,
          " must be defined once");
  const Allocation& allocation = module.heap.allocate(
      variable.space == "const" ? Allocation::kConstant : Allocation::kVariable, variable.bytes());
  module.globals[variable.name] = allocation.address;
  std::byte* data = allocation.data.get();
  std::memset(data, 0, allocation.bytes);
  for (const syntax::Operand& element : variable.initialiser) {
    uint64_t bits = element.bits_as(variable.type);
    if (!element.name.empty()) {
      require(module.globals.contains(element.name), kInvalidPtx, "unknown name '", element.name,
              "'");
      bits += module.globals.at(element.name);
    }
    std::memcpy(data, &bits, variable.type.bytes());
    data += variable.type.bytes();
  }
}

Handle load(Context& context, const void* image) {
  context.streams.forbid_during_capture();
  const auto module =
      std::make_shared<Module>(context.heap, &output(static_cast<const char*>(image)));
  require(!module->text.starts_with("\177ELF") && !module->text.starts_with("\x50\xed\x55\xba"),
          kInvalidImage, "only PTX can be simulated, and this is a cubin or a fatbin");
  const syntax::Module source = syntax::parse(module->text);
  check_target(source, context.device);
  for (const syntax::Declaration& variable : source.variables)
    if (variable.space == "global" || variable.space == "const") define(*module, variable);

  std::map<std::string_view, Kernel> kernels;
  for (const syntax::Function& function : source.functions) {
    if (!function.is_entry) continue;
    require(!kernels.contains(function.name), kInvalidPtx, function.name, " is defined twice");
    Kernel& kernel = kernels[function.name] =
        KernelBuilder(source, module->globals).build(function);
    kernel.text = module->text;
    check_limits(kernel, source.version);
  }
  for (auto& [name, kernel] : kernels) {
    const int spare = Device::kDefaultSharedBytes - kernel.shared.bytes;
    module->functions[name] =
        context.functions.add(std::make_shared<Function>(Function{std::move(kernel), spare}));
  }
  ++counters().module_loads;
  return context.modules.add(module);
}

/// Fills one of the JIT's logs, if the options ask for it, and replaces its size with its length.
void write_log(std::span<const int> options, void** values, int buffer_option, int size_option,
               const char* text) {
  const size_t buffer = std::ranges::find(options, buffer_option) - options.begin();
  const size_t size = std::ranges::find(options, size_option) - options.begin();
  if (buffer == options.size() || size == options.size()) return;
  const auto capacity = static_cast<unsigned>(reinterpret_cast<uintptr_t>(values[size]));
  if (capacity == 0) return;
  auto* log = static_cast<char*>(values[buffer]);
  std::snprintf(log, capacity, "%s", text);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the API keeps sizes in pointers
  values[size] = reinterpret_cast<void*>(std::strlen(log));
}

void check_shape(const Function& function, const Launch& launch) {
  const auto& [grid, block, shared_bytes, parameters] = launch;
  const Kernel& kernel = function.kernel;
  require(grid.volume() > 0 && grid.x <= Device::kWidestGrid &&
              std::max(grid.y, grid.z) <= Device::kTallestGrid,
          kInvalidValue, kernel.name, " cannot have a grid of ", grid.x, " x ", grid.y, " x ",
          grid.z);
  require(std::max(block.x, block.y) <= Device::kMostThreads && block.z <= Device::kDeepestBlock &&
              block.volume() > 0 && block.volume() <= kernel.max_threads &&
              block == kernel.required_block.value_or(block),
          kInvalidValue, kernel.name, " cannot have a block of ", block.x, " x ", block.y, " x ",
          block.z);
  require(shared_bytes <= static_cast<uint32_t>(function.max_dynamic_shared_bytes), kInvalidValue,
          kernel.name, " is given ", shared_bytes, " bytes of dynamic shared memory, but may have ",
          function.max_dynamic_shared_bytes);
}

std::vector<std::byte> copy_parameters(const Segment& layout, void** each, void** extra) {
  require(each == nullptr || extra == nullptr, kInvalidValue, "the parameters are given twice");
  std::vector<std::byte> result(layout.bytes);
  if (result.empty()) return result;
  if (each != nullptr) {
    for (const Segment::Variable& variable : layout.variables) {
      require(*each != nullptr, kInvalidValue, variable.name, " is missing");
      std::memcpy(&result[variable.offset], *each++, variable.bytes);
    }
    return result;
  }
  const void* buffer = nullptr;
  size_t bytes = 0;
  for (; extra != nullptr && reinterpret_cast<uintptr_t>(*extra) != kExtraEnd; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(*extra);
    require(key == kExtraBuffer || key == kExtraBufferSize, kInvalidValue, "unknown extra option ",
            key);
    if (key == kExtraBuffer)
      buffer = extra[1];
    else
      bytes = output(static_cast<const size_t*>(extra[1]));
  }
  require(buffer != nullptr && bytes == layout.bytes, kInvalidValue, "the kernel takes ",
          layout.bytes, " bytes of parameters, but is given ", bytes);
  std::memcpy(result.data(), buffer, bytes);
  return result;
}

}  // namespace

Result cuModuleLoadData(Handle* module, const void* image) {
  return with_context([&](Context& context) { output(module) = load(context, image); });
}

Result cuModuleLoadDataEx(Handle* module, const void* image, unsigned count, int* options,
                          void** values) {
  return with_context([&](Context& context) {
    require(count == 0 || (options != nullptr && values != nullptr), kInvalidValue,
            "a null pointer");
    write_log({options, count}, values, kInfoLog, kInfoLogBytes, "");
    try {
      output(module) = load(context, image);
    } catch (const Failure& failure) {
      write_log({options, count}, values, kErrorLog, kErrorLogBytes, failure.what());
      throw;
    }
    write_log({options, count}, values, kErrorLog, kErrorLogBytes, "");
  });
}

Result cuModuleUnload(Handle module) {
  return with_context([&](Context& context) {
    context.streams.forbid_during_capture();
    for (const auto& [name, function] : context.modules[module]->functions)
      context.functions.remove(function);
    context.modules.remove(module);
  });
}

Result cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return with_context([&](Context& context) {
    const auto& functions = context.modules[module]->functions;
    require(functions.contains(&output(name)), kNotFound, "there is no kernel ", name);
    output(function) = functions.at(name);
  });
}

Result cuModuleGetGlobal_v2(Address* address, size_t* bytes, Handle module, const char* name) {
  return with_context([&](Context& context) {
    const Globals& globals = context.modules[module]->globals;
    require(globals.contains(&output(name)), kNotFound, "there is no variable ", name);
    if (address != nullptr) *address = globals.at(name);
    if (bytes != nullptr) *bytes = context.heap.find(globals.at(name), 0)->bytes;
  });
}

Result cuFuncGetAttribute(int* value, int attribute, Handle handle) {
  return with_context([&](Context& context) {
    const Function& function = *context.functions[handle];
    const std::map<int, int> attributes{
        {kFunctionMaxThreads, function.kernel.max_threads},
        {kFunctionStaticShared, function.kernel.shared.bytes},
        {kFunctionLocalBytes, function.kernel.local.bytes},
        {kFunctionMaxDynamicShared, function.max_dynamic_shared_bytes},
        {kFunctionCarveout, function.carveout}};
    require(attributes.contains(attribute), kInvalidValue, "function attribute ", attribute,
            " is not simulated");
    output(value) = attributes.at(attribute);
  });
}

Result cuFuncSetAttribute(Handle handle, int attribute, int value) {
  return with_context([&](Context& context) {
    Function& function = *context.functions[handle];
    if (attribute == kFunctionCarveout) {
      require(value >= -1 && value <= 100, kInvalidValue, "the carveout is a percentage");
      function.carveout = value;
      return;
    }
    require(attribute == kFunctionMaxDynamicShared, kInvalidValue, "function attribute ", attribute,
            " cannot be set");
    const int spare = context.device.most_shared_bytes() - function.kernel.shared.bytes;
    require(value >= 0 && value <= spare, kInvalidValue, function.kernel.name, " can have at most ",
            spare, " bytes of dynamic shared memory");
    function.max_dynamic_shared_bytes = value;
  });
}

Result cuLaunchKernel(Handle handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      Handle stream, void** parameters, void** extra) {
  return with_context([&](Context& context) {
    const Function& function = *context.functions[handle];
    Launch launch{{grid_x, grid_y, grid_z},
                  {block_x, block_y, block_z},
                  shared_bytes,
                  copy_parameters(function.kernel.parameters, parameters, extra)};
    check_shape(function, launch);
    auto run = [&context, handle, launch = std::move(launch)] {
      require(context.functions.contains(handle), kLaunchFailed,
              "a module was unloaded before its kernel had run");
      run_grid(context.functions[handle]->kernel, launch, context.heap);
      ++counters().kernels_run;
    };
    context.streams.submit(stream, {Work::kKernel, std::move(run)});
    ++counters().launches;
  });
}

}  // namespace weft::simulator
