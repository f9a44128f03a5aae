// Keeps freed device or pinned memory for reuse, because the driver takes 100 us or more to allocate and
// free.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/backend.h"
#include "support/sizes.h"

namespace slipway::memory {

class Pool;

// Owns memory from a pool. The device must have finished with it when it is destroyed.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept { swap(other); }
  Block& operator=(Block other) noexcept {
    swap(other);
    return *this;
  }
  ~Block();

  [[nodiscard]] DeviceAddress address() const { return address_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  // Notes that the program knows the address, and so may have queued work on it through another library.
  void expose() { is_exposed_ = true; }

 private:
  friend class Pool;
  Block(Pool* pool, DeviceAddress address, std::size_t bytes)
      : pool_(pool), address_(address), bytes_(bytes) {}
  void swap(Block& other) noexcept;

  Pool* pool_ = nullptr;
  DeviceAddress address_{};
  std::size_t bytes_ = 0;
  std::atomic<bool> is_exposed_ = false;
};

struct PoolLimits {
  std::size_t largest_pooled;  // Larger blocks come from the driver, at their exact size, and go back to it.
  std::size_t most_idle;  // What the pool may hold beyond its blocks, in whole chunks or their unused ends.
  std::size_t shared_chunk;  // Blocks up to an eighth of this share chunks of this size.
  std::chrono::milliseconds idle_lifetime = std::chrono::seconds(2);
};

// Small blocks share chunks and are merged when freed. A large block has a chunk to itself, so that a small
// one that lives long never holds on to much. Blocks are aligned to 256 bytes.
//
// An exposed block is used again only after a wait for other libraries' work, as if cudaFree had freed it.
// The wait is put off until memory is needed, so that one covers many blocks.
class Pool {
 public:
  Pool(backend::Device& device, backend::MemoryKind kind, PoolLimits limits);
  ~Pool();

  Result<Block> allocate(std::size_t bytes);
  // Gives every unused chunk back to the driver.
  void trim();
  // False when each object must be a driver allocation of its own, for the sake of a memory checker.
  [[nodiscard]] bool is_on() const { return limits_.largest_pooled > 0; }

 private:
  friend class Block;
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;
  using SizeAndAddress = std::pair<std::size_t, DeviceAddress>;
  using IdleChunks = absl::btree_map<SizeAndAddress, Clock::time_point>;

  void release(DeviceAddress address, std::size_t bytes, bool is_exposed);
  void put(DeviceAddress address, std::size_t bytes);
  [[nodiscard]] bool has_room_for(std::size_t bytes) const;
  [[nodiscard]] IdleChunks::const_iterator idle_chunk_for(std::size_t bytes) const;
  [[nodiscard]] std::size_t chunk_bytes_for(std::size_t bytes) const;
  void end_quarantine(Lock& lock);
  [[nodiscard]] std::size_t spare_bytes() const { return idle_bytes_ + quarantined_bytes_; }
  [[nodiscard]] bool shares_a_chunk(std::size_t bytes) const { return bytes <= limits_.shared_chunk / 8; }
  Result<DeviceAddress> take_range(Lock& lock, std::size_t bytes);
  void put_range(DeviceAddress address, std::size_t bytes);
  void add_range(DeviceAddress address, std::size_t bytes);
  Result<DeviceAddress> take_chunk(Lock& lock, std::size_t bytes);
  void put_chunk(DeviceAddress address, std::size_t bytes);
  Result<DeviceAddress> ask_driver(std::size_t bytes);
  void free_idle_chunks(Lock& lock, std::size_t keep_bytes, Clock::time_point idle_since);
  void reap();

  backend::Device& device_;
  const backend::MemoryKind kind_;
  const PoolLimits limits_;

  std::mutex mutex_;
  absl::btree_map<DeviceAddress, std::size_t> chunks_in_use_;
  IdleChunks idle_chunks_;
  std::size_t idle_bytes_ = 0;
  std::vector<SizeAndAddress> quarantine_;
  std::size_t quarantined_bytes_ = 0;
  std::size_t unused_end_bytes_ = 0;
  // The free parts of shared chunks, indexed twice. Neighbours within a chunk are always merged.
  absl::btree_map<DeviceAddress, std::size_t> ranges_by_address_;
  absl::btree_set<SizeAndAddress> ranges_by_size_;

  std::condition_variable wake_reaper_;
  bool closing_ = false;
  bool reaper_sleeps_ = false;
  std::thread reaper_;
};

}  // namespace slipway::memory
