// The structures that Clang 19 to 22 pass to the runtime, and their translation into our own.
#pragma once

#include <array>
#include <memory>

#include "abi/described_items.h"
#include "constructs/target.h"
#include "launch/program.h"

namespace slipway::abi {

struct DeviceImage {
  const std::byte* start;
  const std::byte* end;
  const std::byte* entries_begin;
  const std::byte* entries_end;
};

struct Descriptor {
  std::int32_t image_count;
  const DeviceImage* images;
  const std::byte* entries_begin;
  const std::byte* entries_end;
};

struct MapArrays {
  void** bases;
  void** begins;
  const std::int64_t* sizes;
  const std::int64_t* types;
  const char* const* names;
  const mapping::Mapper* mappers;
};

struct KernelArguments {
  std::uint32_t version;
  std::uint32_t count;
  MapArrays maps;
  std::uint64_t trip_count;
  std::uint64_t flags;
  std::array<std::uint32_t, 3> teams;
  std::array<std::uint32_t, 3> threads;
  std::uint32_t dynamic_shared_bytes;

  [[nodiscard]] bool is_nowait() const { return (flags & 1) != 0; }
};
static_assert(sizeof(KernelArguments) == 104);

Result<std::shared_ptr<launch::Program>> decode(const Descriptor& descriptor);

// Fills the map list too. `teams` is -1 where there is no teams construct.
Result<launch::GridRequest> decode(const KernelArguments& arguments, std::int32_t teams,
                                   mapping::MapList& maps);

struct DataClauses {
  std::vector<std::unique_ptr<StridedSection>> sections;  // Their items point into them.
  // Where the compiler expects the device addresses of use_device_ptr and use_device_addr items, by item.
  absl::InlinedVector<std::pair<std::size_t, void**>, 4> returned;
};
DataClauses decode(const MapArrays& arrays, std::size_t count, mapping::MapList& maps);
// For a construct that has no device to act on.
void discard(const MapArrays& arrays, std::size_t count);

}  // namespace slipway::abi
