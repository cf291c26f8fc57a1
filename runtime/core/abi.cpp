// The C ABI of an artifact. The compiler defines `weft_artifact`, links this file in and exports
// `weft_artifact_model` under the model's own name.

#include "weft/runtime/core/abi.h"

#include <utility>

#include "weft/runtime/core/arguments.h"
#include "weft/runtime/core/image.h"
#include "weft/runtime/core/state.h"

struct weft_context {  // NOLINT(readability-identifier-naming)
  ~weft_context() {
    if (engine == nullptr) return;
    state.release(*engine);
    engine->destroy();
  }

  weft::core::Engine* engine = nullptr;
  weft::core::State state;
  weft::core::Block<int64_t> registers, max_sizes;
  weft::core::Block<void*> ports;
  /// The entry point whose weights are among the `ports`.
  int32_t last_entry = -1;
  char message[weft::core::kMessageBytes] = "";
};

namespace weft::core {
namespace {

constexpr const weft_description& kAbout = weft_artifact.description;

thread_local char create_message[kMessageBytes];

void destroy(weft_context* context) {
  if (context != nullptr) unmake(context);
}

weft_status prepare(weft_context& context, const weft_options& options, const weft_pool* pool) {
  int64_t registers = 0;
  int64_t ports = 0;
  for (const Variant& variant : weft_artifact.variants) {
    for (const Code& code : std::span(variant.codes, kAbout.entry_count)) {
      registers = std::max(registers, code.schedule->register_count());
      ports = std::max(ports, code.schedule->inputs.count + code.schedule->outputs.count);
    }
  }
  context.engine = weft_artifact.make_engine();
  if (context.engine == nullptr || !context.registers.allocate(registers) ||
      !context.max_sizes.allocate(kAbout.dim_count) || !context.ports.allocate(ports))
    return refuse_for_memory(create_message);
  std::copy_n(options.max_sizes, kAbout.dim_count, context.max_sizes.data());

  Engine::Setup setup{options.max_sizes, context.registers.data(), options.threads, pool, nullptr};
  if (const weft_status status = load_image(setup.data, create_message)) return status;
  if (const weft_status status = context.engine->prepare(setup, create_message)) return status;
  return context.state.prepare(*context.engine, create_message);
}

weft_status refuse_null(const char* name) {
  return refuse(WEFT_BAD_ARGUMENT, create_message, "`%s` is null", name);
}

weft_status create_with_pool(const weft_options* options, const weft_pool* pool,
                             weft_context** result) {
  if (result == nullptr) return refuse_null("context");
  *result = nullptr;
  if (pool != nullptr && pool->run == nullptr) return refuse_null("pool->run");
  const weft_options given = options != nullptr ? *options : weft_options{};
  for (int64_t dim = 0; dim < kAbout.dim_count; ++dim) {
    if (given.max_sizes == nullptr || given.max_sizes[dim] < 0 ||
        given.max_sizes[dim] > INT32_MAX) {
      return refuse(WEFT_BAD_ARGUMENT, create_message,
                    "`max_sizes` must give a maximum from 0 to 2^31 - 1 for '%s'",
                    kAbout.dim_names[dim]);
    }
  }

  auto* context = make<weft_context>();
  if (context == nullptr) return refuse_for_memory(create_message);
  if (const weft_status status = prepare(*context, given, pool)) {
    destroy(context);
    return status;
  }
  *result = context;
  return WEFT_OK;
}

weft_status create(const weft_options* options, weft_context** result) {
  return create_with_pool(options, nullptr, result);
}

/// What a call of one entry point works with.
struct Call {
  Call(weft_context& context, int32_t entry)
      : schedule(*context.engine->codes[entry].schedule),
        arguments{schedule, context.message},
        inputs(schedule[schedule.inputs].first(kAbout.entries[entry].input_count)),
        outputs(schedule[schedule.outputs].last(kAbout.entries[entry].output_count)) {}

  const Schedule& schedule;
  Arguments arguments;
  /// The caller's.
  std::span<const Port> inputs, outputs;
};

weft_status read_symbols(weft_context* context, int32_t entry, const weft_tensor* inputs,
                         const weft_tensor* outputs) {
  if (context == nullptr) return refuse_null("context");
  if (entry < 0 || entry >= kAbout.entry_count)
    return refuse(WEFT_BAD_ARGUMENT, context->message, "there is no entry point %d", entry);
  const Call call(*context, entry);
  if ((inputs == nullptr && !call.inputs.empty()) || (outputs == nullptr && !call.outputs.empty()))
    return refuse(WEFT_BAD_ARGUMENT, context->message, "`inputs` or `outputs` is null");
  for (const Port& port : call.inputs) {
    if (const weft_status status = call.arguments.read_symbols(
            port, *inputs++, context->max_sizes.data(), context->registers.data()))
      return status;
  }
  return WEFT_OK;
}

weft_status describe_entry(weft_context* context, int32_t entry, const weft_tensor* inputs,
                           weft_tensor* outputs) {
  if (const weft_status status = read_symbols(context, entry, inputs, outputs)) return status;
  const Call call(*context, entry);
  const Execution sizes(call.schedule, context->registers.data());
  for (const Port& port : call.inputs) {
    if (const weft_status status = call.arguments.check_shape(sizes, port, *inputs++))
      return status;
  }
  if (const weft_status status = call.arguments.check_conditions(sizes)) return status;
  for (const Port& port : call.outputs)
    call.arguments.describe(sizes, port, port.capacity, *outputs++);
  return WEFT_OK;
}

void bind_weights(weft_context& context, int32_t entry, const Schedule& schedule) {
  if (std::exchange(context.last_entry, entry) == entry) return;
  const List<int64_t>& weights = weft_artifact.bindings[entry].weights;
  void** slot = &context.ports[schedule.inputs.count - weights.count];
  for (const int64_t offset : weights) *slot++ = const_cast<char*>(context.engine->data + offset);
}

weft_status run_entry(weft_context* context, int32_t entry, const weft_tensor* inputs,
                      weft_tensor* outputs, const int64_t* const* strides) {
  if (const weft_status status = read_symbols(context, entry, inputs, outputs)) return status;
  const Call call(*context, entry);
  const Schedule& schedule = call.schedule;
  Execution execution(schedule, context->registers.data());
  void** const ports = context->ports.data();
  void** const results =
      ports + schedule.inputs.count + schedule.outputs.count - call.outputs.size();
  const auto bind = [&](std::span<const Port> all, const weft_tensor* tensors, void** slots) {
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < all.size() && status == WEFT_OK; ++i)
      status = call.arguments.bind(execution, all[i], tensors[i], strides ? *strides++ : nullptr,
                                   slots[i]);
    return status;
  };
  bind_weights(*context, entry, schedule);
  if (const weft_status status = bind(call.inputs, inputs, ports)) return status;
  if (const weft_status status = call.arguments.check_conditions(execution)) return status;
  if (const weft_status status = bind(call.outputs, outputs, results)) return status;
  context->state.bind(entry, schedule, ports);

  weft_status status = context->engine->run(entry, execution, ports, context->message);
  if (status != WEFT_OK) return status;
  context->state.commit(entry, schedule, ports);
  for (size_t i = 0; const Port& port : call.outputs) {
    if (port.reuses >= 0 && status == WEFT_OK) {
      status = context->engine->copy(outputs[i].data, results[i],
                                     execution.bytes_of(port, port.shape), context->message);
    }
    call.arguments.describe(execution, port, port.shape, outputs[i++]);
  }
  return status;
}

weft_status describe_outputs(weft_context* context, const weft_tensor* inputs,
                             weft_tensor* outputs) {
  return describe_entry(context, 0, inputs, outputs);
}

weft_status run(weft_context* context, const weft_tensor* inputs, weft_tensor* outputs) {
  return run_entry(context, 0, inputs, outputs, nullptr);
}

weft_status reset_state(weft_context* context) {
  if (context == nullptr) return refuse_null("context");
  return context->state.reset(*context->engine, context->message);
}

weft_status copy_state(weft_context* to, const weft_context* from) {
  if (to == nullptr || from == nullptr) return refuse_null(to == nullptr ? "to" : "from");
  return to->state.assign(*to->engine, from->state, to->message);
}

const char* error(const weft_context* context) {
  return context != nullptr ? context->message : create_message;
}

constexpr weft_model kModel{
    WEFT_ABI_VERSION, create,           describe_outputs, run,       error,       destroy,
    &kAbout,          create_with_pool, describe_entry,   run_entry, reset_state, copy_state};

}  // namespace
}  // namespace weft::core

extern "C" __attribute__((visibility("default"))) const weft_model* weft_artifact_model() {
  return &weft::core::kModel;
}
