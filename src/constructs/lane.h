// A queue, with everything that a construct needs while it runs on it. Lanes are reused, so that a warm
// construct allocates nothing.
#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>

#include "constructs/backlog.h"
#include "launch/launcher.h"
#include "memory/transfers.h"

namespace slipway::constructs {

// The lists that one construct fills and empties.
struct Workspace {
  mapping::MapList maps;
  std::vector<memory::Piece> uploads;
  std::vector<memory::Piece> downloads;
  std::vector<memory::Patch> patches;
  std::vector<std::pair<HostAddress, HostAddress>> host_pointers;  // To put back after a download.
  std::vector<DeviceAddress> private_copies;                       // By item.
  std::vector<memory::Block> temporary_blocks;
  std::vector<std::uint64_t> parameters;
  std::vector<std::span<std::byte>> inline_results;
  std::vector<observe::CopyEvent> unreported_downloads;
  memory::Block private_scratch;

  void clear() {
    // One huge deep copy should not leave its lists behind for good.
    constexpr std::size_t most_items_kept = 1 << 16;
    if (std::max({maps.items.capacity(), uploads.capacity(), downloads.capacity()}) > most_items_kept)
      *this = {};
    maps.clear();
    private_copies.clear();
    temporary_blocks.clear();
    parameters.clear();
    inline_results.clear();
  }
};

class Lane {
 public:
  Lane(unsigned number, std::unique_ptr<backend::Queue> queue, memory::TransferResources resources,
       launch::Services& services)
      : number_(number),
        queue_(std::move(queue)),
        transfers_(resources, *queue_),
        launcher_(services, *queue_, number) {}

  bool try_claim() { return !claimed_.exchange(true, std::memory_order_acquire); }
  void give_back() { claimed_.store(false, std::memory_order_release); }

  void release_memory() {
    transfers_.release_staging();
    launcher_.release_scratch();
    workspace_ = {};
  }

  [[nodiscard]] unsigned number() const { return number_; }
  backend::Queue& queue() { return *queue_; }
  memory::Transfers& transfers() { return transfers_; }
  launch::Launcher& launcher() { return launcher_; }
  Workspace& workspace() { return workspace_; }
  Backlog& backlog() { return backlog_; }

 private:
  const unsigned number_;
  std::atomic<bool> claimed_ = false;
  std::unique_ptr<backend::Queue> queue_;
  memory::Transfers transfers_;
  launch::Launcher launcher_;
  Workspace workspace_;
  Backlog backlog_;
};

struct LaneReturner {
  std::unique_lock<std::mutex> turn = {};  // See Device::defers.
  void operator()(Lane* lane) const noexcept { lane->give_back(); }
};
using LaneLease = std::unique_ptr<Lane, LaneReturner>;

}  // namespace slipway::constructs
