// Reductions within a team and across teams. The order of folding depends only on the grid, so results
// repeat.
//
// The runtime never learns the types or operators. It works through callbacks on a list of pointers
// to the calling thread's private copies.
#include "device/team.h"

using namespace slipway;
using namespace slipway::device;

namespace {

// Fetches the values of the lane `distance` above, and may fold them in.
using ShuffleAndFold = void (*)(void* list, int16_t lane, int16_t distance, int16_t algorithm);
// Gives thread n the values of warp n's first lane. It has team barriers in it.
using GatherWarps = void (*)(void* list, int32_t warps);
using RecordOperation = void (*)(void* records, int32_t index, void* list);

// The callback hands its distance on to __kmpc_shuffle, so the distance also says which lanes take part. The
// hardware's mask of active lanes will not do: after a divergent loop, a warp may go on in several parts.
struct ShuffleDistance {
  uint8_t lanes;
  uint8_t members;  // Zero in a program's own call.

  [[nodiscard]] SLIPWAY_INLINE int16_t packed() const { return static_cast<int16_t>(members << 8 | lanes); }
  SLIPWAY_INLINE static ShuffleDistance unpack(int16_t packed) {
    return {static_cast<uint8_t>(packed), static_cast<uint8_t>(packed >> 8)};
  }
  template <class Bits>
  [[nodiscard]] SLIPWAY_INLINE Bits shuffle(Bits value, int16_t width) const {
    return target::shuffle_down(members > 0 ? first_lanes(members) : target::active_lanes(), value, lanes,
                                width);
  }
};

struct Folder {
  void* list;
  ShuffleAndFold shuffle_and_fold;
  GatherWarps gather_warps;

  SLIPWAY_INLINE void fold_full_warp() const {
#pragma unroll
    for (uint32_t distance = lane_count / 2; distance > 0; distance /= 2) step(distance, true, lane_count);
  }

  // Every member of the warp calls this. Lane 0 ends with the fold of the first `count` lanes.
  SLIPWAY_INLINE void fold_warp(uint32_t count, uint32_t members) const {
    const uint32_t lane = target::thread_index() % lane_count;
#pragma nounroll
    for (uint32_t distance = 1; distance < count; distance *= 2)
      step(distance, lane % (2 * distance) == 0 && lane + distance < count, members);
  }

  SLIPWAY_INLINE void step(uint8_t distance, bool folds, uint32_t members) const {
    // Under this algorithm, the callback folds if it is told that its lane is 0, and not if 1.
    constexpr int16_t fold_if_even = 2;
    shuffle_and_fold(list, folds ? 0 : 1, ShuffleDistance{distance, static_cast<uint8_t>(members)}.packed(),
                     fold_if_even);
  }

  // Every thread of the team calls this. Thread 0 ends with the fold of the first `count` threads.
  SLIPWAY_INLINE void fold_team(uint32_t count, uint32_t team_size) const {
    const uint32_t warp_start = target::thread_index() & -lane_count;
    const uint32_t members = min(team_size - warp_start, lane_count);
    if (warp_start + lane_count <= count)
      fold_full_warp();
    else if (warp_start < count)
      fold_warp(count - warp_start, members);
    // A shuffle orders no memory, and thread 0 goes on to vouch for all that its team has stored.
    if (team_size <= lane_count) target::sync_lanes(first_lanes(team_size));
    if (count <= lane_count) return;
    const uint32_t warps = divide_up(count, lane_count);
    gather_warps(list, warps);
    if (warp_start == 0) fold_warp(warps, lane_count);
  }
};

struct Records {
  RecordOperation store;
  RecordOperation load;
  RecordOperation fold_into_list;
};

SLIPWAY_SHARED(bool, shared_verdict);

// Tells every thread of the block what thread 0 found.
SLIPWAY_INLINE bool broadcast(bool verdict) {
  if (target::thread_index() == 0) target::generic(shared_verdict) = verdict;
  target::aligned_barrier();
  verdict = target::generic(shared_verdict);
  target::aligned_barrier();
  return verdict;
}

// Teams form a tree. Each leaves a record, and the last of a group to arrive folds the group's records and
// goes up a level. No team waits for another. Returns true in the team that ends with the total, in its first
// thread.
//
// `threads` threads of the team take part: the whole block, or one.
SLIPWAY_INLINE bool fold_teams(const Folder& folder, const Records& records, uint32_t thread,
                               uint32_t threads) {
  const auto scratch = read<protocol::LaunchWord>(Slot::launch).reduction_scratch();
  auto* buffer = reinterpret_cast<void*>(scratch);
  auto* counters = reinterpret_cast<uint32_t*>(scratch) - 1;
  const uint32_t group_size = threads * protocol::records_per_folding_thread;

  // At each level there are `nodes` partial results, whose records are `spacing` apart.
  for (uint32_t nodes = target::grid_size(), node = target::block_index(), spacing = 1; nodes > 1;
       spacing *= group_size) {
    const uint32_t group = node / group_size;
    const uint32_t first = group * group_size;
    const uint32_t count = min(nodes - first, group_size);
    bool is_last = false;
    if (thread == 0) {
      uint32_t& arrivals = *(counters - group);
      records.store(buffer, node * spacing, folder.list);
      target::fence<Scope::device>();
      is_last = target::fetch_add<Scope::device>(arrivals, 1) == count - 1;
      if (is_last) {
        target::store<Scope::device>(arrivals, 0);
        target::fence<Scope::device>();
      }
    }
    if (!(threads > 1 ? broadcast(is_last) : is_last)) return false;

    if (thread < count) records.load(buffer, (first + thread) * spacing, folder.list);
    for (uint32_t index = thread + threads; index < count; index += threads)
      records.fold_into_list(buffer, (first + index) * spacing, folder.list);
    if (threads > 1) folder.fold_team(min(count, threads), threads);
    node = group;
    nodes = divide_up(nodes, group_size);
    counters -= nodes;
  }
  return true;
}

// Returns 1 in the thread that must fold its list into the program's variable.
SLIPWAY_INLINE int32_t reduce_across_teams(const Folder& folder, const Records& records) {
  const Context outer = context();
  const uint32_t thread = target::thread_index();
  // The team has one copy of each variable, and only one thread comes here.
  if (outer.mode != ExecutionMode::spmd) return fold_teams(folder, records, 0, 1);

  // Flang reduces across teams inside the parallel region, which may have only part of the block.
  if (outer.level > 0 && !outer.is_whole_block) {
    folder.fold_team(outer.team_size(), outer.team_size());
    return thread == 0 && fold_teams(folder, records, 0, 1);
  }
  bool has_total = false;
  run_in(outer.as_whole_block(), outer, [&] [[gnu::always_inline]] {
    folder.fold_team(target::block_size(), target::block_size());
    has_total = fold_teams(folder, records, thread, target::block_size());
  });
  return has_total && thread == 0;
}

}  // namespace

extern "C" {

// Returns 1 in the thread that must fold its list into the program's variable.
[[gnu::always_inline]] int32_t __kmpc_nvptx_parallel_reduce_nowait_v2(Ident*, uint64_t, void* list,
                                                                      ShuffleAndFold shuffle_and_fold,
                                                                      GatherWarps gather_warps) {
  const Context team = context();
  if (team.shares_work())
    Folder{list, shuffle_and_fold, gather_warps}.fold_team(team.team_size(), team.team_size());
  return team.thread_number() == 0;
}

// The pass plugin calls these in the thread that has the total. The first is null unless the host passed the
// reduction's scalars by value, and is then where their results go.
[[gnu::always_inline]] uint64_t* __slipway_inline_results() {
  const auto launch = read<protocol::LaunchWord>(Slot::launch);
  return launch.has_inline_results() ? mailbox_of(launch).results : nullptr;
}
[[gnu::always_inline]] void __slipway_signal_as_winner() {
  if (const auto launch = read<protocol::LaunchWord>(Slot::launch); launch.mailbox() != 0)
    signal_host(launch, 0);
}

[[gnu::always_inline]] int32_t __kmpc_shuffle_int32(int32_t value, int16_t distance, int16_t width) {
  return ShuffleDistance::unpack(distance).shuffle<uint32_t>(value, width);
}
[[gnu::always_inline]] int64_t __kmpc_shuffle_int64(int64_t value, int16_t distance, int16_t width) {
  return ShuffleDistance::unpack(distance).shuffle<uint64_t>(value, width);
}

void* __kmpc_reduction_get_fixed_buffer() { return nullptr; }  // Only passed back to us.

[[gnu::always_inline]] int32_t __kmpc_nvptx_teams_reduce_nowait_v2(
    Ident*, void*, uint32_t, uint64_t, void* list, ShuffleAndFold shuffle_and_fold, GatherWarps gather_warps,
    RecordOperation store, RecordOperation /*fold_into_record*/, RecordOperation load,
    RecordOperation fold_into_list) {
  return reduce_across_teams({list, shuffle_and_fold, gather_warps}, {store, load, fold_into_list});
}

}  // extern "C"
