#include "launch/grid.h"

#include <algorithm>
#include <bit>

#include "protocol/teams.h"
#include "support/format.h"
#include "support/sizes.h"

namespace slipway::launch {
namespace {

using protocol::ExecutionMode;
using protocol::InnerWork;
using protocol::KernelTraits;
using protocol::Layout;
using protocol::loop_team_threads;
using protocol::nested_team_threads;

constexpr std::uint32_t most_teams = INT32_MAX;
// For kernels whose need is unknown. At 16 teams to a multiprocessor, it leaves most of an H100's L1 cache.
constexpr std::size_t default_shared_stack_bytes = 4 * kib;
constexpr std::size_t largest_default_shared_stack_bytes = 12 * kib;
constexpr std::size_t default_reduction_scratch_bytes = 64 * mib;
// How many times over to fill the device, for loops whose teams cost something to start.
constexpr std::uint64_t waves = 16;
constexpr std::uint64_t few_waves = 4;
// The card starts about one block in a nanosecond, in which time its memory serves this many iterations.
constexpr std::uint64_t iterations_per_block_start = 1024;

bool is_generic(const KernelFacts& kernel) { return kernel.environment.mode == ExecutionMode::generic; }
bool shares_loop_among_threads(const KernelFacts& kernel) {
  return kernel.environment.mode == ExecutionMode::spmd;
}
bool reduces(const KernelFacts& kernel) { return kernel.environment.reduction_record_bytes > 0; }

// A generic kernel's main thread has a warp to itself, beyond the threads that the program sees.
std::uint32_t most_workers(const KernelFacts& kernel) {
  const std::uint32_t main_warp = is_generic(kernel) ? kernel.info.lanes : 0;
  return kernel.info.max_threads - std::min(main_warp, kernel.info.max_threads);
}

std::uint32_t block_threads(const KernelFacts& kernel, std::uint32_t workers) {
  return is_generic(kernel) ? (workers > 1 ? workers + kernel.info.lanes : 1) : workers;
}

std::uint32_t default_workers(const KernelFacts& kernel) {
  if (kernel.traits.has_parallel_region == 0 && kernel.traits.layout == Layout::as_written) return 1;
  std::uint32_t wanted = shares_loop_among_threads(kernel) ? loop_team_threads : nested_team_threads;
  if (kernel.environment.max_threads > 0)
    wanted = std::min<std::uint32_t>(wanted, kernel.environment.max_threads);
  return std::max(std::min(wanted, most_workers(kernel)), 1U);
}

std::uint32_t teams_stated_in(const GridRequest& request) {
  return request.teams[0] > 0 ? request.teams[0] : request.default_teams;
}

// Eight floats fill a sector of the cache. A known length gives each lane about four iterations.
std::uint32_t choose_group_lanes(const KernelFacts& kernel, const GridRequest& request) {
  constexpr std::uint64_t most = protocol::most_lanes_in_group;
  if (!has_groups(kernel.traits)) return 1;
  if (kernel.traits.layout == Layout::group_is_team && teams_stated_in(request) > 0) return most;
  std::uint64_t lanes =
      request.inner_iterations == 0 ? 8 : std::min(std::bit_ceil(request.inner_iterations / 4), most);
  while (lanes < most && request.trip_count <= kernel.resident_threads / lanes / 2) lanes *= 2;
  return lanes;
}

// For `teams distribute` with parallel loops inside. Small teams have cheap barriers and few idle lanes, and
// a team that reduces wants more iterations for each thread. But few teams must be large to fill the card.
std::uint32_t workers_for_inner_loop(const KernelFacts& kernel, std::uint64_t teams,
                                     std::uint64_t iterations) {
  const bool is_reducing = kernel.traits.inner_work == InnerWork::reducing;
  std::uint64_t workers = is_reducing ? nested_team_threads / 2 : nested_team_threads;
  if (iterations > 0)
    workers = std::clamp<std::uint64_t>(std::bit_ceil(iterations / (is_reducing ? 8 : 4)), kernel.info.lanes,
                                        loop_team_threads);
  while (teams * workers * 2 <= kernel.resident_threads &&
         workers < std::max<std::uint64_t>(iterations, loop_team_threads))
    workers *= 2;
  return std::max<std::uint64_t>(std::min<std::uint64_t>(workers, most_workers(kernel)), 1);
}

std::uint32_t choose_workers(const KernelFacts& kernel, const GridRequest& request, const GridLimits& limits,
                             std::uint32_t group_lanes) {
  const std::uint32_t stated_teams = teams_stated_in(request);
  const std::uint32_t stated = request.threads[0] > 0 ? request.threads[0] : request.default_thread_limit;
  const Layout layout = kernel.traits.layout;
  if ((layout == Layout::thread_is_team || layout == Layout::group_is_team) && stated_teams > 0)
    return group_lanes;
  if (layout == Layout::group_is_thread && stated > 0)
    return std::min(stated, default_workers(kernel) / group_lanes) * group_lanes;
  if (layout == Layout::as_written && stated > 0) return std::max(std::min(stated, most_workers(kernel)), 1U);
  std::uint32_t workers = default_workers(kernel);
  if (kernel.traits.inner_work != InnerWork::minds_team_size && workers > 1 && request.trip_count > 0)
    return workers_for_inner_loop(
        kernel, std::min<std::uint64_t>(request.trip_count, stated_teams > 0 ? stated_teams : most_teams),
        request.inner_iterations);
  // A few teams can signal their end to the host; see launch_loop in bench/.
  if (kernel.traits.is_light != 0 && request.trip_count <= protocol::Mailbox::most_flags * kernel.info.lanes)
    return workers;
  // A short loop may have a heavy body, so spread it over the multiprocessors.
  if (shares_loop_among_threads(kernel) && request.trip_count > 0 &&
      (stated_teams == 0 || stated_teams >= limits.multiprocessors / 2))
    while (workers >= 2 * (reduces(kernel) ? nested_team_threads : kernel.info.lanes) &&
           request.trip_count < std::uint64_t{workers} * limits.multiprocessors)
      workers /= 2;
  return workers;
}

std::uint64_t shared_local_bytes_per_team(const KernelFacts& kernel, std::uint32_t workers) {
  return std::uint64_t{kernel.traits.shared_local_bytes} * (is_generic(kernel) ? 1 : workers);
}

// Teams of several rounds that fill the device only a few times must do so a whole number of times.
std::uint64_t teams_for_loop(const KernelTraits& traits, std::uint64_t most, std::uint64_t resident) {
  if (traits.iterations_per_thread == 1 || (traits.is_light == 0 && most < 2 * resident)) return most;
  const std::uint64_t fillings = std::max<std::uint64_t>(most / (resident * traits.iterations_per_thread), 1);
  return divide_up(
      most, fillings > 2 * few_waves ? traits.iterations_per_thread : divide_up(most, fillings * resident));
}

// With few iterations for each team, neighbouring ones run at the same time and share the cache.
std::uint64_t teams_for_nest(const GridRequest& request, std::uint64_t resident) {
  if (request.inner_iterations == 0) return waves * resident;
  return std::max(few_waves * resident, divide_up(request.trip_count, divide_up(iterations_per_block_start,
                                                                                request.inner_iterations)));
}

std::uint32_t choose_teams(const KernelFacts& kernel, const GridRequest& request, const GridLimits& limits,
                           std::uint32_t workers) {
  if (const std::uint32_t stated = teams_stated_in(request); stated > 0) return std::min(stated, most_teams);

  const std::uint64_t resident =
      std::clamp(kernel.resident_threads / round_up(block_threads(kernel, workers), kernel.info.lanes), 1U,
                 kernel.resident_small_teams);
  std::uint64_t teams = resident;
  if (request.trip_count > 0 && shares_loop_among_threads(kernel)) {
    const std::uint64_t most = divide_up(request.trip_count, workers);
    teams = reduces(kernel) ? std::min(most, resident) : teams_for_loop(kernel.traits, most, resident);
  } else if (request.trip_count > 0) {
    teams = std::min(request.trip_count, reduces(kernel) ? resident : teams_for_nest(request, resident));
  }

  if (reduces(kernel))
    teams = std::min(teams, default_reduction_scratch_bytes / kernel.environment.reduction_record_bytes);
  // Heap blocks are rounded up to as much as twice their size.
  if (const std::uint64_t local_bytes = 2 * shared_local_bytes_per_team(kernel, workers);
      kernel.traits.shared_local_bytes != KernelTraits::unknown_bytes &&
      local_bytes * std::min(teams, resident) > limits.heap_bytes)
    teams = limits.heap_bytes / local_bytes;
  // The device runtime numbers the threads of a grid in 32 bits.
  return std::clamp<std::uint64_t>(teams, 1, most_teams / workers);
}

std::size_t wanted_shared_stack(const KernelFacts& kernel, const GridLimits& limits, std::uint32_t workers) {
  if (kernel.traits.shared_local_bytes == 0 || kernel.environment.mode == ExecutionMode::bare) return 0;
  if (limits.shared_stack_bytes) return *limits.shared_stack_bytes;
  if (kernel.traits.shared_local_bytes == KernelTraits::unknown_bytes) return default_shared_stack_bytes;
  return std::min(shared_local_bytes_per_team(kernel, workers), largest_default_shared_stack_bytes);
}

Status add_shared_memory(const KernelFacts& kernel, std::size_t user_bytes, const GridLimits& limits,
                         std::uint32_t workers, GridChoice& choice) {
  constexpr std::size_t unit = protocol::LaunchWord::stack_unit;
  const std::uint32_t threads = choice.grid.threads[0] * choice.grid.threads[1] * choice.grid.threads[2];
  const std::size_t slot_bytes = protocol::slot_area_bytes(kernel.traits.slots_in_memory, threads);
  const std::size_t taken =
      round_up(kernel.info.static_shared_bytes, protocol::shared_alignment) + slot_bytes;
  const std::size_t available = limits.shared_bytes_per_team - std::min(taken, limits.shared_bytes_per_team);
  if (user_bytes > available)
    return Error{Errc::out_of_memory,
                 text::format("it asks for {} bytes of dynamic shared memory, and {} are available",
                              user_bytes, available),
                 "lower the ompx_dyn_cgroup_mem clause or LIBOMPTARGET_SHARED_MEMORY_SIZE"};
  user_bytes = round_up(user_bytes, protocol::shared_alignment);

  const std::size_t stack_room = (available - user_bytes) / unit * unit;
  const std::size_t wanted = round_up(wanted_shared_stack(kernel, limits, workers), unit);
  if (limits.shared_stack_bytes && wanted > stack_room)
    return Error{
        Errc::bad_setting,
        text::format("SLIPWAY_SHARED_STACK_SIZE asks for {} bytes of shared memory, and {} are available",
                     *limits.shared_stack_bytes, stack_room),
        "lower it, or unset it"};
  choice.shared_stack_bytes = std::min(wanted, stack_room);
  choice.grid.dynamic_shared_bytes = user_bytes + choice.shared_stack_bytes + slot_bytes;
  return {};
}

Status check_bare_grid(const KernelFacts& kernel, const backend::Grid& grid) {
  const std::uint64_t threads = std::uint64_t{grid.threads[0]} * grid.threads[1] * grid.threads[2];
  if (threads <= kernel.info.max_threads) return {};
  return Error{Errc::bad_argument,
               text::format("it asks for {} threads in a team, and this kernel can have {}", threads,
                            kernel.info.max_threads),
               "lower the thread_limit clause"};
}

}  // namespace

void measure_residency(const backend::Kernel& kernel, const GridLimits& limits, KernelFacts& facts) {
  const auto resident_teams = [&](std::uint32_t workers) {
    GridChoice choice{.grid = {.threads = {block_threads(facts, workers), 1, 1}}};
    (void)add_shared_memory(facts, 0, limits, workers, choice);  // A launch reports any failure.
    return kernel.resident_teams(choice.grid.threads[0], choice.grid.dynamic_shared_bytes);
  };
  const std::uint32_t workers = default_workers(facts);
  facts.resident_threads =
      resident_teams(workers) * round_up(block_threads(facts, workers), facts.info.lanes);
  facts.resident_small_teams = resident_teams(1);
}

Result<GridChoice> choose_grid(const KernelFacts& kernel, GridRequest request, const GridLimits& limits) {
  GridChoice choice{.grid = {}, .group_lanes = choose_group_lanes(kernel, request)};
  // From here on it counts the threads that the loop could keep busy.
  if (choice.group_lanes > 1)
    request.trip_count = std::min<std::uint64_t>(request.trip_count, most_teams) * choice.group_lanes;
  choice.grid.may_print = kernel.traits.completion == protocol::Completion::unsignalled;
  std::uint32_t workers = 1;
  if (kernel.environment.mode == ExecutionMode::bare) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      choice.grid.teams.at(axis) = std::max(request.teams.at(axis), 1U);
      choice.grid.threads.at(axis) = std::max(request.threads.at(axis), 1U);
    }
    if (auto fits = check_bare_grid(kernel, choice.grid); !fits) return fits.error();
  } else {
    workers = choose_workers(kernel, request, limits, choice.group_lanes);
    choice.grid.threads[0] = block_threads(kernel, workers);
    if (is_generic(kernel))
      choice.grid.main_thread = protocol::main_thread(choice.grid.threads[0], kernel.info.lanes);
    choice.grid.teams[0] = choose_teams(kernel, request, limits, workers);
  }
  if (auto added = add_shared_memory(kernel, request.dynamic_shared_bytes, limits, workers, choice); !added)
    return added.error();
  // A generic kernel's workers may have shared locals too, so only an SPMD kernel is sure to fit its stack.
  const bool fits_stack =
      kernel.traits.shared_local_bytes == 0 ||
      (!is_generic(kernel) && shared_local_bytes_per_team(kernel, workers) <= choice.shared_stack_bytes);
  choice.needs_heap = kernel.traits.may_allocate != 0 || !fits_stack;
  return choice;
}

}  // namespace slipway::launch
