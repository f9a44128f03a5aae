// AMD GPUs with 64-lane waves and code objects of version 5 or later. Included by target.h alone.
#pragma once

#define SLIPWAY_KERNEL __attribute__((amdgpu_kernel))

namespace slipway::target {

inline constexpr uint32_t lane_count = protocol::amdgcn_lanes;
inline constexpr bool has_partial_barrier = false;
inline constexpr bool lanes_progress_independently = false;
inline constexpr double timer_tick_seconds = 1e-8;  // The constant 100 MHz clock of gfx9.

// The hidden kernel arguments start with three 32-bit block counts and three 16-bit block sizes.
template <class T>
SLIPWAY_INLINE T hidden_argument(uint32_t offset) {
  using Constant = const T [[clang::address_space(4)]];
  return ((Constant*)__builtin_amdgcn_implicitarg_ptr())[offset / sizeof(T)];  // NOLINT(*-casting, *-cast)
}

SLIPWAY_INLINE uint32_t thread_index(int axis) {
  return axis == 0   ? __builtin_amdgcn_workitem_id_x()
         : axis == 1 ? __builtin_amdgcn_workitem_id_y()
                     : __builtin_amdgcn_workitem_id_z();
}
SLIPWAY_INLINE uint32_t block_size(int axis) { return hidden_argument<uint16_t>(12 + 2 * axis); }
SLIPWAY_INLINE uint32_t block_index(int axis) {
  return axis == 0   ? __builtin_amdgcn_workgroup_id_x()
         : axis == 1 ? __builtin_amdgcn_workgroup_id_y()
                     : __builtin_amdgcn_workgroup_id_z();
}
SLIPWAY_INLINE uint32_t grid_size(int axis) { return hidden_argument<uint32_t>(4 * axis); }
SLIPWAY_INLINE uint32_t lane() { return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0)); }
SLIPWAY_INLINE uint32_t dynamic_shared_bytes() { return hidden_argument<uint32_t>(120); }

SLIPWAY_INLINE LaneMask active_lanes() { return __builtin_amdgcn_read_exec(); }
SLIPWAY_INLINE LaneMask ballot(LaneMask lanes, bool vote) {
  return lanes & __builtin_amdgcn_uicmp(vote, 0, 33 /* not equal */);
}
SLIPWAY_INLINE void sync_lanes(LaneMask) {
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
  __builtin_amdgcn_wave_barrier();
}

SLIPWAY_INLINE uint32_t read_lane(uint32_t value, uint32_t source) {
  return __builtin_amdgcn_ds_bpermute(source * 4, value);
}
SLIPWAY_INLINE uint32_t shuffle(LaneMask, uint32_t value, uint32_t source, uint32_t width) {
  return read_lane(value, (lane() & -width) | (source & (width - 1)));
}
SLIPWAY_INLINE uint32_t shuffle_down(LaneMask, uint32_t value, uint32_t distance, uint32_t width) {
  return read_lane(value, (lane() & (width - 1)) + distance < width ? lane() + distance : lane());
}

SLIPWAY_INLINE void block_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
SLIPWAY_INLINE void aligned_barrier() {
  asm volatile(SLIPWAY_NOTE_ALIGNED);
  block_barrier();
}
SLIPWAY_INLINE void partial_barrier(uint32_t) { __builtin_trap(); }

template <Scope scope>
SLIPWAY_INLINE void fence() {
  if constexpr (scope == Scope::team)
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
  else if constexpr (scope == Scope::device)
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent");
  else
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "");
}
SLIPWAY_INLINE void sequential_fence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

SLIPWAY_INLINE uint64_t nanoseconds() { return __builtin_readsteadycounter() * 10; }
SLIPWAY_INLINE void pause() { __builtin_amdgcn_s_sleep(1); }
SLIPWAY_INLINE int print(const char* format, void* arguments) {
  asm volatile(SLIPWAY_NOTE_PRINT : : "v"(format), "v"(arguments) : "memory");
  return 0;
}

SLIPWAY_INLINE void* heap_object(void* block, size_t bytes) {
  asm volatile(SLIPWAY_NOTE_HEAP_OBJECT : "+v"(block) : "v"(bytes));
  return block;
}
SLIPWAY_INLINE void* heap_block(void* object) {
  asm volatile(SLIPWAY_NOTE_HEAP_BLOCK : "+v"(object));
  return object;
}

}  // namespace slipway::target
