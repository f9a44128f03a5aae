// Compiles only if our declarations of the CUDA driver agree with the toolkit's.
#include <cuda.h>

#include "backends/cuda/driver.h"

using namespace slipway::cuda;

template <class... Ours, class... Theirs>
consteval bool is_called_alike(Code (*)(Ours...), CUresult (*)(Theirs...)) {
  return ((sizeof(Ours) == sizeof(Theirs) &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>) &&
          ...);
}

#define CHECK_FUNCTION(member, symbol, parameters) \
  static_assert(is_called_alike(Driver{}.member, decltype(&symbol){}));
SLIPWAY_CUDA_FUNCTIONS(CHECK_FUNCTION)

#define SAME(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs));
SAME(Code::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY)
SAME(Code::deinitialized, CUDA_ERROR_DEINITIALIZED)
SAME(Code::not_initialized, CUDA_ERROR_NOT_INITIALIZED)
SAME(Code::context_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED)
SAME(Code::stub_library, CUDA_ERROR_STUB_LIBRARY)
SAME(Code::no_device, CUDA_ERROR_NO_DEVICE)
SAME(Code::invalid_image, CUDA_ERROR_INVALID_IMAGE)
SAME(Code::no_binary_for_gpu, CUDA_ERROR_NO_BINARY_FOR_GPU)
SAME(Code::not_found, CUDA_ERROR_NOT_FOUND)
SAME(Code::not_ready, CUDA_ERROR_NOT_READY)
SAME(Code::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS)
SAME(Code::launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT)
SAME(Code::hardware_stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR)
SAME(Code::launch_failed, CUDA_ERROR_LAUNCH_FAILED)
SAME(DeviceAttribute::multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
SAME(DeviceAttribute::threads_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)
SAME(DeviceAttribute::major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
SAME(DeviceAttribute::minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
SAME(DeviceAttribute::pageable_memory_access, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)
SAME(DeviceAttribute::shared_bytes_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
SAME(FunctionAttribute::max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
SAME(FunctionAttribute::static_shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
SAME(FunctionAttribute::local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
SAME(FunctionAttribute::registers, CU_FUNC_ATTRIBUTE_NUM_REGS)
SAME(FunctionAttribute::max_dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
SAME(PointerAttribute::memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
SAME(PointerAttribute::range_start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
SAME(PointerAttribute::range_bytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE)
SAME(DeviceAttribute::concurrent_managed_access, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)
SAME(CaptureMode::relaxed, CU_STREAM_CAPTURE_MODE_RELAXED)
SAME(event_blocks_waiter, CU_EVENT_BLOCKING_SYNC)
SAME(Limit::stack_bytes, CU_LIMIT_STACK_SIZE)
SAME(MemoryType::host, CU_MEMORYTYPE_HOST)
SAME(MemoryType::unified, CU_MEMORYTYPE_UNIFIED)
SAME(stream_non_blocking, CU_STREAM_NON_BLOCKING)
SAME(event_without_timing, CU_EVENT_DISABLE_TIMING)
SAME(host_memory_portable_and_mapped, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)
SAME(host_memory_portable_and_mapped, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)
SAME(managed_attach_global, CU_MEM_ATTACH_GLOBAL)
SAME(sizeof(Copy3D), sizeof(CUDA_MEMCPY3D))
SAME(offsetof(Copy3D, from.address), offsetof(CUDA_MEMCPY3D, srcDevice))
SAME(offsetof(Copy3D, to.pitch), offsetof(CUDA_MEMCPY3D, dstPitch))
SAME(offsetof(Copy3D, width_bytes), offsetof(CUDA_MEMCPY3D, WidthInBytes))
