#include "constructs/target.h"

#include <algorithm>

#include "constructs/arguments.h"
#include "constructs/parameters.h"

namespace slipway::constructs {

using Release = mapping::Table::Release;

Status TargetRegion::start(launch::GridRequest request, bool is_task) {
  Executor& executor = operation_.executor();
  Planner& planner = operation_.planner();
  Plan& plan = operation_.plan();
  const protocol::KernelTraits& traits = kernel_.facts.traits;
  if (auto ready = kernel_.image.prepare(kernel_, executor.queue()); !ready) return ready;
  request.inner_iterations = inner_iterations(traits, plan.maps);
  auto launch = executor.launcher().prepare(kernel_, request);
  if (!launch) return launch.error();

  if (executor.launcher().has_mailbox()) pass_results_by_value(planner, traits);
  if (auto entered = planner.enter(); !entered) return entered;
  if (auto planned = plan_arguments(planner); !planned) return planned;
  if (has_disjoint_arrays(traits, plan.maps)) launch->word = launch->word.with_disjoint_arrays();

  stays_queued_ = decide_to_stay_queued(is_task);
  if (!stays_queued_) plan.commands.emplace_back(command::Drain{});
  plan.add_upload();
  if (stays_queued_) {
    launch->word = launch->word.announced();
  } else {
    const bool creates = std::ranges::any_of(plan.maps.claims, &mapping::Claim::created);
    const bool waits_first = waits_before_launch(creates, operation_.reporter().construct().nowait,
                                                 planner.table().is_contended());
    if (waits_first) plan.add_wait();
    // Copies back are planned once the uploads, and any backlog, no longer need the host's memory.
    if (auto sent = operation_.run(); !sent) return sent;
    if (creates && !waits_first) planner.leave(Release::only_created);
    planner.gather_always_from();
  }
  plan.commands.emplace_back(command::Launch{
      &kernel_, *launch, !stays_queued_ && (plan.downloads.empty() || !plan.inline_results.empty())});
  if (stays_queued_) plan.commands.emplace_back(command::LeaveQueued{&kernel_});
  report_launch(request, launch->grid);
  if (launch::Channel* messages = channel()) messages->begin_kernel();
  return operation_.run();
}

bool TargetRegion::decide_to_stay_queued(bool is_task) {
  Device& device = operation_.device();
  const LaterWaiter waiter = device.defers() ? LaterWaiter::next_observer
                             : is_task       ? LaterWaiter::task
                                             : LaterWaiter::nobody;
  if (waiter == LaterWaiter::nobody) [[likely]]
    return false;
  const Plan& plan = operation_.plan();
  Effects effects = effects_of_region(plan, kernel_.facts, device.exposure());
  // Each of these questions is a call of the driver.
  if (waiter == LaterWaiter::task && may_stay_queued(waiter, effects, {}))
    effects.sends_kernel_memory = std::ranges::any_of(plan.uploads, [&](const memory::Piece& piece) {
      return device.backend().kernels_can_reach(piece.host);
    });
  return may_stay_queued(waiter, effects, operation_.queue_state());
}

Status TargetRegion::finish() {
  if (stays_queued_) {
    // Another thread may have dropped its references since, and left the copy back to us.
    operation_.planner().leave(Release::all);
    const Effects effects{.reaches_host = !operation_.plan().downloads.empty()};
    operation_.plan().add_download();
    return operation_.end(effects, &kernel_);
  }
  operation_.plan().add_download();
  operation_.plan().add_wait();
  const Status ended = operation_.run();
  if (launch::Channel* messages = channel()) messages->end_kernel(!ended);
  return ended ? operation_.leave_and_wait() : ended;
}

// A kernel that prints never stays queued.
launch::Channel* TargetRegion::channel() const {
  return kernel_.facts.traits.completion == protocol::Completion::unsignalled ? kernel_.image.channel()
                                                                              : nullptr;
}

void TargetRegion::report_launch(const launch::GridRequest& request, const backend::Grid& grid) {
  if (!operation_.reporter().is_on()) return;
  const launch::KernelFacts& facts = kernel_.facts;
  operation_.reporter().emit(
      &observe::Listener::launch,
      observe::LaunchEvent{.kernel = kernel_.symbol.name,
                           .mode = facts.environment.mode,
                           .teams = std::uint64_t{grid.teams[0]} * grid.teams[1] * grid.teams[2],
                           .threads = grid.threads[0] * grid.threads[1] * grid.threads[2],
                           .requested_teams = request.teams[0],
                           .registers = facts.info.registers,
                           .shared_bytes = facts.info.static_shared_bytes + grid.dynamic_shared_bytes,
                           .multiprocessors = operation_.device().info().multiprocessors,
                           .is_on_gpu = operation_.device().info().is_gpu});
}

}  // namespace slipway::constructs
