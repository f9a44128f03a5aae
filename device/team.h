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

// A team that is smaller than its block keeps one word for its barrier.
extern uint32_t SLIPWAY_IN_SHARED small_team_state;

// One thread calls this before such a team's region, with a block barrier in between.
SLIPWAY_INLINE void prepare_small_team() { target::generic(small_team_state) = 0; }

// For targets whose barrier counts only whole blocks.
void software_barrier(uint32_t threads);

// A partial barrier counts whole warps, so the lanes that fill up a team's last warp must arrive too. They
// cannot know how often. So each barrier is a pair, and inside it they read whether the region is over.
SLIPWAY_INLINE bool has_spare_lanes(uint32_t size) {
  return target::has_partial_barrier && size > lane_count && size % lane_count != 0;
}
SLIPWAY_INLINE void meet_warps(uint32_t size) { target::partial_barrier(align_up(size, lane_count)); }

// For each thread that is not one of the region's `size` members.
SLIPWAY_INLINE void sit_out_region(uint32_t size) {
  if (!has_spare_lanes(size) || target::thread_index() >= align_up(size, lane_count)) return;
  for (bool is_over = false; !is_over;) {
    meet_warps(size);
    is_over = target::generic(small_team_state) != 0;
    meet_warps(size);
  }
}

// Every thread of the innermost region must arrive.
SLIPWAY_INLINE void team_barrier(Context team) {
  if (!team.shares_work()) return;
  if (team.is_whole_block) return target::aligned_barrier();
  const uint32_t size = team.outer_size();
  if (size <= lane_count) return target::sync_lanes(first_lanes(size));
  if (!target::has_partial_barrier) return software_barrier(size);
  meet_warps(size);
  if (has_spare_lanes(size)) meet_warps(size);
}

// For each member, at the end of an outermost region. Teams of whole warps meet too, or racecheck
// would miss the order that the block's barrier gives, where a main thread already waits at that.
SLIPWAY_INLINE void end_small_team(Context team) {
  if (team.is_whole_block || !target::has_partial_barrier || team.outer_size() <= lane_count) return;
  if (target::thread_index() == 0) target::generic(small_team_state) = 1;
  team_barrier(team);
}

}  // namespace slipway::device
