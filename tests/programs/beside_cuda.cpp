// A program that calls CUDA itself.
//! gpu mock | | ok
//! gpu mock | SLIPWAY_DEFER=1 | ok
//! gpu | graph_capture_survives | ok
//! gpu | stream_reads_unmapped_memory | ok
//! mock | one_wait_frees_many_blocks | ok
//! mock | MOCK_CUDA_CONCURRENT_ACCESS=0 driver_sees_every_wait | ok
//! gpu mock | reset_at_the_end | ok
//! gpu mock | offload_after_reset | fails: target .*the GPU was reset.*remedy: reset it only after
#include <unistd.h>

#include <set>
#include <vector>

#include "driver.h"

namespace {

template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
  CHECK(call_driver<int>(name, arguments...) == 0);
}

void* current_context() {
  void* context = nullptr;
  cuda("cuCtxGetCurrent", &context);
  return context;
}

void* create_stream() {
  void* stream = nullptr;
  make_primary_context_current();
  cuda("cuStreamCreate", &stream, 1U);
  return stream;
}

void thread_state_is_left_alone() {
  CHECK(current_context() == nullptr);
  omp_target_free(omp_target_alloc(64 << 20, 0), 0);
  CHECK(runs_on_device() && current_context() == nullptr);
  int mode = 0;
  cuda("cuThreadExchangeStreamCaptureMode", &mode);
  CHECK(mode == 0);
}

void interop_of_both_types_has_a_stream() {
  omp_interop_t both = omp_interop_none, plain = omp_interop_none;
#pragma omp interop init(target, targetsync : both)
#pragma omp interop init(target : plain)
  void* stream = omp_get_interop_ptr(both, omp_ipr_targetsync, nullptr);
  CHECK(stream != nullptr && omp_get_interop_ptr(both, omp_ipr_device_context, nullptr) != nullptr);
  CHECK(omp_get_interop_ptr(plain, omp_ipr_targetsync, nullptr) == nullptr);
  cuda("cuStreamSynchronize", stream);
#pragma omp interop destroy(both)
#pragma omp interop destroy(plain)
}

// The capture spans a pending task, this thread's own constructs, and the freeing of idle memory.
void graph_capture_survives() {
  void* stream = create_stream();
  void* target = omp_target_alloc(256, 0);
  omp_target_free(omp_target_alloc(256 << 20, 0), 0);
  unsigned value = 1;
#pragma omp target nowait map(value)
  for (unsigned i = 0; i < 20'000'000; ++i) value = value * value + 2 * (i % 2);
  cuda("cuStreamBeginCapture_v2", stream, 0);
  cuda("cuMemsetD8Async", target, 0, size_t{256}, stream);
  CHECK(runs_on_device());
  usleep(3'300'000);
#pragma omp taskwait
  void* graph = nullptr;
  cuda("cuStreamEndCapture", stream, &graph);
  CHECK(graph != nullptr && value % 2 == 1);
}

void stream_reads_unmapped_memory() {
  void* stream = create_stream();
  for (const size_t count : {100, 1 << 20}) {
    std::vector<int> ones(count, 1), twos(count, 2);
    int *first = ones.data(), *second = twos.data(), *copy = nullptr;
    cuda("cuMemHostAlloc", &copy, count * sizeof(int), 0U);
#pragma omp target data map(to : first[ : count]) use_device_ptr(first)
    {
      cuda("cuLaunchHostFunc", stream, +[](void*) { usleep(200'000); }, nullptr);
      cuda("cuMemcpyDtoHAsync_v2", copy, first, count * sizeof(int), stream);
    }
#pragma omp target data map(to : second[ : count])
    cuda("cuStreamSynchronize", stream);
    CHECK_EACH(i, count, copy[i] == 1);
  }
}

void one_wait_frees_many_blocks() {
  std::set<void*> seen;
  CHECK(calls_in("cuMemFree", [&] {
          for (int round = 0; round < 100; ++round) {
            void* block = omp_target_alloc(100, 0);
            CHECK(seen.insert(block).second);
            omp_target_free(block, 0);
          }
        }) == 0);
  void* large = omp_target_alloc(16 << 20, 0);
  omp_target_free(large, 0);
  CHECK(calls_in("cuMemFree", [&] { CHECK(omp_target_alloc(16 << 20, 0) == large); }) == 1);
}

void driver_sees_every_wait() {
  const auto launch = [] {
#pragma omp target
    opaque(0);
  };
  launch();
  for (int round = 0; round < 20; ++round) CHECK(calls_in("cuStreamQuery", launch) > 0);
}

void reset_at_the_end() {
  static int value = 1;
  void* block = omp_target_alloc(100, 0);
#pragma omp target enter data map(to : value)
  cuda("cuDevicePrimaryCtxReset_v2", 0);
  omp_target_free(block, 0);
#pragma omp target exit data map(delete : value)
}

void offload_after_reset() {
  cuda("cuDevicePrimaryCtxReset_v2", 0);
  create_stream();
  runs_on_device();
}

}  // namespace

TEST_MAIN(CASE(thread_state_is_left_alone), CASE(interop_of_both_types_has_a_stream),
          NAMED_CASE(graph_capture_survives), NAMED_CASE(stream_reads_unmapped_memory),
          NAMED_CASE(one_wait_frees_many_blocks), NAMED_CASE(driver_sees_every_wait),
          NAMED_CASE(reset_at_the_end), NAMED_CASE(offload_after_reset))
