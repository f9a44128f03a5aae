// What a construct does on a device, as plain data. Planners fill it in, and an executor runs it.
#pragma once

#include <algorithm>
#include <variant>

#include "launch/launcher.h"
#include "mapping/map_list.h"
#include "memory/transfers.h"

namespace slipway::constructs {

// Only Drain and Wait make the host wait. Long lists of operands are the plan's, so that commands stay small.
namespace command {

// Waits for what earlier constructs left on the queue, and lets other threads' constructs go ahead.
struct Drain {};
// Consumes `uploads` and `patches`.
struct Upload {};
// Consumes `downloads`. The data is on the host after the next Wait.
struct Download {};
struct Launch {
  const launch::Kernel* kernel;
  launch::Launcher::Prepared prepared;
  bool signals;  // It should tell the host of its end, if it can.
};
struct CopyOnDevice {
  DeviceAddress to;
  DeviceAddress from;
  std::size_t bytes;
};
struct CopyBoxes {
  std::span<const backend::BoxCopy> boxes;
  observe::Direction direction;
};
struct Fill {
  DeviceAddress start;
  std::uint8_t value;
  std::size_t bytes;
};
// Waits for the queue, and completes downloads and `inline_results`.
struct Wait {};
// In place of Wait: adds the construct, and the memory that its work uses, to the backlog.
struct LeaveQueued {
  const launch::Kernel* kernel;  // Null if the construct only moved data.
};
// Opens the mappings that have arrived to other threads, and removes those that have left.
struct Commit {};

}  // namespace command

using Command =
    std::variant<command::Drain, command::Upload, command::Download, command::Launch, command::CopyOnDevice,
                 command::CopyBoxes, command::Fill, command::Wait, command::LeaveQueued, command::Commit>;

// Reused from construct to construct, so that a warm one allocates nothing.
struct Plan {
  mapping::MapList maps;
  std::vector<Command> commands;

  std::vector<memory::Piece> uploads;
  std::vector<memory::Patch> patches;
  std::vector<memory::Piece> downloads;
  std::vector<std::pair<HostAddress, HostAddress>> host_pointers;  // To put back after a download.
  std::vector<observe::CopyEvent> unreported_downloads;
  bool attaches = false;  // Some patch changes a pointer in mapped data.

  std::vector<std::uint64_t> parameters;  // The first is left for the launch word.
  std::vector<std::span<std::byte>> inline_results;
  std::vector<DeviceAddress> private_copies;  // By item.
  std::vector<memory::Block> temporary_blocks;
  memory::Block private_scratch;

  // These two add nothing if there is nothing to copy.
  void add_upload() {
    if (!uploads.empty() || !patches.empty()) commands.emplace_back(command::Upload{});
  }
  void add_download() {
    if (!downloads.empty()) commands.emplace_back(command::Download{});
  }
  void add_wait() {
    commands.emplace_back(command::Wait{});
    commands.emplace_back(command::Commit{});
  }

  void clear() {
    // One huge deep copy should not leave its lists behind for good.
    constexpr std::size_t most_items_kept = 1 << 16;
    if (std::max({maps.items.capacity(), uploads.capacity(), downloads.capacity()}) > most_items_kept)
      *this = {};
    maps.clear();
    attaches = false;
    parameters.clear();
    inline_results.clear();
    private_copies.clear();
    temporary_blocks.clear();
  }
};

}  // namespace slipway::constructs
