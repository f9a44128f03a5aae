// The numbers that name a loop's schedule in calls of the device runtime.
#pragma once

#include <stdint.h>

namespace slipway::protocol {

// All but the last are Clang's.
enum class Schedule : int32_t {
  static_chunked = 33,
  static_blocks = 34,
  dynamic = 35,
  guided = 36,
  runtime = 37,
  automatic = 38,
  distribute_chunked = 91,
  distribute_blocks = 92,
  whole_grid = 93,  // Flang's combined loops: every thread of every team takes turns.
};
inline constexpr int32_t ordered_schedule_offset =
    32;  // From each schedule's number to that of its ordered form.

// Added to the schedule of a distribute loop in a kernel whose blocks hold many teams.
inline constexpr int32_t each_thread_is_a_team = 1 << 16;
inline constexpr int32_t each_group_is_a_team = 1 << 17;

constexpr Schedule without_modifiers(int64_t schedule) { return static_cast<Schedule>(schedule & 0xffff); }

// Clang's loops all step by one. This step says that the loop counts its rounds, so its index may overflow.
inline constexpr int32_t step_of_counted_loop = 0;

}  // namespace slipway::protocol
