// One construct or routine under way on a device: it holds an executor, and plans and runs its work in steps.
#pragma once

#include "constructs/device.h"
#include "constructs/planner.h"

namespace slipway::constructs {

class Operation {
 public:
  Operation(ExecutorLease executor, const observe::Construct& construct);
  ~Operation();

  Status run() { return executor_->run(reporter_); }
  // Ends the operation with its work queued, if the policy allows that in deferred mode, or else waits.
  Status end(Effects effects, const launch::Kernel* kernel = nullptr);
  // With the queue idle: drops every reference, the backlog's too, and completes the copies back that this
  // calls for.
  Status leave_and_wait();
  // After LeaveQueued: moves the references to the backlog, and gives up the executor. Nothing may follow.
  ExecutorLease hand_over();

  // Adds the construct's title and place, and what the data environment knows of the failure.
  [[nodiscard]] Error explain(Error error, const launch::Kernel* kernel = nullptr) const;

  Device& device() { return device_; }
  Executor& executor() { return *executor_; }
  Plan& plan() { return planner_.plan(); }
  Planner& planner() { return planner_; }
  [[nodiscard]] const Reporter& reporter() const { return reporter_; }
  [[nodiscard]] QueueState queue_state() { return executor_->state(reporter_); }

 private:
  Device& device_;
  ExecutorLease executor_;
  Reporter reporter_;
  Planner planner_;
};

// Both wait for a backlog, and explain any failure. The second does nothing outside deferred mode.
Status settle(ExecutorLease executor);
Status settle(Device& device);

}  // namespace slipway::constructs
