// The pointers inside mapped data that point to device memory on the device. Copies in either direction must
// leave them as they are on each side.
#pragma once

#include <absl/container/btree_map.h>

#include <mutex>

#include "support/address.h"

namespace slipway::mapping {

class Attachments {
 public:
  // Returns whether the device's pointer has to be written, with the bounds if it has any.
  bool attach(HostAddress pointer, DeviceAddress value, std::size_t bounds_hash) {
    const std::scoped_lock lock(mutex_);
    const std::pair contents(value, bounds_hash);
    const auto [entry, is_new] = values_.insert({pointer, contents});
    return std::exchange(entry->second, contents) != contents || is_new;
  }

  [[nodiscard]] bool contains(HostAddress pointer) const {
    const std::scoped_lock lock(mutex_);
    return values_.contains(pointer);
  }

  // Calls visit(pointer, device value) for each pointer that the range touches.
  template <class Visit>
  void for_each_in(HostAddress begin, std::size_t bytes, Visit visit) const {
    const std::scoped_lock lock(mutex_);
    for (auto entry = values_.upper_bound(begin - sizeof(void*));
         entry != values_.end() && entry->first < begin + bytes; ++entry)
      visit(entry->first, entry->second.first);
  }

  void forget(HostAddress begin, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    values_.erase(values_.lower_bound(begin), values_.lower_bound(begin + bytes));
  }

 private:
  mutable std::mutex mutex_;
  absl::btree_map<HostAddress, std::pair<DeviceAddress, std::size_t>> values_;
};

}  // namespace slipway::mapping
