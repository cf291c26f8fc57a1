#include "weft/codegen/aot/link.h"

#include <format>

#include <lld/Common/Driver.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ObjCopy/ConfigManager.h>
#include <llvm/ObjCopy/ObjCopy.h>
#include <llvm/Object/ArchiveWriter.h>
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

constexpr llvm::StringLiteral kModelFunction = "weft_artifact_model";

void run_lld(bool is_aarch64, const std::vector<std::string>& arguments) {
  std::vector<const char*> argv{"ld.lld", "--threads=1", "-m",
                                is_aarch64 ? "aarch64linux" : "elf_x86_64"};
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

/// The linker leaves a hole for the data, which saves copying it several times.
std::string hole_for(const Pieces& data) {
  size_t bytes = 0;
  for (const llvm::StringRef piece : llvm::drop_begin(data)) bytes += piece.size();
  return std::format("SECTIONS {{ {0} : {{ *({0}) . += {1}; }} }} INSERT BEFORE .rodata;",
                     kDataSection.data(), bytes);
}

Pieces fill_hole(llvm::MemoryBufferRef linked, const Pieces& data) {
  const auto file = llvm::cantFail(llvm::object::ObjectFile::createObjectFile(linked));
  const auto section = llvm::find_if(file->sections(), [](const llvm::object::SectionRef& each) {
    return llvm::cantFail(each.getName()) == kDataSection;
  });
  const llvm::StringRef hole = llvm::cantFail(section->getContents());
  Pieces all{linked.getBuffer().take_front(hole.begin() - linked.getBufferStart())};
  all.append(data);
  all.push_back(linked.getBuffer().take_back(linked.getBufferEnd() - hole.end()));
  return all;
}

/// An archive of `object` in which only the model's own name is global, so that one program can
/// link several.
Library as_archive(const std::string& object, const std::string& entry) {
  namespace objcopy = llvm::objcopy;
  objcopy::ConfigManager config;
  config.Common.SymbolsToRename[kModelFunction] = entry;
  llvm::cantFail(config.Common.SymbolsToKeepGlobal.addMatcher(objcopy::NameOrPattern::create(
      kModelFunction, objcopy::MatchStyle::Literal, [](llvm::Error error) { return error; })));
  std::string hidden;
  llvm::raw_string_ostream out(hidden);
  llvm::cantFail(objcopy::executeObjcopyOnBinary(
      config, *llvm::cantFail(llvm::object::createBinary({object, "model.o"})), out));

  const llvm::NewArchiveMember member(llvm::MemoryBufferRef(hidden, "model.o"));
  auto archive = llvm::cantFail(llvm::writeArchiveToBuffer(
      member, llvm::SymtabWritingMode::NormalSymtab, llvm::object::Archive::K_GNU,
      /*Deterministic=*/true, /*Thin=*/false));
  return {{archive->getBuffer()}, std::move(archive)};
}

}  // namespace

Library link_library(const std::vector<std::string>& objects, const LinkOptions& options) {
  const auto& [entry, is_aarch64, is_static, data] = options;
  llvm::SmallString<128> prefix;
  llvm::sys::path::system_temp_directory(/*ErasedOnReboot=*/true, prefix);
  llvm::SmallString<128> created;
  const std::error_code failure = llvm::sys::fs::createUniqueDirectory(prefix + "/weft", created);
  WEFT_CHECK(!failure, "cannot create a folder in ", prefix.c_str(), ": ", failure.message());
  const std::string folder = std::string(created) + "/";
  const llvm::scope_exit clean_up([&] { (void)llvm::sys::fs::remove_directories(folder); });

  const auto file = [&](const std::string& name, llvm::StringRef contents) {
    llvm::Error error = write_file(folder + name, contents);
    WEFT_CHECK(!error, "cannot write ", llvm::toString(std::move(error)));
    return folder + name;
  };

  std::vector<std::string> libraries{"libc.so.6", "libm.so.6"};
  if (llvm::any_of(objects, calls_vector_library)) libraries.emplace_back(maths::kVectorLibrary);

  // A loader finds the model's function as the library's entry point, whatever the file is called.
  std::vector<std::string> arguments{"-o",
                                     folder + "linked",
                                     "--gc-sections",
                                     "--script=" + file("hole", hole_for(data)),
                                     "--entry=" + kModelFunction.str(),
                                     file("core.o", core_object(is_aarch64))};
  for (const std::string& object : objects)
    arguments.push_back(file(concat(arguments.size(), ".o"), object));
  if (is_static) {
    arguments.insert(arguments.end(), {"-r", "--force-group-allocation"});
  } else {
    arguments.insert(
        arguments.end(),
        {"-shared", "--eh-frame-hdr", "-znow", "-znoexecstack",
         "--defsym=" + entry + "=" + kModelFunction.str(),
         "--version-script=" + file("exports", "{ global: " + entry + "; local: *; };")});
    // Empty stand-ins record the dependency on the C library without one being at hand.
    for (const std::string& library : libraries) {
      run_lld(is_aarch64, {"-shared", "-soname", library, "-o", folder + library, "--format=binary",
                           file("empty", "")});
      arguments.push_back(folder + library);
    }
  }
  run_lld(is_aarch64, arguments);

  auto linked = llvm::MemoryBuffer::getFile(folder + "linked", /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  WEFT_CHECK(linked, "cannot read the linked model: ", linked.getError().message());
  Pieces pieces = fill_hole(**linked, data);
  return is_static ? as_archive(llvm::join(pieces, ""), entry)
                   : Library{std::move(pieces), std::move(*linked)};
}

}  // namespace weft::codegen::aot
