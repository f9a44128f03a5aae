// One program's device code, loaded on one device.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "launch/grid.h"
#include "launch/program.h"
#include "launch/services.h"

namespace slipway::launch {

class Image;

// Looked up in its module at its first launch.
struct Kernel {
  Image& image;
  const Symbol& symbol;
  std::atomic<bool> is_ready = false;
  std::unique_ptr<backend::Kernel> code = {};
  KernelFacts facts = {};
  DeviceAddress environment = {};
};

// A host symbol's counterpart.
struct Counterpart {
  const Symbol& symbol;
  DeviceAddress device;
};

// What the image tells its kernels about the rest of the process.
struct Surroundings {
  int device_count;
  int default_teams;
  int default_thread_limit;
  bool shares_host_memory;
};

class Image {
 public:
  // `bytes` is a copy, because a library can be unloaded while another thread loads its image.
  Image(Services& services, std::shared_ptr<const Program> program, std::vector<std::byte> bytes)
      : services_(services), program_(std::move(program)), bytes_(std::move(bytes)) {}

  // May call the dynamic loader, so the caller must hold nothing that a library's destructor waits for.
  Status load();
  // Tells the loaded code its surroundings, and runs its constructors.
  Status start(backend::Queue& queue, const Surroundings& surroundings);
  Status run_destructors(backend::Queue& queue) { return run(backend::LifetimeStep::destroy, queue); }

  Status prepare(Kernel& kernel, backend::Queue& queue) {
    return kernel.is_ready.load(std::memory_order_acquire) ? Status{} : prepare_once(kernel, queue);
  }
  // For `slipway info`: what the kernel is, with nothing set up for running it.
  Status describe(Kernel& kernel, backend::Queue& queue);
  Status provide_heap(backend::Queue& queue);

  [[nodiscard]] std::deque<Kernel>& kernels() { return kernels_; }
  [[nodiscard]] const std::vector<Counterpart>& counterparts() const { return counterparts_; }
  [[nodiscard]] const backend::Kernel* copy_kernel() const { return copy_kernel_.get(); }
  // Null if no kernel sends anything.
  [[nodiscard]] Channel* channel() const { return channel_; }
  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] const GridLimits& limits() const { return limits_; }
  [[nodiscard]] backend::Image bytes() const { return bytes_; }

 private:
  Status check_version(backend::Queue& queue);
  Status find_counterparts(backend::Queue& queue, const Surroundings& surroundings);
  Status write_environment(backend::Queue& queue, const Surroundings& surroundings);
  Status open_channel(backend::Queue& queue);
  Status run(backend::LifetimeStep step, backend::Queue& queue);
  Status prepare_once(Kernel& kernel, backend::Queue& queue);
  // Leaves `value` alone if the image lacks the symbol.
  template <class T>
  Status read(const std::string& name, T& value, backend::Queue& queue);

  Services& services_;
  std::shared_ptr<const Program> program_;
  std::vector<std::byte> bytes_;
  GridLimits limits_{};
  std::unique_ptr<backend::Module> module_;
  std::unique_ptr<backend::Kernel> copy_kernel_;
  std::deque<Kernel> kernels_;
  std::vector<Counterpart> counterparts_;
  memory::Block indirect_functions_;
  Channel* channel_ = nullptr;

  std::mutex mutex_;
  std::optional<backend::Global> heap_descriptor_;
  std::atomic<bool> lacks_heap_ = false;
};

}  // namespace slipway::launch
