// Looks at the CUDA driver that the runtime has opened, be it NVIDIA's or the mock.
#pragma once

#include <dlfcn.h>

#include "check.h"

template <class Result, class... Arguments>
Result call_driver(const char* name, Arguments... arguments) {
  void* function = dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name);
  CHECK(function != nullptr);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

inline void make_primary_context_current() {
  void* context = nullptr;
  CHECK(call_driver<int>("cuDevicePrimaryCtxRetain", &context, 0) == 0);
  CHECK(call_driver<int>("cuCtxSetCurrent", context) == 0);
}

struct DeviceMemory {
  size_t free = 0, total = 0;
  DeviceMemory() {
    make_primary_context_current();
    CHECK(call_driver<int>("cuMemGetInfo_v2", &free, &total) == 0);
  }
};

// Only the mock counts. These are the calls, of functions whose names start with `prefix`, that `work` makes.
template <class Work>
long calls_in(const char* prefix, Work work) {
  const long before = call_driver<long>("mock_cuda_calls", prefix);
  work();
  return call_driver<long>("mock_cuda_calls", prefix) - before;
}

inline long resident_kilobytes() {
  long pages = 0;
  FILE* status = fopen("/proc/self/statm", "r");
  CHECK(fscanf(status, "%*s %ld", &pages) == 1);
  fclose(status);
  return 4 * pages;
}
