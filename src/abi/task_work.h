// The two kinds of work that a nowait region leaves on a device.
#pragma once

#include "abi/process.h"
#include "constructs/target.h"
#include "tasks/task.h"

namespace slipway::abi {

inline void finish(constructs::TargetRegion& region) {
  if (const Status finished = region.finish(); !finished) fail(region.explain(finished.error()));
}

// A region that has something to do after its kernel.
class UnfinishedRegion final : public tasks::DeviceWork {
 public:
  explicit UnfinishedRegion(std::unique_ptr<constructs::TargetRegion> region) : region_(std::move(region)) {}

  bool accepts_more() override { return false; }
  bool is_ready() override {
    const Visit visit(Visit::Purpose::started_task);
    return region_->kernel_has_ended();
  }
  void finish() override {
    const Visit visit(Visit::Purpose::started_task);
    abi::finish(*region_);
    region_.reset();
  }

 private:
  std::unique_ptr<constructs::TargetRegion> region_;
};

// Regions that have only to be waited for, as an executor's backlog.
class QueuedKernels final : public tasks::DeviceWork {
 public:
  explicit QueuedKernels(constructs::ExecutorLease executor) : executor_(std::move(executor)) {}

  bool accepts_more() override { return !executor_->backlog().is_full(); }
  bool is_ready() override {
    const Visit visit(Visit::Purpose::started_task);
    return executor_->is_nearly_idle();
  }
  void finish() override {
    const Visit visit(Visit::Purpose::started_task);
    if (const Status settled = constructs::settle(std::move(executor_)); !settled) fail(settled.error());
  }
  // Null if it is another device's.
  constructs::ExecutorLease take_executor(const constructs::Device* device) {
    return &executor_->device() == device ? std::move(executor_) : nullptr;
  }

 private:
  constructs::ExecutorLease executor_;
};

}  // namespace slipway::abi
