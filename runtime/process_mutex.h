#pragma once

#include <pthread.h>

#include <mutex>

namespace weft {

/// The one mutex for `Tag`. It is held across `fork`, so the child finds it free and the state
/// that it guards whole. No code may hold two of these at once.
template <class Tag>
std::mutex& process_mutex() {
  static std::mutex mutex;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

}  // namespace weft
