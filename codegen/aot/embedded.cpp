#include "weft/codegen/aot/embedded.h"

#define WEFT_EMBED(name, path)                                                               \
  asm(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n" #name "_end:\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const char name[], name##_end[] /* NOLINT */

WEFT_EMBED(weft_x86_core, WEFT_CORE "-x86-64.o");
WEFT_EMBED(weft_arm_core, WEFT_CORE "-aarch64.o");
WEFT_EMBED(weft_abi_header, WEFT_ABI_HEADER);

namespace weft::codegen::aot {

std::string_view core_object(bool is_aarch64) {
  return is_aarch64 ? std::string_view(weft_arm_core, weft_arm_core_end)
                    : std::string_view(weft_x86_core, weft_x86_core_end);
}

std::string_view abi_header() { return {weft_abi_header, weft_abi_header_end}; }

}  // namespace weft::codegen::aot
