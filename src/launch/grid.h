// Chooses the number of teams, their size and their shared memory for one launch.
#pragma once

#include <optional>

#include "backends/backend.h"
#include "protocol/kernel.h"

namespace slipway::launch {

// Zero stands for "not stated".
struct GridRequest {
  backend::Extent teams{};
  backend::Extent threads{};
  std::uint64_t trip_count = 0;
  std::size_t dynamic_shared_bytes = 0;
  // From omp_set_num_teams and omp_set_teams_thread_limit or their settings. A clause overrides them.
  std::uint32_t default_teams = 0;
  std::uint32_t default_thread_limit = 0;
  std::uint64_t inner_iterations = 0;  // Roughly, of the loop that the threads of a team share.
};

struct KernelFacts {
  protocol::KernelEnvironment environment{};
  protocol::KernelTraits traits;
  backend::KernelInfo info;
  std::uint32_t resident_threads = 0;  // On the whole device, with teams of the default size.
  std::uint32_t resident_small_teams = 0;
};

struct GridLimits {
  std::uint32_t multiprocessors;
  std::size_t shared_bytes_per_team;
  std::size_t heap_bytes;
  std::optional<std::size_t> shared_stack_bytes;
};

struct GridChoice {
  backend::Grid grid;
  std::uint32_t shared_stack_bytes = 0;
  std::uint32_t group_lanes = 1;
  bool needs_heap = false;
};

// Fills in how much of the device a kernel can fill.
void measure_residency(const backend::Kernel& kernel, const GridLimits& limits, KernelFacts& facts);

Result<GridChoice> choose_grid(const KernelFacts& kernel, GridRequest request, const GridLimits& limits);

}  // namespace slipway::launch
