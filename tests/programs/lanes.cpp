//! gpus | | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=1 | ok
//! gpus | LIBOMPTARGET_SHARED_MEMORY_SIZE=1 one_byte_from_the_setting | ok
//! gpus | too_much_shared_memory | fails: asks for 1000000 bytes of dynamic shared memory, and [0-9]+ are available.*kernel: .*too_much
#include <ompx.h>

#include "check.h"

extern "C" {
void* __kmpc_get_dynamic_shared();  // NOLINT(*-reserved-identifier)
void* llvm_omp_get_dynamic_shared();
#if defined(__NVPTX__) || defined(__AMDGCN__)
int __kmpc_shuffle_int32(int value, short distance, short width);    // NOLINT(*-reserved-identifier)
long __kmpc_shuffle_int64(long value, short distance, short width);  // NOLINT(*-reserved-identifier)
#endif
}

namespace {

int mistakes_among_lanes() {
  int mistakes = 0;
#if defined(__NVPTX__) || defined(__AMDGCN__)
  const int lanes = static_cast<int>(__warpSize());
  const int lane = static_cast<int>(__gpu_lane_id());
  const uint64_t all = ~uint64_t{0} >> (64 - lanes);
  const auto source = [&](int distance, int width) {
    return lane % width + distance < width ? lane + distance : lane;
  };
  constexpr long high = 1L << 40;
  mistakes += ompx_shfl_down_sync_i(all, lane, 3, lanes) != source(3, lanes);
  mistakes += ompx_shfl_down_sync_l(all, lane * high + lane, 5, 8) != source(5, 8) * (high + 1);
  mistakes += ompx_shfl_down_sync_f(all, lane * 0.5F, 1, 4) != source(1, 4) * 0.5F;
  mistakes += ompx_shfl_down_sync_d(all, lane * 0.1, 9, 16) != source(9, 16) * 0.1;
  mistakes += __kmpc_shuffle_int32(lane, 2, 16) != source(2, 16);
  mistakes += __kmpc_shuffle_int64(lane * high, 7, lanes) != source(7, lanes) * high;
  mistakes += ompx_ballot_sync(all, lane % 2) != (all & 0xaaaaaaaaaaaaaaaa);
  mistakes += __gpu_shuffle_idx_u32(all, 3, lane, 8) != lane / 8 * 8 + 3U;
  if (lane < 5) mistakes += ompx_ballot_sync(0x1f, 1) != 0x1f || __gpu_lane_mask() != 0x1f;
#endif
  return mistakes;
}

void shuffles() {
  int mistakes = 0;
#pragma omp target parallel num_threads(128) reduction(+ : mistakes)
  mistakes += mistakes_among_lanes();
#pragma omp target teams ompx_bare num_teams(2) thread_limit(8, 4, 4) map(mistakes)
  if (mistakes_among_lanes() != 0) mistakes = 1;
  CHECK(mistakes == 0);
}

[[gnu::noinline]] void add_to(int* place, int value) { *opaque(place) += value; }

// Its local escapes, so the function needs the runtime's state.
int plus_one(int value) {
  int local = value;
  add_to(&local, 1);
  return local;
}

void three_dimensional_grid() {
  constexpr int threads = 4 * 3 * 5;
  int reversed[2 * 3 * 2 * threads];
#pragma omp target teams ompx_bare num_teams(2, 3, 2) thread_limit(4, 3, 5) \
    ompx_dyn_cgroup_mem(threads * sizeof(int)) map(from : reversed)
  {
    const int thread =
        (ompx::thread_id_z() * ompx::block_dim_y() + ompx::thread_id_y()) * ompx::block_dim_x() +
        ompx::thread_id_x();
    const int block = (ompx::block_id_z() * ompx::grid_dim_y() + ompx::block_id_y()) * ompx::grid_dim_x() +
                      ompx::block_id_x();
    auto* shared = static_cast<int*>(llvm_omp_target_dynamic_shared_alloc());
    shared[thread] = plus_one(block * threads + thread);
    ompx_sync_block_acq_rel();
    reversed[block * threads + thread] = shared[threads - 1 - thread];
  }
  CHECK_EACH(i, 12 * threads, reversed[i] == i / threads * threads + threads - i % threads);
}

void check_dynamic_shared(int bytes) {
  int mistakes = 0;
#pragma omp target teams num_teams(3) ompx_dyn_cgroup_mem(bytes) reduction(+ : mistakes)
  {
    auto* shared = static_cast<unsigned char*>(llvm_omp_target_dynamic_shared_alloc());
    const int team = plus_one(omp_get_team_num());
    const int count = bytes > 0 ? bytes : 1;
    mistakes += shared != __kmpc_get_dynamic_shared() || shared != llvm_omp_get_dynamic_shared() ||
                reinterpret_cast<uintptr_t>(shared) % 16 != 0;
#pragma omp parallel for
    for (int i = 0; i < count; ++i) shared[i] = plus_one(i + team) % 251;
#pragma omp parallel for reduction(+ : mistakes)
    for (int i = count - 1; i >= 0; --i) mistakes += shared[i] != (i + team + 1) % 251;
  }
  CHECK(mistakes == 0 && llvm_omp_get_dynamic_shared() == nullptr && __kmpc_get_dynamic_shared() == nullptr);
}

void dynamic_shared_memory() {
  for (const int bytes : {1, 1000, 60'000}) check_dynamic_shared(bytes);
}
void one_byte_from_the_setting() { check_dynamic_shared(0); }

void too_much_shared_memory() {
#pragma omp target ompx_dyn_cgroup_mem(1'000'000)
  {
  }
}

}  // namespace

TEST_MAIN(CASE(shuffles), CASE(three_dimensional_grid), CASE(dynamic_shared_memory),
          NAMED_CASE(one_byte_from_the_setting), NAMED_CASE(too_much_shared_memory))
