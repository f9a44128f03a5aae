#include "constructs/operation.h"

namespace slipway::constructs {

Operation::Operation(ExecutorLease executor, const observe::Construct& construct)
    : device_(executor->device()),
      executor_(std::move(executor)),
      reporter_(device_.process().events, construct, device_.number(), executor_->number()),
      planner_(executor_->plan(), device_.table(), device_.pool(), reporter_,
               device_.process().settings.always_attach) {
  device_.mark_used();
}

Operation::~Operation() {
  if (executor_) plan().clear();
}

Status Operation::end(Effects effects, const launch::Kernel* kernel) {
  const bool has_work = !plan().commands.empty() || !executor_->backlog().is_empty();
  if (device_.defers() && has_work) {
    // Only the copies can tell whether they read the program's memory, and the backlog what it now keeps.
    plan().commands.emplace_back(command::LeaveQueued{kernel});
    if (auto queued = run(); !queued) return queued;
    if (may_stay_queued(LaterWaiter::next_observer, effects, queue_state())) {
      plan().commands.emplace_back(command::Commit{});
      return run();
    }
  }
  plan().add_wait();
  return run();
}

Status Operation::leave_and_wait() {
  mapping::Table::merge(plan().maps, executor_->backlog().held);
  ExecutorLease turn;
  if (device_.defers() && !plan().maps.claims.empty()) {
    auto leased = device_.lease_executor();
    if (!leased) return leased.error();
    turn = std::move(*leased);
  }
  if (!planner_.leave(mapping::Table::Release::all)) return {};
  // Other threads have had turns meanwhile, and may have left kernels that use what we were last to hold.
  if (turn)
    if (auto finished = turn->queue().wait(); !finished) return finished;
  plan().add_download();
  plan().add_wait();
  return run();
}

ExecutorLease Operation::hand_over() {
  mapping::Table::merge(executor_->backlog().held, plan().maps);
  plan().clear();
  return std::move(executor_);
}

Error Operation::explain(Error error, const launch::Kernel* kernel) const {
  if (error.code == Errc::device_reset)
    return locate(std::move(error), reporter_.construct(), device_.number());
  const launch::Services& services = device_.services();
  const Backlog& backlog = executor_->backlog();
  const bool is_bad_access = error.code == Errc::kernel_fault && !services.has_fault_report();
  error = services.explain(std::move(error));
  if (error.address) error.cause += describe_address(*error.address, device_.table(), device_.departed());

  // The fault may come from work that an earlier construct left on the queue.
  const bool is_late = error.code == Errc::kernel_fault && !backlog.is_empty();
  const Backlog::Entry culprit = is_late ? backlog.culprit(error, services.announced_kernel())
                                         : Backlog::Entry{reporter_.construct(), kernel};
  if (culprit.kernel != nullptr && error.code != Errc::bad_mapping)
    error.cause += "\n  kernel: " + culprit.kernel->symbol.name;
  if (is_late && !culprit.construct.nowait)
    error.cause +=
        "\n  the construct had returned with its work still queued, so the program has gone on since";
  if (is_bad_access && culprit.kernel != nullptr) {
    if (!is_late && !device_.table().shares_host_memory())
      error.cause += describe_unmapped_pointers(executor_->plan().maps);
    if (!device_.info().checks_accesses && culprit.kernel->facts.traits.may_recurse != 0)
      error.remedy += "; the kernel may recurse, so if its stack overflowed, raise LIBOMPTARGET_STACK_SIZE";
  }
  return locate(std::move(error), culprit.construct, device_.number());
}

Status settle(ExecutorLease executor) {
  Operation operation(std::move(executor), {.routine = "waiting for queued work", .is_internal = true});
  operation.plan().commands.emplace_back(command::Drain{});
  Status settled = operation.run();
  if (settled) settled = operation.leave_and_wait();
  return settled ? settled : operation.explain(settled.error());
}

Status settle(Device& device) {
  if (!device.defers() || !device.has_been_used()) return {};
  auto executor = device.lease_executor();
  return executor ? settle(std::move(*executor)) : executor.error();
}

}  // namespace slipway::constructs
