// Puts kernels on one queue, with the scratch memory that belongs to that queue.
#pragma once

#include "launch/image.h"

namespace slipway::launch {

class Launcher {
 public:
  Launcher(Services& services, backend::Queue& queue, unsigned number)
      : services_(services),
        queue_(queue),
        mailbox_number_(number + 1 < protocol::Mailbox::count ? number + 1 : 0) {}

  struct Prepared {
    backend::Grid grid;
    protocol::LaunchWord word{0};
  };
  // Chooses the grid, and sees to the heap and the reduction scratch. Once these exist it calls no driver.
  Result<Prepared> prepare(const Kernel& kernel, const GridRequest& request);
  [[nodiscard]] bool has_mailbox() const { return mailbox_number_ != 0; }
  [[nodiscard]] protocol::Mailbox& mailbox() const { return services_.mailboxes()[mailbox_number_]; }
  // Asks the kernel to signal its end, if it can and its grid is small enough.
  void ask_for_signal(const Kernel& kernel, bool has_inline_results, Prepared& launch);
  [[nodiscard]] bool has_been_signalled() const;
  // Spins for a short while. If the signal comes, the queue need not wait.
  void await_signal();
  // For when the kernel is no longer the queue's last work.
  void ignore_signal() { flags_expected_ = 0; }

  // Only while the queue is idle.
  void release_scratch();

 private:
  Status reserve_scratch(std::uint64_t teams, std::size_t record_bytes);

  Services& services_;
  backend::Queue& queue_;
  const unsigned mailbox_number_;
  std::uint32_t flags_expected_ = 0;
  memory::Block scratch_;
  std::size_t counter_bytes_ = 0;
};

}  // namespace slipway::launch
