// The target tasks of nowait constructs. The wrappers' --wrap brings them here in place of libomp's helper
// threads, which do not survive several application threads or host parallel regions.
//
// Our scheduler runs each task's code. libomp gets a detached task with the same dependences, which ends
// only when the device has done the work. So whatever waits through libomp sees the truth, whoever built it.
#pragma once

#include "abi/libomp.h"
#include "constructs/target.h"

namespace slipway::abi {

// `device` is as for a construct.
Task* allocate_target_task(std::int32_t thread, std::int32_t flags, std::size_t task_bytes,
                           std::size_t shareds_bytes, TaskEntry entry, std::int64_t device);
void submit_target_task(std::int32_t thread, Task* task, std::span<const Dependence> dependences);

// The rest is for the entry points that a target task's code calls.
bool is_in_target_task();
// Every nowait construct calls this, before it touches a device or leaves its work to the host. It gives the
// executor that holds the work of the task's predecessors, if that is `device`'s. Any other is waited for.
constructs::ExecutorLease take_earlier_work(const constructs::Device* device);
// The task ends with the region, which has started. In deferred mode, queued work counts as ended.
void leave_to_task(std::unique_ptr<constructs::TargetRegion> region, bool is_deferred);

// When a library is unloaded, since another may take its addresses.
void forget_task_entries();
// Before libomp forgets its threads.
void stop_task_workers();
// Whether any has started and is not yet complete.
bool has_started_target_tasks();
// In a forked child.
void forget_target_tasks();
// At exit, which ends the initial thread's implicit parallel region.
void wait_for_own_target_tasks();

}  // namespace slipway::abi
