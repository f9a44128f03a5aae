// The virtual GPU's memory. Every allocation has red zones, and a freed one is not reused for a long time.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "support/address.h"

namespace slipway::virtual_gpu {

// A NaN as a float or double, a large negative integer, and no address.
inline constexpr std::uint32_t poison_word = 0xfff7dead;
void poison(void* start, std::size_t bytes);

// Address space that takes memory only where it is touched.
class Reservation {
 public:
  Reservation() = default;
  explicit Reservation(std::size_t bytes);
  Reservation(Reservation&& other) noexcept
      : start_(std::exchange(other.start_, nullptr)), bytes_(std::exchange(other.bytes_, 0)) {}
  Reservation& operator=(Reservation other) noexcept;
  ~Reservation();

  [[nodiscard]] std::byte* start() const { return start_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] bool holds(std::uintptr_t address) const { return address - bits(start_) < bytes_; }

 private:
  std::byte* start_ = nullptr;
  std::size_t bytes_ = 0;
};

class Arena {
 public:
  struct Allocation {
    std::uintptr_t start;
    std::size_t bytes;
    void*
        heap_block;  // For an object from the device's malloc, the block that stands for it in the real heap.
    bool is_live = true;
  };

  // It takes at most that share of any limit on address space.
  explicit Arena(std::size_t share);
  static std::size_t capacity_for(std::size_t share);

  // Poisoned, and aligned to 256 bytes. Null if the arena is full.
  std::byte* allocate(std::size_t bytes, void* heap_block = nullptr);
  // Empty unless a live allocation starts there.
  std::optional<Allocation> free(const void* start);
  [[nodiscard]] std::size_t free_bytes() const;

  [[nodiscard]] bool holds(std::uintptr_t address) const { return space_.holds(address); }
  // The address must be one that the arena holds.
  [[nodiscard]] bool is_live(std::uintptr_t address, std::size_t bytes) const {
    const std::size_t offset = address - bits(space_.start());
    return offset % granule + bytes <= live_bytes(offset / granule) || spans_live_granules(offset, bytes);
  }
  // The allocation, live or lately freed, in whose block the address lies.
  [[nodiscard]] std::optional<Allocation> near(std::uintptr_t address) const;

 private:
  static constexpr std::size_t granule = 16;

  [[nodiscard]] std::size_t live_bytes(std::size_t index) const {
    return static_cast<std::size_t>(shadow_.start()[index]);
  }
  [[nodiscard]] bool spans_live_granules(std::size_t offset, std::size_t bytes) const;
  void mark(const Allocation& allocation, bool is_live);
  std::optional<std::uintptr_t> take_block(std::size_t size);
  void end_oldest_quarantine();

  Reservation space_;
  const std::size_t capacity_;
  Reservation shadow_;  // For each granule, how many of its first bytes are live.

  mutable std::mutex mutex_;
  std::size_t used_bytes_ = 0;
  std::map<std::uintptr_t, std::size_t> free_pages_;  // Neighbours are merged.
  std::map<std::uintptr_t, Allocation> by_block_;
  std::array<std::vector<std::uintptr_t>, 64>
      reusable_;  // Blocks below a page, by the logarithm of their size.
  std::deque<std::uintptr_t> quarantine_;
  std::size_t quarantined_bytes_ = 0;
};

// Memory that the host and every virtual device share: pinned, managed, or the program's own and locked.
class HostVisibleMemory {
 public:
  static HostVisibleMemory& get();

  Arena& arena() { return arena_; }
  bool lock(const void* start, std::size_t bytes);
  bool unlock(const void* start);
  [[nodiscard]] bool holds(std::uintptr_t address, std::size_t bytes) const;

 private:
  HostVisibleMemory();

  Arena arena_;
  mutable std::mutex mutex_;
  std::map<std::uintptr_t, std::size_t> locked_;
};

// Of the limit that ulimit -v sets, as batch systems do. Huge if there is none.
std::size_t share_of_address_space(std::size_t share);

}  // namespace slipway::virtual_gpu
