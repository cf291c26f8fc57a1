#include "weft/runtime/loader/elf_file.h"

#include <elf.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "weft/runtime/check.h"

namespace weft::runtime {

uint64_t read_entry_point(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  WEFT_CHECK(file, "cannot open '", path, "': ", std::generic_category().message(errno));
  Elf64_Ehdr header{};
  file.read(reinterpret_cast<char*>(&header), sizeof(header));
  WEFT_CHECK(std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0, "'", path,
             "' is not a shared library");
  // The table of sections comes last.
  const uint64_t bytes = header.e_shoff + (uint64_t{header.e_shnum} * header.e_shentsize);
  WEFT_CHECK(file && std::filesystem::file_size(path) >= bytes, "'", path, "' is truncated");
#ifdef __x86_64__
  WEFT_CHECK(header.e_machine == EM_X86_64, "'", path, "' was not compiled for x86-64");
#endif
  return header.e_entry;
}

}  // namespace weft::runtime
