// Moves data between host and device in few driver calls, through pinned staging memory.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "backends/backend.h"
#include "memory/copy_crew.h"
#include "memory/pool.h"
#include "protocol/copy.h"

namespace slipway::memory {

struct Piece {
  HostAddress host;
  DeviceAddress device;
  std::size_t bytes;
  // The start of the block, or null if unknown. Driver allocations can touch, but no copy may span two.
  DeviceAddress allocation{};

  [[nodiscard]] bool can_join(const Piece& other) const {
    return allocation == other.allocation && allocation != DeviceAddress{};
  }
};

// A pointer's value on the device, which replaces whatever an upload brings from the host.
struct Patch {
  DeviceAddress device;
  DeviceAddress value;
};

// What all queues of a device share.
struct TransferResources {
  backend::Device& device;
  Pool& pinned;
  CopyCrew& crew;
};

// Serves one queue. Pieces that overlap or touch are merged, and only the bytes asked for are ever written.
// A failure sticks, as on the queue, and finish() reports it.
class Transfers {
 public:
  Transfers(TransferResources resources, backend::Queue& queue) : resources_(resources), queue_(queue) {}

  // With a copy kernel, any number of small pieces takes one launch. It is held until finish().
  void use_copy_kernel(std::shared_ptr<const backend::Kernel> kernel) { copy_kernel_ = std::move(kernel); }

  // Both consume their lists.
  void upload(std::vector<Piece>& pieces, std::vector<Patch>& patches);
  void download(std::vector<Piece>& pieces);

  // Waits for the queue and completes every download.
  Status finish();
  // Whether the program's own memory may still be read or written, or a failure waits to be reported.
  [[nodiscard]] bool uses_host_memory() const;
  // Only after finish().
  void release_staging() { slabs_ = {}; }

 private:
  enum class Direction : std::uint8_t { to_device, to_host };
  static constexpr std::size_t slab_count = backend::Queue::mark_count;

  void move(Direction direction, std::span<const Piece> pieces, std::span<const Patch> patches);
  void stage(Direction direction, Piece piece, std::span<const Patch> patches);
  void send_batch(Direction direction, std::span<const Patch> patches);
  void send_runs(Direction direction);
  void copy_directly(Direction direction, void* pinned, DeviceAddress device, std::size_t bytes);
  [[nodiscard]] std::size_t room() const;
  void next_slab();
  void deliver(std::size_t slab);

  TransferResources resources_;
  backend::Queue& queue_;
  std::shared_ptr<const backend::Kernel> copy_kernel_;
  Status status_;
  bool copied_directly_ = false;

  // A ring: the host fills or drains one slab while the device works on the others.
  std::array<Block, slab_count> slabs_;
  std::array<std::vector<Move>, slab_count> arrivals_;  // Due once the slab's copies have run.
  std::array<bool, slab_count> in_flight_{};  // The queue's mark of the same number follows its copies.
  std::size_t current_ = 0;
  std::size_t used_ = 0;

  // The batch being gathered in the current slab. A run is contiguous both there and on the device.
  std::vector<Move> moves_;
  std::vector<Piece> runs_;
  std::size_t batch_bytes_ = 0;
  std::size_t batch_limit_ = 0;
  std::size_t table_bytes_ = 0;  // Kept free for the copy kernel's list.
};

}  // namespace slipway::memory
