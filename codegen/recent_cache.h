#pragma once

#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "weft/ir/graph/graph.h"
#include "weft/runtime/process_mutex.h"

namespace weft::codegen {

/// The `Value`s used most recently, by a graph's key. Dropping a program unloads the kernels that
/// no other shares.
template <class Value>
class RecentCache {
 public:
  using Key = std::vector<int64_t>;

  static RecentCache& instance() {
    static RecentCache& cache = *new RecentCache;  // Tensors may be read during exit.
    return cache;
  }

  std::shared_ptr<Value> find(const Key& key) {
    const std::scoped_lock lock(process_mutex<RecentCache>());
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    by_age_.splice(by_age_.end(), by_age_, found->second.age);
    return found->second.value;
  }

  void insert(const Key& key, const std::shared_ptr<Value>& value) {
    typename decltype(entries_)::node_type
        evicted;  // Released after the lock: unloading takes another.
    const std::scoped_lock lock(process_mutex<RecentCache>());
    const auto [entry, is_new] = entries_.try_emplace(key, Entry{value, {}});
    if (is_new) entry->second.age = by_age_.insert(by_age_.end(), &entry->first);
    if (entries_.size() <= kMostEntries) return;
    evicted = entries_.extract(*by_age_.front());
    by_age_.pop_front();
  }

 private:
  static constexpr size_t kMostEntries = 1024;

  struct Entry {
    std::shared_ptr<Value> value;
    std::list<const Key*>::iterator age;
  };
  std::unordered_map<Key, Entry, graph::KeyHash> entries_;
  std::list<const Key*> by_age_;
};

}  // namespace weft::codegen
