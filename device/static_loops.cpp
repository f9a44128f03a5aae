// Loops whose iterations each team or thread can work out alone.
#include "device/worksharing.h"

using namespace slipway;
using namespace slipway::device;

namespace {

template <class T, class Step>
SLIPWAY_INLINE void split(bool in_blocks, Step chunk, uint32_t member, uint32_t members, LoopForm form,
                          int32_t* has_last, T* lower, T* upper, Step* stride) {
  const Range<T> loop{*lower, *upper};
  chunk = max<Step>(chunk, 1);
  const Share<T> share =
      loop.is_empty() ? Share<T>{loop, 1, false}
      : in_blocks     ? split_in_blocks(loop, member, members)
                      : split_in_chunks(loop, chunk, member, members, chunk == 1 ? form : LoopForm::chunks);
  *has_last = share.has_last;
  *lower = share.range.lower;
  *upper = share.range.upper;
  *stride = share.stride;
}

template <class T, class Step>
SLIPWAY_INLINE void split_among_threads(Schedule schedule, int32_t* has_last, T* lower, T* upper,
                                        Step* stride, Step step, Step chunk) {
  const Context team = context();
  uint32_t member = team.thread_number();
  uint32_t members = team.team_size();
  if (schedule == Schedule::whole_grid) {
    member += target::block_index() * members;
    members *= target::grid_size();
    chunk = 1;
  }
  if (team.runs_loop_alone) {
    if (member > 0) *lower = *upper + 1;
    member = 0;
    members = 1;
  }
  split(schedule == Schedule::static_blocks, chunk, member, members,
        step == protocol::step_of_counted_loop ? LoopForm::counted : LoopForm::single_steps, has_last, lower,
        upper, stride);
  note_last_iteration(team, *has_last != 0);
}

template <class T, class Step>
SLIPWAY_INLINE void split_among_teams(int32_t schedule, int32_t* has_last, T* lower, T* upper, Step* stride,
                                      Step chunk) {
  const bool are_threads =
      (schedule & (protocol::each_thread_is_a_team | protocol::each_group_is_a_team)) != 0;
  const uint32_t shift = (schedule & protocol::each_group_is_a_team) != 0 ? group_shift() : 0;
  const uint32_t teams_in_block = are_threads ? target::block_size() >> shift : 1;
  const uint32_t team =
      target::block_index() * teams_in_block + (are_threads ? target::thread_index() >> shift : 0);
  split(without_modifiers(schedule) != Schedule::distribute_chunked, chunk, team,
        target::grid_size() * teams_in_block, LoopForm::chunks, has_last, lower, upper, stride);
  if (context().mode == ExecutionMode::spmd && !are_threads) watch_for_last_thread(has_last);
}

}  // namespace

extern "C" {

// NOLINTBEGIN(*-parentheses)
#define SLIPWAY_DEFINE(suffix, T, Step)                                                                     \
  [[gnu::always_inline]] void __kmpc_for_static_init_##suffix(Ident*, int32_t, int32_t schedule,            \
                                                              int32_t* has_last, T* lower, T* upper,        \
                                                              Step* stride, Step step, Step chunk) {        \
    split_among_threads(without_modifiers(schedule), has_last, lower, upper, stride, step, chunk);          \
  }                                                                                                         \
  [[gnu::always_inline]] void __kmpc_distribute_static_init_##suffix(Ident*, int32_t, int32_t schedule,     \
                                                                     int32_t* has_last, T* lower, T* upper, \
                                                                     Step* stride, Step, Step chunk) {      \
    split_among_teams(schedule, has_last, lower, upper, stride, chunk);                                     \
  }
SLIPWAY_FOR_EACH_LOOP_TYPE(SLIPWAY_DEFINE)
#undef SLIPWAY_DEFINE
// NOLINTEND(*-parentheses)

void __kmpc_for_static_fini(Ident*, int32_t) {}

// Clang also ends the loop inside a combined construct with this call.
[[gnu::always_inline]] void __kmpc_distribute_static_fini(Ident*, int32_t) {
  if (context().level == 0) write<int32_t*>(Slot::last_iteration_flag, nullptr);
}

// A loop with `ordered(n)` runs on one thread, in order, which meets every dependence. Waiting for another
// lane would hang where lanes run in lock step.
void __kmpc_doacross_init(Ident*, int32_t, int32_t, void*) {
  change_context([](Context& team) { team.runs_loop_alone = 1; });
}
void __kmpc_doacross_fini(Ident*, int32_t) {
  change_context([](Context& team) { team.runs_loop_alone = 0; });
}
void __kmpc_doacross_wait(Ident*, int32_t, const int64_t*) {}
void __kmpc_doacross_post(Ident*, int32_t, const int64_t*) {}

}  // extern "C"
