// What the runtime needs from a kind of device. No OpenMP rule lives at or below this interface.
//
// Everything is safe to call from any thread, except that a Queue serves one thread at a time.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/address.h"
#include "support/error.h"

namespace slipway::backend {

using Image = std::span<const std::byte>;

enum class MemoryKind : std::uint8_t { device, pinned, managed };

struct DeviceInfo {
  std::string name;
  std::string architecture;  // As --offload-arch spells it.
  std::string uid;
  std::size_t memory_bytes = 0;
  std::uint32_t multiprocessors = 1;
  std::uint32_t threads_per_multiprocessor = 1;
  std::size_t shared_bytes_per_team = 0;
  std::size_t max_stack_bytes = 0;
  bool is_gpu = true;  // Its images hold our device runtime and its kernels take a grid.
  bool reaches_pageable_memory = false;
  bool checks_accesses = false;  // Every object must be an allocation of its own.
  bool trusts_signals = false;   // A kernel's own word that it has ended may replace the queue's wait.
  bool calls_loader = false;     // Loading an image uses the dynamic loader.
};

using Extent = std::array<std::uint32_t, 3>;

struct Grid {
  Extent teams{1, 1, 1};
  Extent threads{1, 1, 1};
  std::uint32_t dynamic_shared_bytes = 0;
  bool may_print = false;
  std::uint32_t main_thread =
      0;  // The hardware thread that the program knows as thread 0 outside parallel regions.
};

struct KernelInfo {
  std::uint32_t lanes = 1;
  std::uint32_t max_threads = 1;
  std::uint32_t registers = 0;
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t frame_bytes = 0;
  std::uint32_t parameters = 0;  // Zero where the back end cannot tell.
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  [[nodiscard]] virtual const KernelInfo& info() const = 0;
  // How many teams of this shape the whole device holds at once.
  [[nodiscard]] virtual std::uint32_t resident_teams(std::uint32_t threads,
                                                     std::uint32_t dynamic_shared) const = 0;
};

struct Global {
  DeviceAddress address;
  std::size_t bytes;
};

enum class LifetimeStep : std::uint8_t { construct, destroy };

// A loaded image. It outlives its kernels.
class Module {
 public:
  virtual ~Module() = default;
  virtual Result<std::unique_ptr<Kernel>> kernel(const std::string& name) = 0;
  // Empty if the image has no such variable.
  virtual Result<std::optional<Global>> global(const std::string& name) = 0;
  // A kernel with no parameters that runs the image's constructors or destructors on one thread, or null.
  virtual Result<std::unique_ptr<Kernel>> lifetime_kernel(LifetimeStep step) = 0;
};

// A block of rows in a larger array, in host or device memory.
struct BoxSide {
  void* start;
  std::size_t row_pitch;
  std::size_t rows_per_plane;
};
struct BoxCopy {
  BoxSide to;
  BoxSide from;
  std::size_t row_bytes;
  std::size_t rows;
  std::size_t planes;
};

// Runs work in order, some time after it is added. The first failure sticks: later work is dropped, and every
// wait reports it. Host memory given to a copy stays valid until a wait has covered the copy.
class Queue {
 public:
  static constexpr std::size_t mark_count = 4;
  static constexpr std::size_t stamp_count = 6;

  virtual ~Queue() = default;
  virtual void upload(DeviceAddress to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, DeviceAddress from, std::size_t bytes) = 0;
  // `from` may be on another device of the same back end.
  virtual void copy(DeviceAddress to, DeviceAddress from, std::size_t bytes) = 0;
  virtual void copy_box(const BoxCopy& box) = 0;
  virtual void fill(DeviceAddress to, std::uint8_t value, std::size_t bytes) = 0;
  // Every parameter is 8 bytes wide. They are read before the call returns.
  virtual void launch(const Kernel& kernel, const Grid& grid, std::span<const std::uint64_t> parameters) = 0;

  // Moves a mark to the present end of the queue, so that the work before it can be awaited alone.
  virtual void set_mark(std::size_t mark) = 0;
  virtual Status wait_for_mark(std::size_t mark) = 0;
  // A stamp takes the device's time when the queue reaches it. Asking for a time waits for the later stamp.
  virtual void set_stamp(std::size_t stamp) = 0;
  virtual Result<std::chrono::nanoseconds> time_between(std::size_t earlier, std::size_t later) = 0;
  virtual Status wait() = 0;
  // Whether a failure is known already. It does not ask the device.
  [[nodiscard]] virtual bool has_failed() = 0;
  // The caller knows by other means that everything queued has finished.
  virtual void note_finished() {}
  // Whether wait() would return at once.
  [[nodiscard]] virtual bool is_idle() = 0;

  // The vendor's stream, or null. The next wait also covers what others have put on it.
  virtual void* hand_out() { return nullptr; }
};

// The vendor's own objects for a device, for `interop`.
struct NativeHandles {
  std::intptr_t device;
  void* context;
};

class Device {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  // Of the images that one program or library holds, the best for this device.
  [[nodiscard]] virtual std::optional<Image> choose(std::span<const Image> images) const = 0;

  // Called once, before everything below.
  virtual Status start() = 0;
  // An error once another library has reset the device.
  virtual Status check_alive() { return {}; }
  virtual Result<std::unique_ptr<Module>> load(Image image) = 0;
  virtual Result<std::unique_ptr<Queue>> create_queue() = 0;

  // Aligned to 256 bytes.
  virtual Result<DeviceAddress> allocate(MemoryKind kind, std::size_t bytes) = 0;
  virtual void free(MemoryKind kind, DeviceAddress address) = 0;
  // Waits for all that other libraries have queued on the device so far.
  virtual void wait_for_other_libraries() {}
  [[nodiscard]] virtual std::size_t free_memory() = 0;
  virtual Status pin(void* start, std::size_t bytes) = 0;
  virtual Status unpin(void* start) = 0;
  [[nodiscard]] virtual bool is_pinned(const void* start, std::size_t bytes) = 0;
  // True of pinned and managed memory, whoever allocated it.
  [[nodiscard]] virtual bool kernels_can_reach(const void* host) { return is_pinned(host, 1); }

  // Makes each thread's stack at least this large, and returns the size in force.
  virtual Result<std::size_t> reserve_stack(std::size_t bytes) = 0;
  // From now on kernels may use any host memory.
  virtual void share_host_memory() {}
  [[nodiscard]] virtual std::optional<NativeHandles> native_handles() const { return {}; }
};

using Devices = std::vector<std::unique_ptr<Device>>;

}  // namespace slipway::backend
