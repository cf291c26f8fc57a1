/* One call of net.h's model, which has one input and no output of over a megabyte. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net.h"

enum { kMostOutputs = 16, kMostBytes = 1 << 20 };

typedef struct Call {
  const weft_model* model;
  weft_context* context;
  weft_tensor input, outputs[kMostOutputs];
} Call;

static inline void require(const Call* call, weft_status status) {
  if (status == WEFT_OK) return;
  printf("status %d: %s\n", status, call->model->error(call->context));
  exit(0);
}

static inline void* touched_memory(void) { return memset(malloc(kMostBytes), 1, kMostBytes); }

/* Reads the input's float32 elements from the standard input. Each named dimension is `size`. */
static inline Call prepare(int threads, int64_t size) {
  Call call = {.model = net_model()};
  require(&call, call.model->create(&(weft_options){threads, &size}, &call.context));
  const weft_input* input = call.model->description->entries[0].inputs;
  call.input = (weft_tensor){touched_memory(), WEFT_FLOAT32, (int32_t)input->rank, {0}};
  for (int axis = 0; axis < input->rank; ++axis)
    call.input.shape[axis] = input->shape[axis] < 0 ? size : input->shape[axis];
  if (fread(call.input.data, 1, kMostBytes, stdin) == 0) abort();
  require(&call, call.model->describe_outputs(call.context, &call.input, call.outputs));
  for (int i = 0; i < NET_OUTPUT_COUNT; ++i) call.outputs[i].data = touched_memory();
  return call;
}
