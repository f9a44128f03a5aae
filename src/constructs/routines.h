// What the device memory routines mean. A null device stands for the host.
#pragma once

#include "constructs/device.h"

namespace slipway::constructs {

struct Location {
  Device* device;
  std::byte* address;
};

Status copy_memory(Location to, Location from, std::size_t bytes, const observe::Construct& routine);

// One side of omp_target_memcpy_rect. Offsets and dimensions count elements, outermost first.
struct RectangleSide {
  Location array;
  std::span<const std::size_t> offsets;
  std::span<const std::size_t> dimensions;
};
Status copy_rectangle(const RectangleSide& to, const RectangleSide& from, std::span<const std::size_t> volume,
                      std::size_t element_bytes, const observe::Construct& routine);

Status fill_memory(Location start, std::uint8_t value, std::size_t bytes, const observe::Construct& routine);

Result<DeviceAddress> allocate(Device& device, backend::MemoryKind kind, std::size_t bytes,
                               const observe::Construct& routine);
Status free(Device& device, backend::MemoryKind kind, DeviceAddress address,
            const observe::Construct& routine);
Status associate(Device& device, const void* host, DeviceAddress address, std::size_t bytes,
                 const observe::Construct& routine);
Status disassociate(Device& device, const void* host, const observe::Construct& routine);

}  // namespace slipway::constructs
