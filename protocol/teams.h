// The sizes of warps and teams.
#pragma once

#include <stdint.h>

namespace slipway::protocol {

inline constexpr uint32_t nvptx_lanes = 32;
inline constexpr uint32_t amdgcn_lanes = 64;
inline constexpr uint32_t most_lanes_in_group = 32;

inline constexpr uint32_t most_team_threads = 1024;
// For a team whose threads share out the outermost loop. Up to this size, a kernel may use any number of
// registers.
inline constexpr uint32_t loop_team_threads = 256;
// For a team with sequential code around its parallel regions.
inline constexpr uint32_t nested_team_threads = 128;

// In a generic kernel the workers come first, and the main thread is at the start of the last warp.
constexpr uint32_t main_thread(uint32_t threads, uint32_t lanes) { return (threads - 1) / lanes * lanes; }

}  // namespace slipway::protocol
