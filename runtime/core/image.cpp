#include "weft/runtime/core/image.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cinttypes>
#include <climits>
#include <cstdio>

#include "weft/runtime/core/engine.h"

namespace weft::core {
namespace {

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
void* mapping = nullptr;

__attribute__((destructor)) void unmap() {
  if (mapping != nullptr) munmap(mapping, weft_artifact.data_bytes);
}

link_map* own_object() {
  Dl_info symbol;
  void* object = nullptr;
  dladdr1(&weft_artifact, &symbol, &object, RTLD_DL_LINKMAP);
  return static_cast<link_map*>(object);
}

weft_status map_file(char* message) {
  char folder[PATH_MAX] = "";
  dlinfo(own_object(), RTLD_DI_ORIGIN, folder);
  char path[2 * PATH_MAX];
  snprintf(path, sizeof(path), "%s/%s", folder, weft_artifact.data_file);

  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return refuse(WEFT_BAD_WEIGHTS, message, "cannot open %s: %m", path);
  struct stat about{};
  char identity[kAlignment];
  weft_status status = WEFT_OK;
  if (pread(file, identity, kAlignment, 0) != kAlignment ||
      memcmp(identity, weft_artifact.data, kAlignment) != 0) {
    status = refuse(WEFT_BAD_WEIGHTS, message, "%s does not hold this model's weights", path);
  } else if (fstat(file, &about) != 0 || about.st_size != weft_artifact.data_bytes) {
    status = refuse(WEFT_BAD_WEIGHTS, message, "%s has %" PRId64 " bytes instead of %" PRId64, path,
                    about.st_size, weft_artifact.data_bytes);
  } else if (void* start =
                 mmap(nullptr, about.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
             start != MAP_FAILED) {
    mapping = start;
  } else {
    status = refuse(WEFT_OUT_OF_MEMORY, message, "cannot map %s: %m", path);
  }
  close(file);
  return status;
}

/// Reads each page of the artifact, and of the maths libraries that its kernels may call.
int touch_pages(dl_phdr_info* object, size_t /*size*/, void* /*unused*/) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const uintptr_t own = reinterpret_cast<uintptr_t>(&weft_artifact) - object->dlpi_addr;
  bool is_needed = strstr(object->dlpi_name, "/libm.") || strstr(object->dlpi_name, "/libmvec.");
  for (const auto& segment : segments)
    is_needed |= segment.p_type == PT_LOAD && own - segment.p_vaddr < segment.p_memsz;
  for (const uintptr_t page = getpagesize(); const auto& segment : segments) {
    if (!is_needed || segment.p_type != PT_LOAD || (segment.p_flags & PF_R) == 0) continue;
    const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    for (uintptr_t at = start / page * page; at < start + segment.p_filesz; at += page) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      [[maybe_unused]] const char byte = *reinterpret_cast<const volatile char*>(at);
    }
  }
  return 0;
}

}  // namespace

weft_status load_image(const char*& data, char* message) {
  dl_iterate_phdr(touch_pages, nullptr);
  data = weft_artifact.data;
  if (weft_artifact.data_file == nullptr) return WEFT_OK;
  pthread_mutex_lock(&mutex);
  const weft_status status = mapping != nullptr ? WEFT_OK : map_file(message);
  data = static_cast<const char*>(mapping);
  pthread_mutex_unlock(&mutex);
  return status;
}

}  // namespace weft::core
