#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "backends/backend.h"
#include "support/sizes.h"

namespace slipway {

// A card of 64 MiB that hands out addresses and counts the calls.
class Card final : public backend::Device {
 public:
  static constexpr std::size_t capacity = 64 * mib;

  Result<DeviceAddress> allocate(backend::MemoryKind, std::size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    if (bytes > free_memory()) return Error{Errc::out_of_memory, "the card is full"};
    const DeviceAddress address{++allocations * capacity};
    used += sizes_[address] = bytes;
    return address;
  }
  void free(backend::MemoryKind, DeviceAddress address) override {
    const std::scoped_lock lock(mutex_);
    used -= sizes_.at(address);
    sizes_.erase(address);
  }
  void wait_for_other_libraries() override { ++waits; }
  std::size_t free_memory() override { return capacity - used; }
  [[nodiscard]] const backend::DeviceInfo& info() const override { return info_; }

  [[nodiscard]] std::optional<backend::Image> choose(std::span<const backend::Image>) const override {
    return {};
  }
  Status start() override { return unused(); }
  Result<std::unique_ptr<backend::Module>> load(backend::Image) override { return unused(); }
  Result<std::unique_ptr<backend::Queue>> create_queue() override { return unused(); }
  Status pin(void*, std::size_t) override { return unused(); }
  Status unpin(void*) override { return unused(); }
  bool is_pinned(const void*, std::size_t) override { return false; }
  Result<std::size_t> reserve_stack(std::size_t) override { return unused(); }

  std::atomic<std::size_t> allocations = 0;
  std::atomic<std::size_t> waits = 0;
  std::atomic<std::size_t> used = 0;

 private:
  static Error unused() { return {Errc::unsupported, "a pool has no use for this"}; }

  backend::DeviceInfo info_;
  std::mutex mutex_;
  std::map<DeviceAddress, std::size_t> sizes_;
};

}  // namespace slipway
