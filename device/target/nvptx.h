// NVIDIA GPUs from sm_70 on. Included by target.h alone.
#pragma once

extern "C" int vprintf(const char* format, void* arguments);  // The driver supplies it.

// Clang has no builtin for this register, and LLVM 19 no intrinsic.
#if __clang_major__ >= 22
extern "C" uint32_t read_dynamic_smem_size() asm("llvm.nvvm.read.ptx.sreg.dynamic_smem_size");
#else
SLIPWAY_INLINE uint32_t read_dynamic_smem_size() {
  uint32_t bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}
#endif

#define SLIPWAY_KERNEL __attribute__((nvptx_kernel))

namespace slipway::target {

inline constexpr uint32_t lane_count = protocol::nvptx_lanes;
inline constexpr bool has_partial_barrier = true;
inline constexpr bool lanes_progress_independently = true;
inline constexpr double timer_tick_seconds = 1e-6;  // Cards before Hopper update their timer this often.

SLIPWAY_INLINE uint32_t thread_index(int axis) {
  return axis == 0   ? __nvvm_read_ptx_sreg_tid_x()
         : axis == 1 ? __nvvm_read_ptx_sreg_tid_y()
                     : __nvvm_read_ptx_sreg_tid_z();
}
SLIPWAY_INLINE uint32_t block_size(int axis) {
  return axis == 0   ? __nvvm_read_ptx_sreg_ntid_x()
         : axis == 1 ? __nvvm_read_ptx_sreg_ntid_y()
                     : __nvvm_read_ptx_sreg_ntid_z();
}
SLIPWAY_INLINE uint32_t block_index(int axis) {
  return axis == 0   ? __nvvm_read_ptx_sreg_ctaid_x()
         : axis == 1 ? __nvvm_read_ptx_sreg_ctaid_y()
                     : __nvvm_read_ptx_sreg_ctaid_z();
}
SLIPWAY_INLINE uint32_t grid_size(int axis) {
  return axis == 0   ? __nvvm_read_ptx_sreg_nctaid_x()
         : axis == 1 ? __nvvm_read_ptx_sreg_nctaid_y()
                     : __nvvm_read_ptx_sreg_nctaid_z();
}
SLIPWAY_INLINE uint32_t lane() { return __nvvm_read_ptx_sreg_laneid(); }
SLIPWAY_INLINE uint32_t dynamic_shared_bytes() { return read_dynamic_smem_size(); }

SLIPWAY_INLINE LaneMask active_lanes() { return __nvvm_activemask(); }
SLIPWAY_INLINE LaneMask ballot(LaneMask lanes, bool vote) { return __nvvm_vote_ballot_sync(lanes, vote); }
SLIPWAY_INLINE void sync_lanes(LaneMask lanes) { __nvvm_bar_warp_sync(lanes); }

// PTX packs the segment's mask above the highest lane of a segment.
SLIPWAY_INLINE uint32_t segment_operand(uint32_t width) {
  return (lane_count - width) << 8 | (lane_count - 1);
}
SLIPWAY_INLINE uint32_t shuffle(LaneMask lanes, uint32_t value, uint32_t source, uint32_t width) {
  return __nvvm_shfl_sync_idx_i32(lanes, value, source, segment_operand(width));
}
SLIPWAY_INLINE uint32_t shuffle_down(LaneMask lanes, uint32_t value, uint32_t distance, uint32_t width) {
  return __nvvm_shfl_sync_down_i32(lanes, value, distance, segment_operand(width));
}

SLIPWAY_INLINE void aligned_barrier() { __syncthreads(); }
SLIPWAY_INLINE void block_barrier() { __nvvm_barrier_sync(0); }
SLIPWAY_INLINE void partial_barrier(uint32_t threads) { __nvvm_barrier_sync_cnt(1, threads); }

// Clang gives its own fences system scope here, whatever they ask for, and those are several times slower.
template <Scope scope>
SLIPWAY_INLINE void fence() {
  if constexpr (scope == Scope::team)
    asm volatile("fence.acq_rel.cta;" ::: "memory");
  else if constexpr (scope == Scope::device)
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
  else
    asm volatile("fence.acq_rel.sys;" ::: "memory");
}
SLIPWAY_INLINE void sequential_fence() { asm volatile("fence.sc.sys;" ::: "memory"); }

SLIPWAY_INLINE uint64_t nanoseconds() { return __nvvm_read_ptx_sreg_globaltimer(); }
SLIPWAY_INLINE void pause() { asm volatile("nanosleep.u32 64;"); }
SLIPWAY_INLINE int print(const char* format, void* arguments) { return vprintf(format, arguments); }

SLIPWAY_INLINE void* heap_object(void* block, size_t bytes) {
  asm volatile(SLIPWAY_NOTE_HEAP_OBJECT : "+l"(block) : "l"(bytes));
  return block;
}
SLIPWAY_INLINE void* heap_block(void* object) {
  asm volatile(SLIPWAY_NOTE_HEAP_BLOCK : "+l"(object));
  return object;
}

}  // namespace slipway::target
