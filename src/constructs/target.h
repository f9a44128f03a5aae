// The target construct.
#pragma once

#include "constructs/plan.h"

namespace slipway::constructs {

// A lane with a backlog, on its way from one region of a chain of tasks to the next.
struct Bequest {
  Device* device = nullptr;
  LaneLease lane;
};

// Both wait for a backlog, and explain any failure. The second does nothing outside deferred mode.
Status settle(Bequest bequest);
Status settle(Device& device);

struct LaunchRequest {
  launch::GridRequest grid;
  Bequest* bequest = nullptr;  // Where the region may leave its lane in place of waiting.
};

// Has two halves, so that a nowait region can give its thread back while the device works.
class TargetRegion {
 public:
  TargetRegion(Device& device, LaneLease lane, const observe::Construct& construct, launch::Kernel& kernel)
      : plan_(device, std::move(lane), construct), kernel_(kernel) {}

  Plan& plan() { return plan_; }

  Status start(const LaunchRequest& request);
  // Whether finish() has little or no waiting left to do.
  [[nodiscard]] bool kernel_has_ended() {
    return plan_.lane().launcher().has_been_signalled() || plan_.lane().queue().is_idle();
  }
  // Whether finish() will leave the kernel on the queue.
  [[nodiscard]] bool stays_queued() const { return stays_queued_; }
  Status finish();
  [[nodiscard]] Error explain(Error error);

 private:
  [[nodiscard]] bool may_stay_queued();
  Status prepare_to_wait(launch::Launcher::Prepared& launch);
  void pass_results_by_value();
  Status copy_private_items();
  Result<DeviceAddress> reserve_private_scratch(std::size_t bytes);
  void patch_captures();
  void collect_parameters(protocol::LaunchWord word);
  void report_launch(const LaunchRequest& request, const backend::Grid& grid);

  Plan plan_;
  launch::Kernel& kernel_;
  Bequest* bequest_ = nullptr;
  bool stays_queued_ = false;
};

}  // namespace slipway::constructs
