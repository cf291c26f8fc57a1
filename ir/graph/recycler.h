#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace weft::graph {

/// An allocator that keeps a thread's freed objects for its next ones. A training step frees and
/// allocates hundreds of nodes at a time, far more than malloc's own per-thread cache holds.
template <class T>
class Recycler {
 public:
  using value_type = T;

  Recycler() = default;
  template <class Other>
  Recycler(const Recycler<Other>&) {}  // NOLINT(google-explicit-constructor)
  bool operator==(const Recycler&) const = default;

  T* allocate(size_t count) {
    Spares& spares = thread_spares;
    if (count != 1 || spares.first == nullptr) return std::allocator<T>().allocate(count);
    ++spares.room;
    return reinterpret_cast<T*>(std::exchange(spares.first, spares.first->next));
  }

  void deallocate(T* object, size_t count) {
    Spares& spares = thread_spares;
    if (count != 1 || spares.room == 0) return std::allocator<T>().deallocate(object, count);
    if (spares.first == nullptr) {
      [[maybe_unused]] static thread_local const Drain at_thread_exit;
    }
    --spares.room;
    spares.first = new (object) Spare{spares.first};
  }

 private:
  struct Spare {
    Spare* next;
  };
  struct Spares {
    Spare* first;
    int room;
  };
  struct Drain {
    ~Drain() {
      while (thread_spares.first != nullptr)
        std::allocator<T>().deallocate(Recycler().allocate(1), 1);
      thread_spares.room = 0;
    }
  };

  static constinit inline thread_local Spares thread_spares{nullptr, 4096};
};

template <class T, class... Arguments>
std::shared_ptr<T> make_recycled(Arguments&&... arguments) {
  return std::allocate_shared<T>(Recycler<T>(), std::forward<Arguments>(arguments)...);
}

}  // namespace weft::graph
