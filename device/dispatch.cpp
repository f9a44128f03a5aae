// Loops whose threads ask for one chunk after another: dynamic, guided, runtime and ordered.
#include "device/team.h"
#include "device/worksharing.h"

using namespace slipway;
using namespace slipway::device;

namespace {

// The calling thread's place in its loop, kept in its context.
enum Phase : uint8_t {
  finished,
  alone,        // The whole loop waits in the thread's slots.
  first_chunk,  // The rest belong to a loop of the team.
  later_chunk,
  holds_turn,
};

// Written by thread 0 between two barriers; after that only `next` changes.
struct TeamLoop {
  uint64_t lower;
  uint64_t upper;
  uint64_t chunk;
  union {
    uint32_t narrow;
    uint64_t wide;
  } next;  // The number of the next chunk to take. In an ordered loop, of the one whose turn it is.
  Schedule schedule;
  bool is_ordered;
};
SLIPWAY_SHARED(TeamLoop, team_loop);

SLIPWAY_INLINE uint32_t& counter(TeamLoop& loop, uint32_t /*width*/) { return loop.next.narrow; }
SLIPWAY_INLINE uint64_t& counter(TeamLoop& loop, uint64_t /*width*/) { return loop.next.wide; }

SLIPWAY_INLINE void set_phase(Phase phase) {
  change_context([&](Context& team) { team.loop_phase = phase; });
}

template <class Step>
SLIPWAY_INLINE Schedule resolve(Schedule schedule, Context team, Step& chunk) {
  if (schedule == Schedule::runtime) {
    const auto setting = __builtin_bit_cast(RuntimeSchedule, RareSettings::current(team).schedule);
    chunk = setting.chunk;
    switch (setting.kind & 0xff) {  // omp_sched_t, without its modifier.
      case 1:
        return chunk > 0 ? Schedule::static_chunked : Schedule::static_blocks;
      case 2:
        return Schedule::dynamic;
      case 3:
        return Schedule::guided;
      default:
        return Schedule::static_chunked;
    }
  }
  return schedule == Schedule::automatic ? Schedule::static_chunked : schedule;
}

template <class T, class Step>
SLIPWAY_INLINE void begin_loop(Schedule stated, Range<T> range, Step chunk) {
  const Context team = context();
  if (range.is_empty() || !team.shares_work() || team.runs_loop_alone) {
    write<uint64_t>(Slot::loop_lower, range.lower);
    write<uint64_t>(Slot::loop_upper, range.upper);
    note_last_iteration(team, false);
    return set_phase(range.is_empty() || team.thread_number() > 0 ? finished : alone);
  }

  const bool is_ordered = static_cast<int32_t>(stated) >=
                          static_cast<int32_t>(Schedule::static_chunked) + protocol::ordered_schedule_offset;
  const Schedule schedule = resolve(
      is_ordered ? static_cast<Schedule>(static_cast<int32_t>(stated) - protocol::ordered_schedule_offset)
                 : stated,
      team, chunk);
  // Threads that find nothing left count past the end, so chunk numbers need room above them.
  const Step least = schedule == Schedule::dynamic && range.size() > Range<Step>::largest ? 2 : 1;
  team_barrier(team);  // With nowait, some threads may still be in the last loop.
  if (team.thread_number() == 0)
    target::generic(team_loop) = {static_cast<uint64_t>(range.lower),
                                  static_cast<uint64_t>(range.upper),
                                  static_cast<uint64_t>(max(chunk, least)),
                                  {.wide = 0},
                                  schedule,
                                  is_ordered};
  team_barrier(team);
  note_last_iteration(team, false);
  set_phase(first_chunk);
}

template <class T>
SLIPWAY_INLINE Range<T> chunk_at(const TeamLoop& loop, uint32_t members, typename Range<T>::Unsigned number) {
  using Unsigned = Range<T>::Unsigned;
  const Range<T> range{static_cast<T>(loop.lower), static_cast<T>(loop.upper)};
  const auto chunk = static_cast<Unsigned>(loop.chunk);
  if (loop.schedule == Schedule::guided) return guided_chunk(range, chunk, members, number);
  if (loop.schedule == Schedule::static_blocks && number < members)
    return split_in_blocks(range, number, members).range;
  Unsigned offset = 0;
  const bool is_past_end =
      loop.schedule == Schedule::static_blocks || __builtin_mul_overflow(number, chunk, &offset);
  return range.part(is_past_end ? range.size() : offset, chunk);
}

// Chunks of an ordered loop run one at a time. Every thread steps through them all, and gets an empty range
// for another's. They wait at a barrier, since a lane that spun would stop those that run in lock step with
// it.
template <class T>
SLIPWAY_INLINE bool take_turn(TeamLoop& loop, Context team, Range<T>& range) {
  auto& turn = counter(loop, typename Range<T>::Unsigned{});
  if (team.loop_phase == holds_turn) ++turn;
  team_barrier(team);
  const auto number = turn;
  team_barrier(team);
  range = chunk_at<T>(loop, team.team_size(), number);
  if (range.is_empty()) return false;
  const bool is_mine = number % team.team_size() == team.thread_number();
  if (!is_mine) range = {1, 0};
  set_phase(is_mine ? holds_turn : later_chunk);
  return true;
}

template <class T>
SLIPWAY_INLINE bool take_chunk(TeamLoop& loop, Context team, T previous_lower, Range<T>& range) {
  using Unsigned = Range<T>::Unsigned;
  if (loop.is_ordered) return take_turn(loop, team, range);
  Unsigned number = team.thread_number();
  if (loop.schedule == Schedule::dynamic || loop.schedule == Schedule::guided) {
    number = target::fetch_add<Scope::team>(counter(loop, Unsigned{}), 1);
  } else if (team.loop_phase == first_chunk) {
    set_phase(later_chunk);
  } else {
    const Unsigned previous =
        static_cast<Unsigned>(previous_lower - loop.lower) / static_cast<Unsigned>(loop.chunk);
    if (__builtin_add_overflow(previous, Unsigned{team.team_size()}, &number)) return false;
  }
  range = chunk_at<T>(loop, team.team_size(), number);
  return !range.is_empty();
}

template <class T, class Step>
SLIPWAY_INLINE int32_t next_chunk(int32_t* has_last, T* lower, T* upper, Step* stride) {
  const Context team = context();
  if (team.loop_phase == finished) return 0;
  Range<T> range{};
  bool is_last = true;
  if (team.loop_phase == alone) {
    range = {static_cast<T>(read<uint64_t>(Slot::loop_lower)),
             static_cast<T>(read<uint64_t>(Slot::loop_upper))};
    set_phase(finished);
  } else {
    TeamLoop& loop = target::generic(team_loop);
    if (!take_chunk(loop, team, *lower, range)) return 0;
    is_last = !range.is_empty() && range.upper == static_cast<T>(loop.upper);
  }
  if (is_last) {
    *has_last = 1;
    note_last_iteration(team, true);
  }
  *lower = range.lower;
  *upper = range.upper;
  *stride = 1;
  return 1;
}

}  // namespace

extern "C" {

// NOLINTBEGIN(*-parentheses)
#define SLIPWAY_DEFINE(suffix, T, Step)                                                                      \
  [[gnu::always_inline]] void __kmpc_dispatch_init_##suffix(Ident*, int32_t, int32_t schedule, T lower,      \
                                                            T upper, Step, Step chunk) {                     \
    begin_loop(without_modifiers(schedule), Range<T>{lower, upper}, chunk);                                  \
  }                                                                                                          \
  [[gnu::always_inline]] int32_t __kmpc_dispatch_next_##suffix(Ident*, int32_t, int32_t* has_last, T* lower, \
                                                               T* upper, Step* stride) {                     \
    return next_chunk(has_last, lower, upper, stride);                                                       \
  }                                                                                                          \
  void __kmpc_dispatch_fini_##suffix(Ident*, int32_t) {}
SLIPWAY_FOR_EACH_LOOP_TYPE(SLIPWAY_DEFINE)
#undef SLIPWAY_DEFINE
// NOLINTEND(*-parentheses)

void __kmpc_dispatch_deinit(Ident*, int32_t) {}
void __kmpc_ordered(Ident*, int32_t) {}
void __kmpc_end_ordered(Ident*, int32_t) {}

}  // extern "C"
