// Lets a chain of dependent nowait regions share one queue, so that only the last of them waits for it.
//
// libomp starts a task when those that it depends on have ended. A region may end with its kernel still
// queued if it has an heir: a target task that depends on it, and that everything else which waits for the
// region must wait for too. The heir inherits the lane, and so the duty to wait.
#pragma once

#include "abi/libomp.h"
#include "constructs/target.h"

namespace slipway::abi {

// Every nowait construct calls this first, and the second if it leaves its region to the host.
void note_call_from_task();
void note_host_fallback();

// Where the running target task may leave its lane, or null if it has no heir.
constructs::Bequest* bequest_to_heir();
// Every nowait construct calls this, before it touches a device or leaves its work to the host.
// The lane that the running target task inherited, if it is one of `device`. Any other inheritance is waited
// for.
constructs::LaneLease take_inheritance(const constructs::Device* device);

// When a library is unloaded, since another may take its addresses.
void forget_task_entries();

// Submits a task that has dependences. Every such task must come this way, or a chain could overtake it.
std::int32_t submit_task(const Ident* ident, std::int32_t thread, Task* task,
                         std::span<Dependence> dependences, std::span<Dependence> no_alias = {});

}  // namespace slipway::abi
