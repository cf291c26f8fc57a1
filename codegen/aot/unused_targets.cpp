// LLD registers every target and plug-in that LLVM was built with, for link-time optimisation,
// which Weft never asks for. These empty definitions keep the other back ends out of the library.

#include <llvm/Plugins/PassPlugin.h>

// NOLINTBEGIN
#define WEFT_OMIT_PART(target, part) \
  extern "C" void LLVMInitialize##target##part() {}
#define WEFT_OMIT(target)            \
  WEFT_OMIT_PART(target, TargetInfo) \
  WEFT_OMIT_PART(target, Target)     \
  WEFT_OMIT_PART(target, TargetMC)   \
  WEFT_OMIT_PART(target, AsmPrinter) \
  WEFT_OMIT_PART(target, AsmParser)
#include "weft/generated/unused_targets.def"

#define HANDLE_EXTENSION(name) \
  llvm::PassPluginLibraryInfo get##name##PluginInfo() { return {}; }
#include <llvm/Support/Extension.def>
// NOLINTEND
