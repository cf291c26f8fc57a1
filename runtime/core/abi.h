/* The C interface of a compiled model. Every generated header starts with this text. */
#ifndef WEFT_ABI_H
#define WEFT_ABI_H

#include <stdint.h>

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */
#ifdef __cplusplus
extern "C" {
#endif

enum { WEFT_ABI_VERSION = 1, WEFT_MAX_RANK = 16 };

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
  WEFT_DEVICE_ERROR     /* a model for a GPU found none, or its driver failed */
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

/* The working memory and threads of one call at a time. Contexts share the weights. */
typedef struct weft_context weft_context;

typedef struct weft_model {
  int32_t abi_version;

  /* Allocates all that later calls need. */
  weft_status (*create)(const weft_options* options, weft_context** context);

  /* Fills in the dtype and shape of each output. A size that depends on values gets its bound. */
  weft_status (*describe_outputs)(weft_context* context, const weft_tensor* inputs,
                                  weft_tensor* outputs);

  /* Takes outputs shaped as `describe_outputs` says, none overlapping another tensor. A size that
     depends on values is lowered to its true value. */
  weft_status (*run)(weft_context* context, const weft_tensor* inputs, weft_tensor* outputs);

  /* Why the last call on `context` failed; with null, why this thread's last `create` did. */
  const char* (*error)(const weft_context* context);

  void (*destroy)(weft_context* context);
} weft_model;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
