// Direct access to the grid and to other lanes: ompx.h, and what Clang's `critical` uses.
#include "device/state.h"

using namespace slipway;
using namespace slipway::device;

namespace {

template <class Bits, class T>
SLIPWAY_INLINE T shuffle_down_as(uint64_t lanes, T value, uint32_t distance, int32_t width) {
  return __builtin_bit_cast(T, target::shuffle_down(lanes, __builtin_bit_cast(Bits, value), distance, width));
}

// Its first `lanes` lanes.
SLIPWAY_INLINE target::LaneMask own_group(uint32_t lanes = protocol::most_lanes_in_group) {
  const uint32_t size = 1U << group_shift();
  return first_lanes(lanes == protocol::most_lanes_in_group ? size : min(size, lanes))
         << (target::lane() >> group_shift() << group_shift());
}

}  // namespace

extern "C" {

uint64_t __kmpc_warp_active_thread_mask() { return target::active_lanes(); }
void __kmpc_syncwarp(uint64_t lanes) { target::sync_lanes(lanes); }

// For the groups of lanes that the pass plugin makes teams or threads of.
[[gnu::always_inline]] uint32_t __slipway_group_shift() { return group_shift(); }
[[gnu::always_inline]] uint32_t __slipway_group_lane() {
  return target::thread_index() & ((1 << group_shift()) - 1);
}
[[gnu::always_inline]] void __slipway_group_sync(uint32_t lanes) { target::sync_lanes(own_group(lanes)); }
[[gnu::always_inline]] uint64_t __slipway_group_exchange(uint64_t value, uint32_t distance) {
  return target::shuffle(own_group(), value, target::lane() ^ distance, lane_count);
}

int ompx_thread_id(int axis) { return target::thread_index(axis); }
int ompx_block_dim(int axis) { return target::block_size(axis); }
int ompx_block_id(int axis) { return target::block_index(axis); }
int ompx_grid_dim(int axis) { return target::grid_size(axis); }

void ompx_sync_block(int /*ordering*/) { target::aligned_barrier(); }
void ompx_sync_block_acq_rel() { target::aligned_barrier(); }
void ompx_sync_block_divergent(int /*ordering*/) { target::block_barrier(); }

uint64_t ompx_ballot_sync(uint64_t lanes, int vote) { return target::ballot(lanes, vote != 0); }
int ompx_shfl_down_sync_i(uint64_t lanes, int value, unsigned distance, int width) {
  return shuffle_down_as<uint32_t>(lanes, value, distance, width);
}
float ompx_shfl_down_sync_f(uint64_t lanes, float value, unsigned distance, int width) {
  return shuffle_down_as<uint32_t>(lanes, value, distance, width);
}
long ompx_shfl_down_sync_l(uint64_t lanes, long value, unsigned distance, int width) {
  return shuffle_down_as<uint64_t>(lanes, value, distance, width);
}
double ompx_shfl_down_sync_d(uint64_t lanes, double value, unsigned distance, int width) {
  return shuffle_down_as<uint64_t>(lanes, value, distance, width);
}

void* __kmpc_get_dynamic_shared() { return target::dynamic_shared(); }
void* llvm_omp_target_dynamic_shared_alloc() { return target::dynamic_shared(); }
void* llvm_omp_get_dynamic_shared() { return target::dynamic_shared(); }

}  // extern "C"
