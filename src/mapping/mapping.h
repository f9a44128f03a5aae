// One host range that has a counterpart on a device.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "memory/pool.h"
#include "support/address.h"

namespace slipway::mapping {

// Other threads wait while a mapping arrives or leaves, so none sees it half copied.
enum class Phase : std::uint32_t { arriving, present, leaving, gone };

enum class Lifetime : std::uint8_t {
  counted,
  image,       // A declare-target variable or an indirect function.
  associated,  // From omp_target_associate_ptr.
};

struct Mapping {
  // The ordinary count is the low half of `references`, and the ompx_hold count the high half.
  static constexpr std::uint64_t one_reference = 1;
  static constexpr std::uint64_t one_hold = std::uint64_t{1} << 32;

  HostAddress begin;
  std::size_t bytes;
  HostAddress base;  // Of the array or struct that the range is part of.
  const char* name;  // As the compiler passed it; null without debug information.
  Lifetime lifetime = Lifetime::counted;

  // Set by the construct that creates the mapping, while it is arriving.
  std::atomic<bool> has_storage = false;
  std::atomic<bool> has_attached_pointers = false;
  std::atomic<bool> is_exposed = false;  // The program has been told the device address.
  std::atomic<Phase> phase = Phase::arriving;
  DeviceAddress device{};
  std::shared_ptr<memory::Block> storage = {};  // Small mappings of one construct share a block.

  // Reaches zero only under the table's exclusive lock.
  std::atomic<std::uint64_t> references = 0;

  void give_storage(std::shared_ptr<memory::Block> block, std::size_t offset) {
    device = block->address() + offset;
    storage = std::move(block);
    has_storage.store(true, std::memory_order_release);
  }
  [[nodiscard]] std::uint64_t reference_count() const {
    const std::uint64_t both = references;
    return both % one_hold + both / one_hold;
  }
  [[nodiscard]] HostAddress end() const { return begin + bytes; }
  // `host` may lie outside the range, as a section's base does.
  [[nodiscard]] DeviceAddress translate(const void* host) const {
    return device + (bits(host) - bits(begin));
  }
};

}  // namespace slipway::mapping
