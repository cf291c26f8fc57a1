#include "weft/runtime/linalg/lapack.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "weft/runtime/core/cpu_level.h"
#include "weft/runtime/linalg/routines.h"

namespace weft::lapack {
namespace {

/// OpenBLAS takes its settings from the environment as it loads, and uses the first entry of a
/// name. It must start no threads: they would spin, and their number would change the bits. And
/// unless the user has chosen its kernels, we do: it gives a CPU newer than itself the slowest.
void* open_with_settings() {
  size_t count = 0;
  while (environ != nullptr && environ[count] != nullptr) ++count;
  // `setenv` could free the list under another thread's `getenv`. This one is never freed.
  static const char** extended;
  extended = static_cast<const char**>(calloc(count + 3, sizeof(char*)));
  if (extended == nullptr) return nullptr;
  extended[0] = "OPENBLAS_NUM_THREADS=1";
  std::copy_n(environ, count, extended + 1);
  if (const int level = core::cpu_level(); level >= 3)
    extended[count + 1] = level == 4 ? "OPENBLAS_CORETYPE=SkylakeX" : "OPENBLAS_CORETYPE=Haswell";

  char** const original = environ;
  environ = const_cast<char**>(extended);
  void* const handle = dlopen(kLibraryName, RTLD_NOW | RTLD_LOCAL);
  environ = original;
  return handle;
}

template <class T>
bool find_functions(void* handle, char precision, Functions<T>& all) {
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    char symbol[16];
    snprintf(symbol, sizeof(symbol), "%c%s_", precision, name);
    function = reinterpret_cast<Function*>(dlsym(handle, symbol));
    return function != nullptr;
  };
  return find(all.getrf, "getrf") && find(all.getrs, "getrs") && find(all.trsm, "trsm") &&
         find(all.potrf, "potrf") && find(all.geqrf, "geqrf") && find(all.orgqr, "orgqr") &&
         find(all.gesdd, "gesdd") && find(all.syevd, "syevd");
}

}  // namespace

const Library* library() {
  // A static's own guard would need the C++ library, which an artifact lacks.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static Library functions;
  static bool is_loaded;
  pthread_once(&once, [] {
    void* const handle = open_with_settings();
    is_loaded = handle != nullptr && find_functions(handle, 's', functions.floats) &&
                find_functions(handle, 'd', functions.doubles);
  });
  return is_loaded ? &functions : nullptr;
}

}  // namespace weft::lapack
