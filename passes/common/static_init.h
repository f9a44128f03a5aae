// The calls that start a static loop.
#pragma once

#include <cstdint>

namespace slipway::passes {

// The arguments that the `for` and `distribute` forms share.
enum StaticInitArgument : std::uint8_t {
  schedule_argument = 2,
  has_last_argument,
  lower_argument,
  upper_argument,
  stride_argument,
  step_argument,
  chunk_argument,
};
inline constexpr std::int64_t static_chunked = 33;
inline constexpr std::int64_t distribute_chunked = 91;
inline constexpr std::int64_t distribute_blocks = 92;
inline constexpr std::int64_t whole_grid = 93;

}  // namespace slipway::passes
