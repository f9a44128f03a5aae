// The fast tier for locals that other threads may see: each thread's slice of the team's shared memory.
#pragma once

#include "device/state.h"

namespace slipway::device {

// Offsets into dynamic shared memory, in units. Locals grow up from the slice's start, and blocks from team
// allocators grow down from its end:  start <= top <= limit <= end.
struct SharedStack {
  static constexpr uint32_t unit = protocol::shared_alignment;

  uint16_t top = 0;
  uint16_t limit = 0;
  uint16_t end = 0;
  uint16_t outlives_region = 0;  // A generic kernel deals its workers new slices for each region.

  SLIPWAY_INLINE static SharedStack of_team(protocol::LaunchWord launch) {
    const uint32_t end =
        target::dynamic_shared_bytes() - protocol::slot_area_bytes(launch.slots(), target::block_size());
    const auto end_unit = static_cast<uint16_t>(end / unit);
    return {static_cast<uint16_t>(end_unit - launch.shared_stack_bytes() / unit), end_unit, end_unit, 1};
  }

  // The nth of `count` equal parts of what is free.
  [[nodiscard]] SLIPWAY_INLINE SharedStack slice(uint32_t index, uint32_t count, bool is_lasting) const {
    const uint32_t units = static_cast<uint32_t>(limit - top) / count;
    const auto slice_end = static_cast<uint16_t>(top + (index + 1) * units);
    return {static_cast<uint16_t>(slice_end - units), slice_end, slice_end, is_lasting};
  }

  [[nodiscard]] SLIPWAY_INLINE bool has_room(size_t bytes) const {
    return bytes <= static_cast<uint32_t>(limit - top) * unit;
  }
  SLIPWAY_INLINE static char* address(uint32_t offset) { return target::dynamic_shared() + offset * unit; }
  SLIPWAY_INLINE static bool holds(const void* pointer) {
    return reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(target::dynamic_shared()) <
           target::dynamic_shared_bytes();
  }
  SLIPWAY_INLINE static uint16_t offset_of(const void* pointer) {
    return static_cast<uint32_t>(static_cast<const char*>(pointer) - target::dynamic_shared()) / unit;
  }
};

}  // namespace slipway::device

// A thread frees these in the reverse order of allocation.
extern "C" {
void* __kmpc_alloc_shared(size_t bytes);
void __kmpc_free_shared(void* local, size_t bytes);
}
