#include "weft/codegen/aot/embedded.h"

#define WEFT_EMBED(name, path)                                                               \
  asm(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n" #name "_end:\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const char name[], name##_end[] /* NOLINT */

WEFT_EMBED(weft_core_object, WEFT_CORE_OBJECT);
WEFT_EMBED(weft_abi_header, WEFT_ABI_HEADER);

namespace weft::codegen::aot {

std::string_view core_object() { return {weft_core_object, weft_core_object_end}; }
std::string_view abi_header() { return {weft_abi_header, weft_abi_header_end}; }

}  // namespace weft::codegen::aot
