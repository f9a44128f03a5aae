// What the warm paths may cost, in calls of the driver and of operator new, and what the pool may keep.
//! mock | | ok
//! mock gpu | pool_gives_back | ok
//! mock gpu | growing_arrays | ok
//! gpu | memory_stays_flat | ok
//! gpu | mapped_memory_can_be_exported | ok
#include <malloc.h>

#include "driver.h"

namespace {

constexpr int n = 512;
double a[n], b[n];

// Polls and sleeps are left out, since their number depends on time.
template <class Work>
void expect_warm(Work work, long launches, long copies, long most_allocations) {
  work();
  const long allocations = call_driver<long>("mock_cuda_heap_allocations");
  long polls = 0, sleeps = 0, launched = 0, copied = 0;
  const long calls = calls_in("", [&] {
    polls = calls_in("cuStreamQuery", [&] {
      sleeps = calls_in(
          "cuEvent", [&] { launched = calls_in("cuLaunch", [&] { copied = calls_in("cuMemcpy", work); }); });
    });
  });
  CHECK(launched == launches && copied == copies && calls - polls - sleeps == launches + copies);
  CHECK(call_driver<long>("mock_cuda_heap_allocations") - allocations <= most_allocations);
}

void launch_on_present_data() {
#pragma omp target data map(a)
  expect_warm(
      [] {
#pragma omp target teams distribute parallel for
        for (int i = 0; i < n; ++i) a[i] += 1;
      },
      1, 0, 0);
  CHECK(a[n - 1] == 2);
}

void reduction_of_present_data() {
  for (double& each : b) each = 2;
#pragma omp target data map(to : b)
  expect_warm(
      [] {
        double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
        for (int i = 0; i < n; ++i) sum += b[i];
        CHECK(sum == 2 * n);
      },
      1, 0, 0);
}

void update() {
#pragma omp target data map(a)
  expect_warm(
      [] {
#pragma omp target update to(a)
      },
      0, 1, 0);
}

// Each way, eight objects take one copy. Each mapping is an allocation, and the table and the pool make a
// few.
void small_objects_travel_together() {
  static double c[8], d[8], e[8], f[8], g[8], h[8], i[8], j[8];
  expect_warm(
      [] {
#pragma omp target data map(c, d, e, f, g, h, i, j)
        {
        }
      },
      0, 2, 20);
}

struct Cell {
  double* values;
};
#pragma omp declare mapper(Cell cell) map(cell, cell.values[ : 3])

void deep_copy_takes_few_calls() {
  static Cell cells[100];
  for (int index = 0; index < 100; ++index) cells[index].values = a + 5 * index;
  const auto work = [] {
#pragma omp target map(cells[ : 100])
    cells[99].values[2] = 7;
  };
  work();
  CHECK(calls_in("cuLaunch", work) + calls_in("cuMemcpy", work) <= 5 && a[497] == 7);
}

void bookkeeping_is_small() {
  constexpr int count = 100'000;
  const Array<Cell> storage(count);
  const Array<double> values(4 * count);
  Cell* cells = storage.get();
  for (int index = 0; index < count; ++index) cells[index].values = values.get() + 4 * index;
  const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const size_t before = in_use();
#pragma omp target enter data map(to : cells[ : count])
  CHECK(omp_target_is_present(cells[count - 1].values, 0) && in_use() - before <= 200 * count);
#pragma omp target exit data map(release : cells[ : count])
}

// The host's side is never touched.
void map_for_a_moment([[maybe_unused]] size_t bytes) {
  [[maybe_unused]] const char* p = opaque(reinterpret_cast<char*>(1UL << 60));
#pragma omp target data map(alloc : p[ : bytes])
  CHECK(omp_target_is_present(p, 0));
}

void pool_gives_back() {
  const DeviceMemory before;
  map_for_a_moment(before.free / 10 * 9);
  void* other = nullptr;
  CHECK(call_driver<int>("cuMemAlloc_v2", &other, before.free / 100 * 85) == 0);
  CHECK(call_driver<int>("cuMemFree_v2", other) == 0);
  map_for_a_moment(before.total / 64);
  CHECK(omp_pause_resource(omp_pause_soft, 0) == 0);
  CHECK(DeviceMemory().free + before.total / 128 > before.free);
}

void growing_arrays() {
  for (size_t bytes = 1000, most = DeviceMemory().free / 100 * 98; bytes < most; bytes += bytes / 16)
    map_for_a_moment(bytes);
}

void mixed_regions(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    const int count = 1 + round * 37 % n;
    double sum = 0;
#pragma omp target enter data map(to : a[ : count])
#pragma omp target teams distribute parallel for map(a[ : count]) nowait depend(inout : a)
    for (int i = 0; i < count; ++i) a[i] = 1;
#pragma omp target teams distribute parallel for map(a[ : count]) map(from : b[ : count]) reduction(+ : sum) \
    depend(in : a)
    for (int i = 0; i < count; ++i) sum += b[i] = a[i];
#pragma omp target exit data map(from : a[ : count])
    CHECK(sum == count);
  }
}

void memory_stays_flat() {
  mixed_regions(10'000);
  const long host = resident_kilobytes();
  const DeviceMemory device;
  mixed_regions(250'000);
  CHECK(resident_kilobytes() - host < 2048 && DeviceMemory().free + (4 << 20) >= device.free);
}

void mapped_memory_can_be_exported() {
  char handle[64];
#pragma omp target data map(a)
  {
    make_primary_context_current();
    CHECK(call_driver<int>("cuIpcGetMemHandle", handle, omp_get_mapped_ptr(a, 0)) == 0);
  }
}

}  // namespace

TEST_MAIN(CASE(launch_on_present_data), CASE(reduction_of_present_data), CASE(update),
          CASE(small_objects_travel_together), CASE(deep_copy_takes_few_calls), CASE(bookkeeping_is_small),
          NAMED_CASE(pool_gives_back), NAMED_CASE(growing_arrays), NAMED_CASE(memory_stays_flat),
          NAMED_CASE(mapped_memory_can_be_exported))
