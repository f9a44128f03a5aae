// A stand-in for libcuda.so.1 over the virtual GPU, so that the CUDA back end, the pool and the merging of
// copies run with no GPU. Preload it into a program that was built for `virtual`.
//
// MOCK_CUDA_FAIL_AT=N makes the Nth call fail with MOCK_CUDA_ERROR. MOCK_CUDA_SM is the chip that images
// claim, and MOCK_CUDA_CONCURRENT_ACCESS=0 a device that has no concurrent managed access.
#pragma once

#include <elf.h>

#include <cstdint>

namespace slipway::mock {

// Makes bitcode look like a cubin.
struct Disguise {
  Elf64_Ehdr header;
  std::uint64_t bitcode_bytes;
};

// What the mock itself allocates is not counted.
inline thread_local bool is_in_driver = false;

long setting(const char* name, long otherwise);

}  // namespace slipway::mock
