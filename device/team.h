// The threads of a parallel region: how they are chosen, and their barrier.
#pragma once

#include "device/state.h"

namespace slipway::device {

// The size of an outermost region, from its `if` and `num_threads` clauses.
SLIPWAY_INLINE uint32_t team_size_for(Context outer, bool condition, int32_t clause) {
  if (!condition || outer.forbids_parallelism) return 1;
  const uint32_t wanted = clause > 0 ? clause : outer.wanted_threads;
  return wanted > 0 ? min(wanted, outer.thread_limit()) : outer.thread_limit();
}

// Arrivals in the low half, completed barriers in the high half.
extern uint32_t SLIPWAY_IN_SHARED software_barrier_state;

// One thread calls this before a region that has only part of the block, with a block barrier in between.
SLIPWAY_INLINE void reset_software_barrier() { target::generic(software_barrier_state) = 0; }

// For teams that no hardware barrier can count: part of a warp, or part of an AMD block.
void software_barrier(uint32_t threads);

// Every thread of the innermost region must arrive.
SLIPWAY_INLINE void team_barrier(Context team) {
  if (!team.shares_work()) return;
  if (team.is_whole_block)
    target::aligned_barrier();
  else if (target::has_partial_barrier && team.outer_size() % lane_count == 0)
    target::partial_barrier(team.outer_size());
  else
    software_barrier(team.outer_size());
}

}  // namespace slipway::device
