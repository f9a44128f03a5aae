// The part of the CUDA driver API that we call, declared here so that building needs no toolkit.
// Names and values follow cuda.h of CUDA 12 and 13.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "support/address.h"
#include "support/error.h"

struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct CUevent_st;

namespace slipway::cuda {

using Context = CUctx_st*;
using ModuleHandle = CUmod_st*;
using Function = CUfunc_st*;
using Stream = CUstream_st*;
using Event = CUevent_st*;
using Uuid = std::array<std::uint8_t, 16>;

enum class Code : int {
  success = 0,
  out_of_memory = 2,
  not_initialized = 3,
  deinitialized = 4,
  stub_library = 34,
  no_device = 100,
  invalid_image = 200,
  no_binary_for_gpu = 209,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  launch_timeout = 702,
  context_destroyed = 709,
  hardware_stack_error = 714,
  illegal_instruction = 715,
  misaligned_address = 716,
  invalid_address_space = 717,
  invalid_pc = 718,
  launch_failed = 719,
};

enum class DeviceAttribute : int {
  multiprocessors = 16,
  threads_per_multiprocessor = 39,
  major = 75,
  minor = 76,
  pageable_memory_access = 88,
  concurrent_managed_access = 89,
  shared_bytes_per_block = 97,
};

enum class FunctionAttribute : int {
  max_threads = 0,
  static_shared_bytes = 1,
  local_bytes = 3,
  registers = 4,
  max_dynamic_shared_bytes = 8,
};

enum class PointerAttribute : int { memory_type = 2, range_start = 11, range_bytes = 12 };
enum class CaptureMode : int { relaxed = 2 };
enum class Limit : int { stack_bytes = 0 };
enum class MemoryType : unsigned { unknown = 0, host = 1, unified = 4 };

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_blocks_waiter = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned host_memory_portable_and_mapped = 3;
inline constexpr unsigned managed_attach_global = 1;

struct Copy3DSide {
  std::size_t x = 0, y = 0, z = 0, level = 0;
  MemoryType type = MemoryType::unified;
  const void* host = nullptr;
  DeviceAddress address{};
  void* array = nullptr;
  void* reserved = nullptr;
  std::size_t pitch = 0, height = 0;
};
struct Copy3D {
  Copy3DSide from, to;
  std::size_t width_bytes, height, depth;
};

// X(member, exported symbol, parameters). Every function returns a Code.
#define SLIPWAY_CUDA_FUNCTIONS(X)                                                                     \
  X(init, cuInit, (unsigned))                                                                         \
  X(driver_version, cuDriverGetVersion, (int*))                                                       \
  X(error_name, cuGetErrorName, (Code, const char**))                                                 \
  X(error_text, cuGetErrorString, (Code, const char**))                                               \
  X(device_count, cuDeviceGetCount, (int*))                                                           \
  X(device_at, cuDeviceGet, (int*, int))                                                              \
  X(device_name, cuDeviceGetName, (char*, int, int))                                                  \
  X(device_uuid, cuDeviceGetUuid_v2, (Uuid*, int))                                                    \
  X(device_memory, cuDeviceTotalMem_v2, (std::size_t*, int))                                          \
  X(device_attribute, cuDeviceGetAttribute, (int*, DeviceAttribute, int))                             \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, (Context*, int))                                \
  X(context_id, cuCtxGetId, (Context, unsigned long long*))                                           \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (CaptureMode*))                         \
  X(get_context, cuCtxGetCurrent, (Context*))                                                         \
  X(set_context, cuCtxSetCurrent, (Context))                                                          \
  X(wait_for_context, cuCtxSynchronize, ())                                                           \
  X(get_limit, cuCtxGetLimit, (std::size_t*, Limit))                                                  \
  X(set_limit, cuCtxSetLimit, (Limit, std::size_t))                                                   \
  X(load_module, cuModuleLoadData, (ModuleHandle*, const void*))                                      \
  X(unload_module, cuModuleUnload, (ModuleHandle))                                                    \
  X(find_function, cuModuleGetFunction, (Function*, ModuleHandle, const char*))                       \
  X(find_global, cuModuleGetGlobal_v2, (DeviceAddress*, std::size_t*, ModuleHandle, const char*))     \
  X(function_attribute, cuFuncGetAttribute, (int*, FunctionAttribute, Function))                      \
  X(set_function_attribute, cuFuncSetAttribute, (Function, FunctionAttribute, int))                   \
  X(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor, (int*, Function, int, std::size_t))       \
  X(memory_info, cuMemGetInfo_v2, (std::size_t*, std::size_t*))                                       \
  X(allocate, cuMemAlloc_v2, (DeviceAddress*, std::size_t))                                           \
  X(allocate_managed, cuMemAllocManaged, (DeviceAddress*, std::size_t, unsigned))                     \
  X(allocate_pinned, cuMemHostAlloc, (void**, std::size_t, unsigned))                                 \
  X(free, cuMemFree_v2, (DeviceAddress))                                                              \
  X(free_pinned, cuMemFreeHost, (void*))                                                              \
  X(pin, cuMemHostRegister_v2, (void*, std::size_t, unsigned))                                        \
  X(unpin, cuMemHostUnregister, (void*))                                                              \
  X(pointer_attributes, cuPointerGetAttributes, (unsigned, PointerAttribute*, void**, DeviceAddress)) \
  X(upload, cuMemcpyHtoDAsync_v2, (DeviceAddress, const void*, std::size_t, Stream))                  \
  X(download, cuMemcpyDtoHAsync_v2, (void*, DeviceAddress, std::size_t, Stream))                      \
  X(copy, cuMemcpyAsync, (DeviceAddress, DeviceAddress, std::size_t, Stream))                         \
  X(copy_3d, cuMemcpy3DAsync_v2, (const Copy3D*, Stream))                                             \
  X(fill, cuMemsetD8Async, (DeviceAddress, unsigned char, std::size_t, Stream))                       \
  X(create_stream, cuStreamCreate, (Stream*, unsigned))                                               \
  X(destroy_stream, cuStreamDestroy_v2, (Stream))                                                     \
  X(query_stream, cuStreamQuery, (Stream))                                                            \
  X(wait_for_stream, cuStreamSynchronize, (Stream))                                                   \
  X(create_event, cuEventCreate, (Event*, unsigned))                                                  \
  X(destroy_event, cuEventDestroy_v2, (Event))                                                        \
  X(record_event, cuEventRecord, (Event, Stream))                                                     \
  X(query_event, cuEventQuery, (Event))                                                               \
  X(wait_for_event, cuEventSynchronize, (Event))                                                      \
  X(time_between, cuEventElapsedTime, (float*, Event, Event))                                         \
  X(launch, cuLaunchKernel,                                                                           \
    (Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream, void**,  \
     void**))

struct Driver {
#define SLIPWAY_DECLARE(member, symbol, parameters) \
  Code(*member) parameters = nullptr;  // NOLINT(*-parentheses)
  SLIPWAY_CUDA_FUNCTIONS(SLIPWAY_DECLARE)
#undef SLIPWAY_DECLARE

  // `action` completes the sentence "CUDA could not ...".
  Status check(Code code, std::string_view action) const {
    if (code == Code::success) [[likely]]
      return {};
    return describe(code, action);
  }
  [[nodiscard]] Error describe(Code code, std::string_view action) const;
};

// Opens libcuda for good.
Result<Driver> open_driver();

}  // namespace slipway::cuda
