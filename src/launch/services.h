// What kernels need from the host besides their arguments: a stack, a heap, a channel, and a place to report
// faults.
#pragma once

#include <mutex>

#include "launch/channel.h"
#include "memory/pool.h"
#include "observe/events.h"
#include "protocol/heap.h"
#include "protocol/image.h"
#include "support/settings.h"

namespace slipway::launch {

class Services {
 public:
  Services(backend::Device& device, int number, memory::Pool& pool, memory::Pool& pinned,
           const Settings& settings, const observe::Events& events)
      : device_(device),
        number_(number),
        pool_(pool),
        pinned_(pinned),
        settings_(settings),
        events_(events) {}

  // Applies the settings that the user stated, so that an impossible one fails at once.
  Status start();
  // `frame_bytes` is what the kernel needs before it recurses.
  Status prepare_for_recursion(std::size_t frame_bytes);
  // These two are made on first use, and shared by all images.
  Result<protocol::Heap> heap(backend::Queue& queue);
  Result<Channel*> channel(backend::Queue& queue);
  [[nodiscard]] std::size_t heap_bytes() const { return heap_bytes_; }

  [[nodiscard]] protocol::FaultReport* fault_report() const {
    return as_pointer<protocol::FaultReport>(report_.address());
  }
  [[nodiscard]] protocol::Mailbox* mailboxes() const {
    return as_pointer<protocol::Mailbox>(mailboxes_.address());
  }
  [[nodiscard]] bool has_fault_report() const {
    return fault_report() != nullptr && fault_report()->kind != protocol::FaultKind::none;
  }
  [[nodiscard]] DeviceAddress announced_kernel() const {
    return DeviceAddress{fault_report()->announced_kernel};
  }
  // Replaces the driver's account of a kernel fault by the device runtime's, if it left one.
  [[nodiscard]] Error explain(Error fault) const;

  [[nodiscard]] backend::Device& device() const { return device_; }
  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] memory::Pool& pool() const { return pool_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }

 private:
  Status reserve_stack(std::size_t bytes);

  backend::Device& device_;
  const int number_;
  memory::Pool& pool_;
  memory::Pool& pinned_;
  const Settings& settings_;
  const observe::Events& events_;
  memory::Block report_;
  memory::Block mailboxes_;
  std::size_t heap_bytes_ = 0;

  std::mutex mutex_;
  std::size_t stack_bytes_ = 0;
  memory::Block heap_memory_;
  protocol::Heap heap_{};
  std::optional<Channel> channel_;
};

}  // namespace slipway::launch
