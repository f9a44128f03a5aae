// What the pass plugin calls in place of the general entry points, for `distribute parallel for` in an SPMD
// kernel.
#include "device/team.h"

using namespace slipway;
using namespace slipway::device;

namespace {

// The thread runs `count` iterations: `first`, `first + step` and so on.
template <class T>
struct Steps {
  T first;
  T step;
  T count;
  T has_last;
};

// Iteration k goes to thread k modulo the team size, as in Clang's own schedule. In tiles, a team's
// iterations follow each other; otherwise the whole grid strides. A group of lanes may count as one thread.
template <class T>
SLIPWAY_INLINE Steps<T> steps_of(T iterations, bool in_tiles, bool in_groups) {
  const uint32_t shift = in_groups ? group_shift() : 0;
  const Context team = context();
  const uint32_t threads = team.team_size() >> shift;
  const uint32_t thread = team.thread_number() >> shift;
  const uint64_t grid_threads = uint64_t{target::grid_size()} * threads;
  const uint64_t grid_thread = uint64_t{target::block_index()} * threads + thread;
  if (iterations <= grid_threads)
    return {static_cast<T>(grid_thread), 1, grid_thread < iterations, grid_thread + 1 == iterations};

  const T rounds = (iterations - 1) / static_cast<T>(grid_threads) + 1;
  if (!in_tiles) {
    const T last_thread = (iterations - 1) % static_cast<T>(grid_threads);
    return {static_cast<T>(grid_thread), static_cast<T>(grid_threads), rounds - (grid_thread > last_thread),
            grid_thread == last_thread};
  }
  const uint64_t first = uint64_t{target::block_index()} * rounds * threads + thread;
  const T step = threads;
  if (first + uint64_t{rounds - 1} * step < iterations - 1) return {static_cast<T>(first), step, rounds, 0};
  if (first >= iterations) return {0, step, 0, 0};
  const T beyond_first = iterations - 1 - first;
  return {static_cast<T>(first), step, beyond_first / step + 1, beyond_first % step == 0};
}

}  // namespace

extern "C" {

// Starts the parallel region, with no barrier: the teams region around it has nothing to hand over.
// Returns whether the calling thread is part of it.
[[gnu::always_inline]] int32_t __slipway_enter_combined_loop(int32_t condition, int32_t num_threads) {
  Context inner = context().as_whole_block();
  inner.outer_team_size = team_size_for(inner, condition != 0, num_threads);
  inner.is_whole_block = inner.outer_team_size == target::block_size();
  set_context(inner);
  if (inner.is_whole_block) return 1;
  target::aligned_barrier();
  if (target::thread_index() == 0) prepare_small_team();
  target::aligned_barrier();
  if (target::thread_index() < inner.outer_team_size) return 1;
  sit_out_region(inner.outer_team_size);
  return 0;
}

[[gnu::always_inline]] void __slipway_leave_combined_loop() {
  if (const Context team = context(); target::thread_index() < team.outer_size()) end_small_team(team);
  set_context({.mode = ExecutionMode::spmd});
}

[[gnu::always_inline]] void __slipway_loop_steps_4u(uint32_t iterations, int32_t in_tiles, int32_t in_groups,
                                                    Steps<uint32_t>* steps) {
  *steps = steps_of(iterations, in_tiles != 0, in_groups != 0);
}
[[gnu::always_inline]] void __slipway_loop_steps_8u(uint64_t iterations, int32_t in_tiles, int32_t in_groups,
                                                    Steps<uint64_t>* steps) {
  *steps = steps_of(iterations, in_tiles != 0, in_groups != 0);
}

}  // extern "C"
