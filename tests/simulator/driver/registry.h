#pragma once

#include <map>

#include "simulator/failure.h"

namespace weft::simulator {

/// Handles are never reused, so that a stale one is always noticed.
inline Handle new_handle() {
  static Handle last = 0x1000;
  return last += 16;
}

/// The live objects of one kind.
template <typename T>
class Registry {
 public:
  explicit Registry(const char* noun, Result error = kInvalidHandle) : noun_(noun), error_(error) {}

  Handle add(T object) { return objects_.emplace(new_handle(), std::move(object)).first->first; }
  bool contains(Handle handle) const { return objects_.contains(handle); }

  T& operator[](Handle handle) {
    if (!contains(handle)) fail(error_, hex(handle), " is no live ", noun_);
    return objects_.at(handle);
  }

  void remove(Handle handle) {
    operator[](handle);
    objects_.erase(handle);
  }

  auto begin() { return objects_.begin(); }
  auto end() { return objects_.end(); }

 private:
  const char* noun_;
  Result error_;
  std::map<Handle, T> objects_;
};

}  // namespace weft::simulator
