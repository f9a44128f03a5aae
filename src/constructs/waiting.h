// The policy that decides when the host waits for a construct's work.
#pragma once

#include "constructs/plan.h"

namespace slipway::constructs {

// Who waits, if the construct itself does not.
enum class LaterWaiter : std::uint8_t {
  nobody,
  task,           // Its target task is not complete until the work is. Dependent regions may queue behind it.
  next_observer,  // Deferred mode: the first later construct or routine that could tell.
};

// How anything but later work on the same queue could notice that the work has not finished.
struct Effects {
  bool reaches_host = false;         // It copies back, has results for the host, or may print.
  bool is_exposed = false;           // Code other than ours can reach memory that it uses.
  bool changes_mappings = false;     // It creates a mapping, or attaches a pointer.
  bool sends_kernel_memory = false;  // The host reads, for it, memory that a queued kernel could write.
  bool has_many_items = false;       // Holding its references for later would take long.
};

struct QueueState {
  bool is_timed = false;
  bool is_full = false;
  bool uses_host_memory = false;  // The program's own memory may still be read or written.
  bool has_failed = false;
};

constexpr bool may_stay_queued(LaterWaiter waiter, Effects effects, QueueState queue) {
  if (waiter == LaterWaiter::nobody || effects.reaches_host || queue.is_timed || queue.is_full ||
      queue.uses_host_memory || queue.has_failed)
    return false;
  if (waiter == LaterWaiter::next_observer) return !effects.is_exposed;
  // Other threads are not ordered behind a task's queue.
  return !effects.changes_mappings && !effects.sends_kernel_memory && !effects.has_many_items;
}

// Alone on the device, a region queues its copies back behind its kernel and waits once. That keeps its new
// mappings closed to other threads while the kernel runs, which will not do when regions should overlap.
constexpr bool waits_before_launch(bool creates_mappings, bool is_nowait, bool is_table_contended) {
  return creates_mappings && (is_nowait || is_table_contended);
}

// What the program has let out of the runtime's sight on a device.
struct Exposure {
  bool shares_host_memory = false;
  bool has_exposed_memory = false;
};

// Both need the plan's maps to have been resolved. A region's are for the time before its references are
// dropped, and leave `sends_kernel_memory` to the caller.
Effects effects_of_data_construct(const Plan& plan, Exposure exposure);
Effects effects_of_region(const Plan& plan, const launch::KernelFacts& kernel, Exposure exposure);

}  // namespace slipway::constructs
