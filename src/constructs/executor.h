// Runs plans on a queue of its own, with the staging memory and reduction scratch that belong to that queue.
// One construct at a time leases it.
#pragma once

#include <atomic>
#include <mutex>

#include "constructs/backlog.h"
#include "constructs/reporter.h"
#include "constructs/stopwatch.h"
#include "constructs/waiting.h"

namespace slipway::constructs {

class Device;

class Executor {
 public:
  Executor(Device& device, unsigned number, std::unique_ptr<backend::Queue> queue);

  // Runs the plan's commands in order, and empties the list.
  Status run(const Reporter& reporter);
  [[nodiscard]] QueueState state(const Reporter& reporter);
  // Whether Wait would have little or no waiting left to do.
  [[nodiscard]] bool is_nearly_idle() { return launcher_.has_been_signalled() || queue_->is_idle(); }
  // Only with an empty backlog.
  void release_memory();

  bool try_claim() { return !claimed_.exchange(true, std::memory_order_acquire); }
  // See Device::defers.
  void hold_turn(std::unique_lock<std::mutex> turn) { turn_ = std::move(turn); }
  void give_back() {
    const std::unique_lock turn = std::move(turn_);
    claimed_.store(false, std::memory_order_release);
  }

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] unsigned number() const { return number_; }
  backend::Queue& queue() { return *queue_; }
  launch::Launcher& launcher() { return launcher_; }
  Plan& plan() { return plan_; }
  Backlog& backlog() { return backlog_; }

 private:
  Status execute(command::Drain, const Reporter&);
  Status execute(command::Upload, const Reporter&);
  Status execute(command::Download, const Reporter&);
  Status execute(command::Launch, const Reporter&);
  Status execute(command::CopyOnDevice, const Reporter&);
  Status execute(command::CopyBoxes, const Reporter&);
  Status execute(command::Fill, const Reporter&);
  Status execute(command::Wait, const Reporter&);
  Status execute(command::LeaveQueued, const Reporter&);
  Status execute(command::Commit, const Reporter&);

  Device& device_;
  const unsigned number_;
  std::atomic<bool> claimed_ = false;
  std::unique_lock<std::mutex> turn_;
  std::unique_ptr<backend::Queue> queue_;
  memory::Transfers transfers_;
  launch::Launcher launcher_;
  Stopwatch stopwatch_;
  Plan plan_;
  Backlog backlog_;
  bool has_launched_ = false;  // Since the last Wait.
};

struct ExecutorReturner {
  void operator()(Executor* executor) const noexcept { executor->give_back(); }
};
using ExecutorLease = std::unique_ptr<Executor, ExecutorReturner>;

}  // namespace slipway::constructs
