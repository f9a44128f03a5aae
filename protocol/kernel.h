// What is known about one kernel before it runs, and what a launch hands to it.
#pragma once

#include <stdint.h>

namespace slipway::protocol {

enum class ExecutionMode : uint8_t {
  bare = 0,       // ompx_bare: no runtime.
  generic = 1,    // A main thread runs sequential code and wakes workers.
  spmd = 2,       // Every thread runs the whole kernel.
  converted = 3,  // Written as generic; every thread runs it, and thread 0 performs its side effects.
};

// The start of Clang's `<kernel>_kernel_environment`, which is the same in every supported version.
struct KernelEnvironment {
  uint8_t has_workers;  // A generic kernel that starts no parallel region needs none.
  uint8_t unused;
  ExecutionMode mode;
  int32_t min_threads;
  int32_t max_threads;
  int32_t min_teams;
  int32_t max_teams;
  int32_t reduction_record_bytes;
};
inline constexpr char kernel_environment_suffix[] = "_kernel_environment";

// What __kmpc_target_init returns to the threads that run the kernel's own code.
inline constexpr int32_t runs_own_code = -1;

// The device runtime's state is one 8-byte value for each slot and thread. Slots sit at the top of dynamic
// shared memory, unless the pass plugin moves them into registers. A kernel is given slots up to the last one
// that it keeps there, so the most used come first.
//
//   | the user's dynamic shared memory | shared stack | slot n-1 | ... | slot 0 |
enum class Slot : uint32_t {
  context,
  last_iteration_flag,
  shared_stack,
  launch,
  loop_lower,
  loop_upper,
  schedule,
  allocator,
};
inline constexpr uint32_t slot_count = 8;
inline constexpr uint32_t shared_alignment = 16;
constexpr uint32_t slot_area_bytes(uint32_t slots, uint32_t threads) {
  return (slots * threads * 8 + shared_alignment - 1) / shared_alignment * shared_alignment;
}

// Pinned memory in which a kernel tells the host that it has finished, which is quicker than hearing it from
// the driver. The host clears the flags that it will wait for.
struct Mailbox {
  static constexpr uint32_t count = 64;  // Number 0 stands for none.
  static constexpr uint32_t most_flags = 32;
  static constexpr uint32_t most_results = 8;

  uint32_t flags[most_flags];
  uint64_t results[most_results];
};

// Who sets a flag, once all that it answers for has finished.
enum class Completion : uint32_t {
  unsignalled,   // The kernel prints, and only the driver's own wait passes that on.
  by_each_warp,  // In a generic kernel, by each team's main thread.
  by_winner,     // The thread that ends the reduction across teams.
};

// What stands for a team or a thread. The lanes of a group all run its sequential code, and share its simd
// loops.
enum class Layout : uint32_t {
  as_written,
  thread_is_team,  // This and the next are for regions with no parallel region inside.
  group_is_team,
  group_is_thread,
};

// What the parallel regions inside a teams region do.
enum class InnerWork : uint32_t {
  minds_team_size,  // They ask for a number of threads, or may tell how many they have.
  plain,
  reducing,
};

// The pass plugin's findings, stored as `<kernel>_slipway_traits`. The defaults hold for any kernel.
struct KernelTraits {
  static constexpr uint32_t unknown_bytes = UINT32_MAX;

  uint32_t slots_in_memory = slot_count;
  uint32_t shared_local_bytes = unknown_bytes;  // The most that one thread holds from __kmpc_alloc_shared.
  uint32_t may_allocate = 1;                    // Calls malloc, other than for shared locals.
  uint32_t may_recurse = 1;
  uint32_t iterations_per_thread = 1;  // More if one is too little to pay for starting a thread.
  uint32_t has_parallel_region = 1;
  Layout layout = Layout::as_written;
  Completion completion = Completion::unsignalled;
  // Bit n: parameter n points to a scalar that the kernel only folds a reduction's result into. The host may
  // pass all such scalars by value instead, and then finds the results in the mailbox.
  uint64_t inline_results = 0;
  uint32_t follows_pointers = 1;  // It may reach memory that its parameters do not point into.
  uint32_t is_light = 0;          // An iteration is a short stretch of code, with no loop or call.
  InnerWork inner_work = InnerWork::minds_team_size;
  // The length of their loop, or of a group's simd loop, is roughly this constant times these parameters.
  // Zero stands for unknown.
  uint32_t inner_constant = 0;
  uint64_t inner_parameters = 0;
  // The kernel has a second body, for when none of these arrays overlaps one of them that is written.
  uint64_t disjoint_parameters = 0;
  uint64_t written_parameters = 0;
};
constexpr bool has_groups(const KernelTraits& traits) {
  return traits.layout == Layout::group_is_team || traits.layout == Layout::group_is_thread;
}
inline constexpr char kernel_traits_suffix[] = "_slipway_traits";

// The value of a kernel's launch-environment parameter. It holds everything that differs between launches,
// so that a launch uploads nothing.
//
// Reduction scratch grows both ways from its address: arrival counters downwards, records upwards. Counters
// are zero between launches.
class LaunchWord {
 public:
  static constexpr uint32_t stack_unit = 128;
  static constexpr uint64_t disjoint_arrays = 1 << 11;

  constexpr explicit LaunchWord(uint64_t bits) : bits_(bits) {}
  // The scratch address is a multiple of 256, and like every GPU address is below 2^49.
  constexpr LaunchWord(uint64_t scratch, uint32_t slots, uint32_t shared_stack_bytes)
      : bits_(scratch << 15 | slots << 12 | shared_stack_bytes / stack_unit) {}
  [[nodiscard]] constexpr LaunchWord with_mailbox(uint32_t number, bool has_inline_results) const {
    return LaunchWord(bits_ | number << 17 | uint32_t{has_inline_results} << 16);
  }
  [[nodiscard]] constexpr LaunchWord with_disjoint_arrays() const {
    return LaunchWord(bits_ | disjoint_arrays);
  }
  // A kernel with groups has no reduction across teams, so their size takes the place of the scratch address.
  [[nodiscard]] static constexpr uint64_t scratch_for_groups(uint32_t shift) { return uint64_t{shift} << 8; }
  // For a kernel that nobody waits for. It notes its start in the fault report, so that a fault can be
  // traced.
  [[nodiscard]] constexpr LaunchWord announced() const { return with_mailbox(0, true); }

  [[nodiscard]] constexpr uint64_t bits() const { return bits_; }
  [[nodiscard]] constexpr uint64_t reduction_scratch() const { return bits_ >> 23 << 8; }
  // A group has 2^shift lanes.
  [[nodiscard]] constexpr uint32_t group_shift() const { return bits_ >> 23 & 0x7; }
  [[nodiscard]] constexpr uint32_t mailbox() const { return bits_ >> 17 & 0x3f; }
  [[nodiscard]] constexpr bool is_announced() const { return (bits_ >> 16 & 0x7f) == 1; }
  [[nodiscard]] constexpr bool has_inline_results() const {
    return (bits_ >> 16 & 1) != 0 && !is_announced();
  }
  [[nodiscard]] constexpr uint32_t slots() const { return bits_ >> 12 & 0xf; }
  [[nodiscard]] constexpr uint32_t shared_stack_bytes() const { return (bits_ & 0x7ff) * stack_unit; }

 private:
  uint64_t bits_;
};

// In a cross-team reduction each thread of the last team to arrive folds at most this many records. More
// teams make a tree, which needs fewer than one counter for every eight teams, and one for each level.
inline constexpr uint32_t records_per_folding_thread = 16;
constexpr uint64_t reduction_counter_bytes(uint64_t teams) { return (teams / 8 + 16) * sizeof(uint32_t); }

}  // namespace slipway::protocol
