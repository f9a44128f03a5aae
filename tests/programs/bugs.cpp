// Programs with the bugs that the virtual GPU must find.
//! virtual virtual64 | unmapped | fails: team 0, thread 0, at .*bugs.cpp:[0-9]+: read of 4 bytes .* never mapped.*kernel: .*unmapped.*given 'p
//! virtual virtual64 | past_the_end | fails: bugs.cpp:[0-9]+: write of 4 bytes .*past the end.*0 bytes past the end of 'a\[ ?: ?100\]'
//! virtual virtual64 | pointer_in_a_struct | fails: never mapped.*by its host address: 0 bytes into 'values'
//! virtual virtual64 | after_unmapping | fails: in freed device memory.*copy of 'a', whose mapping has ended
//! virtual virtual64 | heap_overrun | fails: past the end of a block from the device's malloc of 10 bytes
//! virtual virtual64 | heap_use_after_free | fails: in freed device memory
//! virtual virtual64 | shared_overrun | fails: outside the team's shared memory
//! virtual virtual64 | partial_barrier | fails: at .*bugs.cpp:[0-9]+: deadlock: only part of the team.*threads 0 to 4 wait at a barrier
//! virtual virtual64 | partial_barrier_in_generic_kernel | fails: deadlock
//! virtual virtual64 | endless_wait | fails: deadlock: threads wait in a loop
//! virtual virtual64 | trap | fails: bugs.cpp:[0-9]+: the thread executed a trap
//! virtual virtual64 | stack_overflow | fails: stack overflow.*raise LIBOMPTARGET_STACK_SIZE
//! virtual virtual64 | unknown_assembly | fails: does not emulate the inline assembly 'no_such_instruction'
//! virtual virtual64 | host_function | fails: not a function of this device image
//! virtual virtual64 | copy_past_the_end | fails: omp_target_memcpy.*not within one live device allocation
//! virtual virtual64 | fresh_memory_is_poisoned | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=5 seeds_bring_out_races | ok
//! gpu mock | wild_pointer | fails: bugs.cpp:[0-9]+ .*illegal memory access.*kernel: .*wild_pointer.*given 'p.*no mapped data
//! gpu | stack_overflow | fails: kernel: .*stack_overflow.*raise LIBOMPTARGET_STACK_SIZE
#include "check.h"

namespace {

int read_on_device(const int* p) {
  int value = 0;
#pragma omp target map(from : value) is_device_ptr(p)
  value = *p;
  return value;
}

void unmapped() {
  int a[4] = {}, value = 0;
  const int* p = a;
#pragma omp target map(from : value)
  value = p[1];
}

void wild_pointer() {
  int* p = opaque(reinterpret_cast<int*>(0x1230));
#pragma omp target
  p[1] = 1;
}

void past_the_end() {
  const Array<int> storage(200);
  int* a = storage.get();
#pragma omp target teams distribute parallel for map(a[ : 100])
  for (int i = 0; i <= 100; ++i) a[i] = i;
}

void pointer_in_a_struct() {
  int values[4] = {};
  struct {
    int* p;
  } holder{values};
#pragma omp target map(holder, values)
  holder.p[0] = 1;
}

void after_unmapping() {
  int a[4] = {};
  const int* stale = nullptr;
#pragma omp target data map(a)
  stale = static_cast<int*>(omp_get_mapped_ptr(a, 0));
  read_on_device(stale);
}

void heap_overrun() {
#pragma omp target
  opaque(static_cast<char*>(malloc(10)))[10] = 1;
}

void heap_use_after_free() {
#pragma omp target
  {
    void* block = opaque(malloc(10));
    free(block);
    *opaque(static_cast<volatile char*>(block)) = 1;  // NOLINT(clang-analyzer-unix.Malloc)
  }
}

void shared_overrun() {
#pragma omp target ompx_dyn_cgroup_mem(64)
  static_cast<volatile char*>(llvm_omp_target_dynamic_shared_alloc())[opaque(-1)] = 1;
}

void skip_barrier() {
  if (omp_get_thread_num() < 5) {
#pragma omp barrier
  }
}

void partial_barrier() {
#pragma omp target parallel num_threads(128)
  skip_barrier();
}

void partial_barrier_in_generic_kernel() {
#pragma omp target
  {
    omp_set_dynamic(0);
#pragma omp parallel num_threads(128)
    skip_barrier();
  }
}

void endless_wait() {
  int flag = 0;
#pragma omp target teams num_teams(2) map(flag)
  for (int seen = 0; seen == 0;) {
#pragma omp atomic read
    seen = flag;
  }
}

void trap() {
#pragma omp target
  __builtin_trap();
}

int depth_of(int n) { return n == 0 ? 0 : opaque(depth_of(n - 1)) + 1; }

void stack_overflow() {
#pragma omp target
  opaque(depth_of(opaque(1'000'000)));
}

void unknown_assembly() {
#pragma omp target
  {
#if __CUDA_ARCH__ == 800 || defined(__AMDGCN__)
    asm volatile("no_such_instruction");
#endif
  }
}

void host_function() {
  int (*const function)() = opaque(&rand);
#pragma omp target firstprivate(function)
  function();
}

void copy_past_the_end() {
  char bytes[20] = {};
  omp_target_memcpy(omp_target_alloc(10, 0), bytes, sizeof bytes, 0, 0, 0, omp_get_initial_device());
}

void fresh_memory_is_poisoned() {
  double never_set = 1;
  float shared = 1;
#pragma omp target map(from : never_set, shared) ompx_dyn_cgroup_mem(16)
  shared = *static_cast<volatile float*>(llvm_omp_target_dynamic_shared_alloc());
  CHECK(__builtin_isnan(never_set) && __builtin_isnan(shared));
}

int racy_count() {
  int count = 0;
#pragma omp target teams distribute parallel for map(count)
  for (int i = 0; i < 1000; ++i) ++count;
  return count;
}

void seeds_bring_out_races() {
  const int count = racy_count();
  CHECK(count < 1000 && racy_count() == count);
}

}  // namespace

TEST_MAIN(NAMED_CASE(unmapped), NAMED_CASE(wild_pointer), NAMED_CASE(past_the_end),
          NAMED_CASE(pointer_in_a_struct), NAMED_CASE(after_unmapping), NAMED_CASE(heap_overrun),
          NAMED_CASE(heap_use_after_free), NAMED_CASE(shared_overrun), NAMED_CASE(partial_barrier),
          NAMED_CASE(partial_barrier_in_generic_kernel), NAMED_CASE(endless_wait), NAMED_CASE(trap),
          NAMED_CASE(stack_overflow), NAMED_CASE(unknown_assembly), NAMED_CASE(host_function),
          NAMED_CASE(copy_past_the_end), NAMED_CASE(fresh_memory_is_poisoned),
          NAMED_CASE(seeds_bring_out_races))
