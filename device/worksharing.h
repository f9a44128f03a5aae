// What static and dynamic loops share.
#pragma once

#include "device/loop_split.h"
#include "device/state.h"
#include "protocol/schedule.h"

namespace slipway::device {

using protocol::Schedule;
using protocol::without_modifiers;

// run-sched-var, as omp_set_schedule takes it. All zero is the default.
struct RuntimeSchedule {
  uint32_t kind;
  int32_t chunk;
};

// In an SPMD kernel every thread has its own copy of the variables of `distribute`, and would store its own
// copy of a lastprivate. So the loop inside narrows distribute's "last" flag from the team to the one thread.
SLIPWAY_INLINE void watch_for_last_thread(int32_t* team_has_last) {
  if (*team_has_last == 0) return;
  *team_has_last = target::thread_index() == 0;
  write(Slot::last_iteration_flag, team_has_last);
}
SLIPWAY_INLINE void note_last_iteration(Context team, bool has_last) {
  if (team.level != 1 || team.mode != ExecutionMode::spmd) return;
  if (auto* flag = read<int32_t*>(Slot::last_iteration_flag)) *flag = has_last;
}

}  // namespace slipway::device

// X(suffix, type of the bounds, type of the step and chunk)
#define SLIPWAY_FOR_EACH_LOOP_TYPE(X) \
  X(4, int32_t, int32_t)              \
  X(4u, uint32_t, int32_t)            \
  X(8, int64_t, int64_t)              \
  X(8u, uint64_t, int64_t)
