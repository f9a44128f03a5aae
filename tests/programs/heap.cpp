//! gpus | | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=1 blocks_of_every_size | ok
//! gpus | LIBOMPTARGET_HEAP_SIZE=4MiB LIBOMPTARGET_STACK_SIZE=32K LIBOMPTARGET_INFO=16 full_heap | ok: heap size is 4194304 bytes.*stack size is 32768 bytes
//! gpus | LIBOMPTARGET_STACK_SIZE=64K deep_recursion | ok
//! gpu | LIBOMPTARGET_HEAP_SIZE=6G more_than_four_gigabytes | ok
//! gpus | LIBOMPTARGET_HEAP_SIZE=900T | fails: LIBOMPTARGET_HEAP_SIZE asks for
//! gpus | LIBOMPTARGET_STACK_SIZE=1M | fails: LIBOMPTARGET_STACK_SIZE asks for 1 MiB .* allows 512 KiB
//! gpu virtual virtual64 | double_free | fails: not a live block of the device heap
#include "check.h"

namespace {

// One kernel allocates and fills, and another checks and frees.
void blocks_of_every_size() {
  constexpr int n = 3000;
  static int* blocks[n];
  int mistakes = 0;
  const auto count_of = [](int i) { return i % 100 == 0 ? 9000 + 7 * i : 1 + i % 50 * (i % 7); };
#pragma omp target data map(alloc : blocks)
  for (int round = 0; round < 2; ++round) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; ++i) {
      blocks[i] = i % 2 == 0 ? new int[count_of(i)] : static_cast<int*>(calloc(count_of(i), sizeof(int)));
      blocks[i][0] = blocks[i][count_of(i) - 1] = i;
    }
#pragma omp target teams distribute parallel for reduction(+ : mistakes)
    for (int i = n - 1; i >= 0; --i) {
      mistakes += blocks[i][0] != i || blocks[i][count_of(i) - 1] != i ||
                  reinterpret_cast<uintptr_t>(blocks[i]) % 16 != 0;
      if (i % 2 == 0)
        delete[] blocks[i];
      else
        free(blocks[i]);
    }
  }
  CHECK(mistakes == 0);
}

// Small blocks fill all of the 4 MiB, and once they are freed, one large block can.
void full_heap() {
  constexpr int n = 5000;
  static void* blocks[n];
  int taken = 0, large = 0;
#pragma omp target data map(alloc : blocks)
  {
#pragma omp target teams distribute parallel for reduction(+ : taken)
    for (int i = 0; i < n; ++i) taken += (blocks[i] = malloc(1024)) != nullptr;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; ++i) free(blocks[i]);
#pragma omp target map(large)
    large = (opaque(malloc(5 << 20)) == nullptr) + (opaque(malloc(4 << 20)) != nullptr) +
            (opaque(malloc(1)) == nullptr);
  }
  // Unoptimised, the reduction's own shared locals may take a few pages.
  CHECK(taken > 3500 && taken <= 4096 && large == 3);
}

void more_than_four_gigabytes() {
  int value = 0;
#pragma omp target map(value)
  if (char* block = opaque(static_cast<char*>(malloc(5UL << 30)))) value = block[(5UL << 30) - 1] = 7;
  CHECK(value == 7);
}

void double_free() {
#pragma omp target
  {
    void* block = opaque(malloc(10));
    free(block);
    free(opaque(block));  // NOLINT(clang-analyzer-unix.Malloc)
  }
}

int depth_of(int n) { return n == 0 ? 0 : opaque(depth_of(n - 1)) + 1; }

void check_depth(int depth) {
  int found = 0;
#pragma omp target map(found)
  found = depth_of(depth);
  CHECK(found == depth);
}
void default_stack() { check_depth(30); }
void deep_recursion() { check_depth(500); }

bool is_aligned(const void* pointer, size_t alignment) {
  return pointer != nullptr && reinterpret_cast<uintptr_t>(opaque(pointer)) % alignment == 0;
}

void allocators() {
  int right = 0;
#pragma omp target map(right)
  {
    auto* zeros = static_cast<int*>(omp_aligned_calloc(256, 100, sizeof(int), omp_default_mem_alloc));
    right += is_aligned(zeros, 256) && zeros[99] == 0;
    zeros[99] = 5;
    zeros = static_cast<int*>(omp_realloc(zeros, 1000 * sizeof(int)));
    right += zeros[99] == 5 && omp_realloc(zeros, 0) == nullptr && omp_alloc(0) == nullptr;

    omp_alloctrait_t traits[] = {
        {omp_atk_alignment, 128}, {omp_atk_pool_size, 1000}, {omp_atk_fallback, omp_atv_null_fb}};
    const omp_allocator_handle_t limited = omp_init_allocator(omp_default_mem_space, 3, traits);
    const omp_allocator_handle_t falls_back = omp_init_allocator(omp_default_mem_space, 2, traits);
    omp_set_default_allocator(limited);
    void* first = omp_alloc(600);
    right += is_aligned(first, 128) && omp_alloc(600) == nullptr && omp_get_default_allocator() == limited;
    omp_free(first);
    right += omp_alloc(600) != nullptr && is_aligned(omp_alloc(5000, falls_back), 128);
    omp_destroy_allocator(falls_back);

    int aligned[3];
#pragma omp allocate(aligned) allocator(omp_large_cap_mem_alloc) align(64)
    right += is_aligned(aligned, 64);
  }
  CHECK(right == 5);
}

bool is_in_shared_memory([[maybe_unused]] const void* pointer) {
#if defined(__NVPTX__)
  return __nvvm_isspacep_shared(pointer);
#elif defined(__AMDGCN__)
  return __builtin_amdgcn_is_shared((const void [[clang::address_space(0)]]*)pointer);
#else
  return false;
#endif
}

void team_allocators() {
  int mistakes = 0;
#pragma omp target teams num_teams(4) reduction(+ : mistakes)
  for (int round = 0; round < 20; ++round) {
    auto* tile = static_cast<int*>(omp_alloc(256 * sizeof(int), omp_pteam_mem_alloc));
    void* other = omp_alloc(100, omp_cgroup_mem_alloc);
    void* too_large = omp_alloc(1 << 20, omp_pteam_mem_alloc);
#pragma omp parallel for
    for (int i = 0; i < 256; ++i) tile[i] = i + round;
    mistakes += tile[255] != 255 + round || !is_in_shared_memory(tile) || !is_in_shared_memory(other) ||
                too_large == nullptr;
    for (void* block : {static_cast<void*>(tile), other, too_large}) omp_free(block);
  }
  CHECK(mistakes == 0);
}

}  // namespace

TEST_MAIN(CASE(blocks_of_every_size), NAMED_CASE(full_heap), NAMED_CASE(more_than_four_gigabytes),
          NAMED_CASE(double_free), CASE(default_stack), NAMED_CASE(deep_recursion), CASE(allocators),
          CASE(team_allocators))
