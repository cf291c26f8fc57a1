#include "weft/codegen/aot/link.h"

#include <lld/Common/Driver.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

#include "weft/codegen/aot/embedded.h"
#include "weft/codegen/files.h"
#include "weft/codegen/maths/library.h"
#include "weft/runtime/check.h"
#include "weft/runtime/process_mutex.h"

LLD_HAS_DRIVER(elf)

namespace weft::codegen::aot {
namespace {

struct Lld;

void run_lld(const std::vector<std::string>& arguments) {
  std::vector<const char*> argv{"ld.lld", "--threads=1", "-shared", "-m", "elf_x86_64"};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  std::string messages;
  llvm::raw_string_ostream out(messages);
  const std::scoped_lock lock(process_mutex<Lld>());
  WEFT_CHECK(lld::lldMain(argv, out, out, {{lld::Gnu, &lld::elf::link}}).retCode == 0,
             "cannot link the model: ", messages);
}

bool calls_vector_library(const std::string& object) {
  const auto file = llvm::cantFail(llvm::object::ObjectFile::createObjectFile({object, "kernel"}));
  return llvm::any_of(file->symbols(), [](const llvm::object::SymbolRef& symbol) {
    return llvm::cantFail(symbol.getName()).starts_with(maths::kVectorSymbolPrefix);
  });
}

}  // namespace

std::string link_library(const std::vector<std::string>& objects, const std::string& entry) {
  llvm::SmallString<128> prefix;
  llvm::sys::path::system_temp_directory(/*ErasedOnReboot=*/true, prefix);
  llvm::SmallString<128> created;
  const std::error_code failure = llvm::sys::fs::createUniqueDirectory(prefix + "/weft", created);
  WEFT_CHECK(!failure, "cannot create a folder in ", prefix.c_str(), ": ", failure.message());
  const std::string folder = std::string(created) + "/";
  const llvm::scope_exit clean_up([&] { (void)llvm::sys::fs::remove_directories(folder); });

  const auto file = [&](const std::string& name, llvm::StringRef contents) {
    llvm::Error error = write_file(folder + name, contents);
    WEFT_CHECK(!error, "cannot write ", folder, name, ": ", llvm::toString(std::move(error)));
    return folder + name;
  };

  std::vector<std::string> arguments{
      "-o",
      folder + "model.so",
      "--gc-sections",
      "--eh-frame-hdr",
      "-z",
      "now",
      "-z",
      "noexecstack",
      "--defsym=" + entry + "=weft_artifact_model",
      "--version-script=" + file("exports", "{ global: " + entry + "; local: *; };"),
      file("core.o", core_object())};
  for (const std::string& object : objects)
    arguments.push_back(file(concat(arguments.size(), ".o"), object));
  std::vector<std::string> libraries{"libc.so.6", "libm.so.6"};
  if (llvm::any_of(objects, calls_vector_library)) libraries.emplace_back(maths::kVectorLibrary);
  // Empty stand-ins record the dependency on the C library without one being at hand.
  for (const std::string& library : libraries) {
    run_lld({"-soname", library, "-o", folder + library, "--format=binary", file("empty", "")});
    arguments.push_back(folder + library);
  }
  run_lld(arguments);

  const auto linked = llvm::MemoryBuffer::getFile(folder + "model.so");
  WEFT_CHECK(linked, "cannot read the linked model: ", linked.getError().message());
  return (*linked)->getBuffer().str();
}

}  // namespace weft::codegen::aot
