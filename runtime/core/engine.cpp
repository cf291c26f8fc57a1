#include "weft/runtime/core/engine.h"

#include <cstdarg>
#include <cstdio>

namespace weft::core {

void* allocate_touched(int64_t bytes) {
  const size_t size = ((bytes / kAlignment) + 1) * kAlignment;
  void* memory = aligned_alloc(kAlignment, size);
  return memory != nullptr ? memset(memory, 0, size) : nullptr;
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
weft_status refuse(weft_status status, char* message, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, kMessageBytes, format, arguments);
  va_end(arguments);
  return status;
}

weft_status refuse_for_memory(char* message) {
  return refuse(WEFT_OUT_OF_MEMORY, message, "not enough memory for these maximum sizes");
}

weft_status refuse_sizes(char* message) {
  return refuse(WEFT_BAD_ARGUMENT, message,
                "these sizes need more memory than the context's maximum sizes do");
}

}  // namespace weft::core
