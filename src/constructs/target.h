// The target construct.
#pragma once

#include "constructs/operation.h"

namespace slipway::constructs {

// Has two halves, so that a nowait region can give its thread back while the device works.
class TargetRegion {
 public:
  TargetRegion(ExecutorLease executor, const observe::Construct& construct, launch::Kernel& kernel)
      : operation_(std::move(executor), construct), kernel_(kernel) {}

  mapping::MapList& maps() { return operation_.plan().maps; }

  // `is_task` says that a target task will wait for whatever hand_over() gives it.
  Status start(launch::GridRequest request, bool is_task);
  // Whether the region needs no wait of its own. In deferred mode finish() then returns at once. Otherwise
  // hand_over() takes its place.
  [[nodiscard]] bool stays_queued() const { return stays_queued_; }
  ExecutorLease hand_over() { return operation_.hand_over(); }
  // Whether finish() has little or no waiting left to do.
  [[nodiscard]] bool kernel_has_ended() { return operation_.executor().is_nearly_idle(); }
  Status finish();
  [[nodiscard]] Error explain(Error error) const { return operation_.explain(std::move(error), &kernel_); }

 private:
  [[nodiscard]] bool decide_to_stay_queued(bool is_task);
  [[nodiscard]] launch::Channel* channel() const;
  void report_launch(const launch::GridRequest& request, const backend::Grid& grid);

  Operation operation_;
  launch::Kernel& kernel_;
  bool stays_queued_ = false;
};

}  // namespace slipway::constructs
