// The C ABI of an artifact. The compiler defines the `weft_artifact_*` symbols, links this file in
// and exports `weft_artifact_model` under the model's own name.

#include <algorithm>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "weft/runtime/core/engine.h"

using weft::core::allocate_touched;
using weft::core::Execution;
using weft::core::kAlignment;
using weft::core::kMessageBytes;
using weft::core::Port;
using weft::core::refuse;
using weft::core::Size;

struct weft_context {  // NOLINT(readability-identifier-naming)
  ~weft_context() {
    weft_artifact_engine->destroy(engine);
    free(registers);
    free(max_sizes);
    free(static_cast<void*>(ports));
  }

  void* engine = nullptr;
  int64_t* registers = nullptr;
  int64_t* max_sizes = nullptr;
  void** ports = nullptr;
  char message[kMessageBytes] = "";
};

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
weft_status weft::core::refuse(weft_status status, char* message, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, kMessageBytes, format, arguments);
  va_end(arguments);
  return status;
}

weft_status weft::core::refuse_for_memory(char* message) {
  return refuse(WEFT_OUT_OF_MEMORY, message, "not enough memory for these maximum sizes");
}

weft_status weft::core::refuse_sizes(char* message) {
  return refuse(WEFT_BAD_ARGUMENT, message,
                "these sizes need more memory than the context's maximum sizes do");
}

namespace {

constexpr const auto& kSchedule = weft_artifact_schedule;

thread_local char create_message[kMessageBytes];

/// A kernel may read the first element of a tensor whose every access is masked off.
alignas(kAlignment) std::byte no_elements[kAlignment];

std::span<const Port> caller_inputs() {
  return kSchedule[kSchedule.inputs].first(kSchedule.inputs.count - weft_artifact_weight_count);
}

const char* symbol_name(int64_t symbol) {
  return kSchedule.text(kSchedule[kSchedule.symbols][symbol]);
}

const char* dtype_name(int64_t dtype) {
  static constexpr const char* kNames[] = {"bool",  "uint8",   "int8",     "int16",   "int32",
                                           "int64", "float16", "bfloat16", "float32", "float64"};
  return dtype >= WEFT_BOOL && dtype <= WEFT_FLOAT64 ? kNames[dtype] : "an unknown dtype";
}

weft_status check_type(const Port& port, const weft_tensor& tensor, char* message) {
  const char* name = kSchedule.text(port.name);
  if (tensor.dtype != port.dtype) {
    return refuse(WEFT_BAD_ARGUMENT, message, "'%s' must be %s, not %s", name,
                  dtype_name(port.dtype), dtype_name(tensor.dtype));
  }
  if (tensor.rank != port.shape.count) {
    return refuse(WEFT_BAD_ARGUMENT, message, "'%s' must have %" PRId64 " dimensions, not %d", name,
                  port.shape.count, tensor.rank);
  }
  return WEFT_OK;
}

weft_status check_shape(const Execution& sizes, const Port& port, const weft_tensor& tensor,
                        char* message) {
  for (int axis = 0; const Size size : kSchedule.slice(kSchedule.sizes, port.capacity)) {
    if (tensor.shape[axis] != sizes[size]) {
      return refuse(WEFT_BAD_ARGUMENT, message,
                    "dimension %d of '%s' must be %" PRId64 ", not %" PRId64, axis,
                    kSchedule.text(port.name), sizes[size], tensor.shape[axis]);
    }
    ++axis;
  }
  return WEFT_OK;
}

/// Reads the named dimensions from the inputs' shapes.
weft_status bind_symbols(weft_context& context, const weft_tensor* inputs) {
  for (const Port& port : caller_inputs()) {
    const weft_tensor& input = *inputs++;
    if (const weft_status status = check_type(port, input, context.message)) return status;
    for (int axis = 0; const Size size : kSchedule.slice(kSchedule.sizes, port.shape)) {
      const int64_t given = input.shape[axis++];
      if (size.is_register == 0 || size.value >= kSchedule.input_symbols) continue;
      if (given < 0 || given > context.max_sizes[size.value]) {
        return refuse(WEFT_BAD_ARGUMENT, context.message,
                      "'%s' is %" PRId64 " in '%s', but the context takes 0 to %" PRId64,
                      symbol_name(size.value), given, kSchedule.text(port.name),
                      context.max_sizes[size.value]);
      }
      context.registers[size.value] = given;
    }
  }
  return WEFT_OK;
}

weft_status bind_port(weft_context& context, const Execution& sizes, const Port& port,
                      const weft_tensor& tensor, void** slot) {
  if (const weft_status status = check_type(port, tensor, context.message)) return status;
  if (const weft_status status = check_shape(sizes, port, tensor, context.message)) return status;
  const bool empty = std::count(tensor.shape, tensor.shape + tensor.rank, 0) > 0;
  if (tensor.data == nullptr && !empty) {
    return refuse(WEFT_BAD_ARGUMENT, context.message, "'%s' has no data",
                  kSchedule.text(port.name));
  }
  *slot = empty ? no_elements : tensor.data;
  return WEFT_OK;
}

void describe(const Execution& sizes, weft::core::Range Port::* which, weft_tensor* outputs) {
  for (const Port& port : kSchedule[kSchedule.outputs]) {
    weft_tensor& output = *outputs++;
    output.dtype = static_cast<weft_dtype>(port.dtype);
    output.rank = 0;
    for (const Size size : kSchedule.slice(kSchedule.sizes, port.*which)) {
      output.shape[output.rank++] = sizes[size];
    }
  }
}

void destroy(weft_context* context) {
  if (context == nullptr) return;
  context->~weft_context();
  free(context);
}

weft_status prepare(weft_context& context, const weft_options& options) {
  context.registers = allocate_touched<int64_t>(kSchedule.register_count());
  context.max_sizes = allocate_touched<int64_t>(kSchedule.input_symbols);
  context.ports = allocate_touched<void*>(kSchedule.inputs.count + kSchedule.outputs.count);
  if (!context.registers || !context.max_sizes || !context.ports)
    return weft::core::refuse_for_memory(create_message);

  std::copy_n(options.max_sizes, kSchedule.input_symbols, context.max_sizes);
  std::copy_n(options.max_sizes, kSchedule.input_symbols, context.registers);
  std::copy_n(weft_artifact_weights, weft_artifact_weight_count,
              context.ports + caller_inputs().size());
  return weft_artifact_engine->create(Execution(kSchedule, context.registers), options.threads,
                                      &context.engine, create_message);
}

weft_status create(const weft_options* options, weft_context** result) {
  if (result == nullptr) return refuse(WEFT_BAD_ARGUMENT, create_message, "`context` is null");
  *result = nullptr;
  const weft_options given = options != nullptr ? *options : weft_options{};
  for (int64_t symbol = 0; symbol < kSchedule.input_symbols; ++symbol) {
    if (given.max_sizes == nullptr || given.max_sizes[symbol] < 0 ||
        given.max_sizes[symbol] > INT32_MAX) {
      return refuse(WEFT_BAD_ARGUMENT, create_message,
                    "`max_sizes` must give a maximum from 0 to 2^31 - 1 for '%s'",
                    symbol_name(symbol));
    }
  }

  auto* context = allocate_touched<weft_context>(1);
  if (context == nullptr) return weft::core::refuse_for_memory(create_message);
  if (const weft_status status = prepare(*new (context) weft_context, given)) {
    destroy(context);
    return status;
  }
  *result = context;
  return WEFT_OK;
}

weft_status begin_call(weft_context* context, const weft_tensor* inputs,
                       const weft_tensor* outputs) {
  if (context == nullptr) return refuse(WEFT_BAD_ARGUMENT, create_message, "`context` is null");
  if (outputs == nullptr || (inputs == nullptr && !caller_inputs().empty())) {
    return refuse(WEFT_BAD_ARGUMENT, context->message, "`inputs` or `outputs` is null");
  }
  return bind_symbols(*context, inputs);
}

weft_status describe_outputs(weft_context* context, const weft_tensor* inputs,
                             weft_tensor* outputs) {
  if (const weft_status status = begin_call(context, inputs, outputs)) return status;
  const Execution sizes(kSchedule, context->registers);
  for (const Port& port : caller_inputs()) {
    if (const weft_status status = check_shape(sizes, port, *inputs++, context->message)) {
      return status;
    }
  }
  describe(sizes, &Port::capacity, outputs);
  return WEFT_OK;
}

weft_status run(weft_context* context, const weft_tensor* inputs, weft_tensor* outputs) {
  if (const weft_status status = begin_call(context, inputs, outputs)) return status;
  Execution execution(kSchedule, context->registers);
  void** slot = context->ports;
  for (const Port& port : caller_inputs()) {
    if (const weft_status status = bind_port(*context, execution, port, *inputs++, slot++)) {
      return status;
    }
  }
  slot += weft_artifact_weight_count;
  for (const weft_tensor* output = outputs; const Port& port : kSchedule[kSchedule.outputs]) {
    if (const weft_status status = bind_port(*context, execution, port, *output++, slot++)) {
      return status;
    }
  }

  if (const weft_status status =
          weft_artifact_engine->run(context->engine, execution, context->ports, context->message))
    return status;
  describe(execution, &Port::shape, outputs);
  return WEFT_OK;
}

const char* error(const weft_context* context) {
  return context != nullptr ? context->message : create_message;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) const weft_model* weft_artifact_model() {
  static constexpr weft_model kModel{WEFT_ABI_VERSION, create, describe_outputs, run, error,
                                     destroy};
  return &kModel;
}
