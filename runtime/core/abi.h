/* The C interface of a compiled model. Every generated header starts with this text. */
#ifndef WEFT_ABI_H
#define WEFT_ABI_H

#include <stdint.h>

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */
#ifdef __cplusplus
extern "C" {
#endif

enum { WEFT_ABI_VERSION = 2, WEFT_MAX_RANK = 16 };

typedef enum weft_dtype {
  WEFT_BOOL,
  WEFT_UINT8,
  WEFT_INT8,
  WEFT_INT16,
  WEFT_INT32,
  WEFT_INT64,
  WEFT_FLOAT16,
  WEFT_BFLOAT16,
  WEFT_FLOAT32,
  WEFT_FLOAT64
} weft_dtype;

typedef enum weft_status {
  WEFT_OK,
  WEFT_BAD_ARGUMENT,    /* a wrong dtype or shape, a null pointer, or a size above its maximum */
  WEFT_BAD_VALUE,       /* an index out of range or an integer division by zero */
  WEFT_OUT_OF_MEMORY,   /* only from `create` */
  WEFT_UNSUPPORTED_CPU, /* only from `create` */
  WEFT_DEVICE_ERROR,    /* a model for a GPU found none, or its driver failed */
  WEFT_BAD_WEIGHTS      /* only from `create`: the file of weights is missing or is another's */
} weft_status;

/* A dense row-major tensor in memory that the caller owns. A model for a GPU takes the host's
   memory or that GPU's. */
typedef struct weft_tensor {
  void* data;
  weft_dtype dtype;
  int32_t rank;
  int64_t shape[WEFT_MAX_RANK];
} weft_tensor;

typedef struct weft_options {
  int32_t threads;          /* the calling thread included; 0 means 1 */
  const int64_t* max_sizes; /* one for each named dimension, in the header's order */
} weft_options;

/* Threads that the host lends. */
typedef void (*weft_job)(const void* argument, int64_t share, int64_t shares);
typedef struct weft_pool {
  /* Calls `job` once for each share from 0 to `shares` - 1, in any order and on any threads, and
     returns when all have finished. `shares` is at most the context's `threads`. */
  void (*run)(void* self, int64_t shares, weft_job job, const void* argument);
  void* self;
} weft_pool;

typedef struct weft_input {
  const char* name;
  int64_t dtype, rank;
  /* Each is a size; or -1 - d for the named dimension d; or INT64_MIN if it follows from those. */
  const int64_t* shape;
} weft_input;

typedef struct weft_entry {
  const char* name;
  int64_t input_count, output_count;
  const weft_input* inputs;
  const char* const* output_names;
} weft_entry;

/* What the header says, for a program that loads a model by its path. */
typedef struct weft_description {
  int64_t entry_count, dim_count;
  const weft_entry* entries;
  const char* const* dim_names;
} weft_description;

/* The state, working memory and threads of one call at a time. Contexts share the weights. */
typedef struct weft_context weft_context;

typedef struct weft_model {
  int32_t abi_version;

  /* Allocates all that later calls need. */
  weft_status (*create)(const weft_options* options, weft_context** context);

  /* Fills in the dtype and shape of each output. A size that depends on values gets its bound. */
  weft_status (*describe_outputs)(weft_context* context, const weft_tensor* inputs,
                                  weft_tensor* outputs);

  /* Takes outputs shaped as `describe_outputs` says, none overlapping another tensor. A size that
     depends on values is lowered to its true value. A call that fails leaves the state alone. */
  weft_status (*run)(weft_context* context, const weft_tensor* inputs, weft_tensor* outputs);

  /* Why the last call on `context` failed; with null, why this thread's last `create` did. */
  const char* (*error)(const weft_context* context);

  void (*destroy)(weft_context* context);

  const weft_description* description;

  /* As `create`, but the context starts no threads of its own. */
  weft_status (*create_with_pool)(const weft_options* options, const weft_pool* pool,
                                  weft_context** context);

  /* As `describe_outputs` and `run`, which call the first entry point, for any of them. Unless
     `strides` is null, it has an item for each input and then each output: null, or that tensor's
     strides in elements. A tensor that is not dense and row-major is refused. */
  weft_status (*describe_entry)(weft_context* context, int32_t entry, const weft_tensor* inputs,
                                weft_tensor* outputs);
  weft_status (*run_entry)(weft_context* context, int32_t entry, const weft_tensor* inputs,
                           weft_tensor* outputs, const int64_t* const* strides);

  /* The state is what calls leave for later ones. A new context has it as it was compiled. */
  weft_status (*reset_state)(weft_context* context);
  weft_status (*copy_state)(weft_context* to, const weft_context* from);
} weft_model;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
