#include "backends/cuda/driver.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "backends/virtual/entry.h"
#include "support/sizes.h"
#include "tests/mock_cuda/mock.h"

using namespace slipway;
using namespace slipway::cuda;
using backend::MemoryKind;

struct CUfunc_st {
  std::unique_ptr<backend::Kernel> kernel;
};
struct CUmod_st {
  std::unique_ptr<backend::Module> module;
  std::map<std::string, CUfunc_st> functions;
};
struct CUstream_st {
  std::unique_ptr<backend::Queue> queue;
  std::size_t marks = 0;
  std::size_t stamps = 0;
};
struct CUevent_st {
  unsigned flags;
  Stream stream = nullptr;
  std::size_t number = 0;
};

namespace {

constexpr std::size_t memory_bytes = 2 * gib;
constexpr auto invalid_value = static_cast<Code>(1);
const long failing_call = mock::setting("MOCK_CUDA_FAIL_AT", 0);

thread_local Context current_context = nullptr;
thread_local CaptureMode capture_mode{};

struct State {
  backend::Devices devices;
  std::mutex mutex;
  std::map<std::string_view, long> calls;
  long call_count = 0;
  std::map<DeviceAddress, std::pair<MemoryKind, std::size_t>> allocations;
  std::atomic<std::size_t> used_bytes = 0;
  std::atomic<unsigned long long> context_id = 1;
  std::size_t stack_bytes = kib;
  std::mutex streams_mutex;
  std::set<Stream> streams;
};

State& state() {
  static auto* const kept = new State;
  return *kept;
}
backend::Device& gpu() { return *state().devices.front(); }

template <class T>
Code code_of(const Result<T>& result) {
  if (result) return Code::success;
  return result.error().code == Errc::kernel_fault ? Code::illegal_address : invalid_value;
}

template <class Work>
Code call(std::string_view name, Work work) {
  // The real driver would use another library's context, or end its graph capture.
  if ((name == "cuMemHostAlloc" || name == "cuStreamQuery") &&
      (current_context != reinterpret_cast<Context>(&state()) || capture_mode != CaptureMode::relaxed))
    std::abort();
  mock::is_in_driver = true;
  std::unique_lock lock(state().mutex);
  ++state().calls[name];
  const bool fails = ++state().call_count == failing_call;
  lock.unlock();
  Code code = Code::success;
  if (fails) {
    std::fprintf(stderr, "mock: %s fails\n", name.data());
    code = static_cast<Code>(mock::setting("MOCK_CUDA_ERROR", 999));
  } else if constexpr (std::is_void_v<decltype(work())>) {
    work();
  } else {
    code = work();
  }
  mock::is_in_driver = false;
  return code;
}

Code allocate(MemoryKind kind, DeviceAddress* address, std::size_t bytes) {
  if (bytes > memory_bytes - state().used_bytes) return Code::out_of_memory;
  *address = gpu().allocate(kind, bytes).value();
  state().used_bytes += bytes;
  const std::scoped_lock lock(state().mutex);
  state().allocations[*address] = {kind, bytes};
  return Code::success;
}

void wait_for_all_streams() {
  const std::scoped_lock lock(state().streams_mutex);
  for (Stream stream : state().streams)
    while (!stream->queue->is_idle()) std::this_thread::yield();
}

Code release(DeviceAddress address) {
  wait_for_all_streams();
  const std::scoped_lock lock(state().mutex);
  const auto allocation = state().allocations.extract(address);
  if (allocation.empty()) std::abort();
  gpu().free(allocation.mapped().first, address);
  state().used_bytes -= allocation.mapped().second;
  return Code::success;
}

void start() {
  if (!state().devices.empty()) return;
  void* library = dlopen(virtual_gpu::library_name, RTLD_NOW | RTLD_LOCAL);
  reinterpret_cast<virtual_gpu::Entry>(dlsym(library, virtual_gpu::entry_name))(*parse_settings(environ),
                                                                                state().devices);
  (void)gpu().start();
}

int attribute(DeviceAttribute which) {
  const backend::DeviceInfo& info = gpu().info();
  const std::map<DeviceAttribute, std::size_t> values{
      {DeviceAttribute::multiprocessors, info.multiprocessors},
      {DeviceAttribute::threads_per_multiprocessor, info.threads_per_multiprocessor},
      {DeviceAttribute::major, 8},
      {DeviceAttribute::minor, 0},
      {DeviceAttribute::concurrent_managed_access, mock::setting("MOCK_CUDA_CONCURRENT_ACCESS", 1)},
      {DeviceAttribute::pageable_memory_access, 0},
      {DeviceAttribute::shared_bytes_per_block, info.shared_bytes_per_team}};
  return static_cast<int>(values.at(which));
}

int attribute(FunctionAttribute which, const backend::KernelInfo& info) {
  const std::map<FunctionAttribute, std::uint32_t> values{
      {FunctionAttribute::max_threads, info.max_threads},
      {FunctionAttribute::static_shared_bytes, info.static_shared_bytes},
      {FunctionAttribute::local_bytes, info.frame_bytes},
      {FunctionAttribute::registers, 32}};
  return static_cast<int>(values.at(which));
}

Code load(ModuleHandle* handle, const mock::Disguise& image) {
  auto module = gpu().load({as_host_address(&image + 1), image.bitcode_bytes});
  if (module) *handle = new CUmod_st{std::move(*module), {}};
  return module ? Code::success : Code::invalid_image;
}

Code find(Function* function, CUmod_st& module, const char* name) {
  auto kernel = module.module->kernel(name);
  if (kernel) *function = &(module.functions[name] = {std::move(*kernel)});
  return kernel ? Code::success : Code::not_found;
}

Code find(DeviceAddress* address, std::size_t* bytes, CUmod_st& module, const char* name) {
  const auto global = module.module->global(name).value();
  if (global) *address = global->address, *bytes = global->bytes;
  return global ? Code::success : Code::not_found;
}

// Only pinned memory is ever asked about.
void describe(unsigned count, void** answers, DeviceAddress address) {
  if (!gpu().is_pinned(as_pointer(address), 1)) return;
  *static_cast<MemoryType*>(answers[0]) = MemoryType::host;
  if (count == 1) return;
  *static_cast<DeviceAddress*>(answers[1]) = address;
  auto& bytes = *static_cast<std::size_t*>(answers[2]);
  for (std::size_t step = gib; step > 0; step /= 2)
    if (gpu().is_pinned(as_pointer(address), bytes + step)) bytes += step;
}

void create(Stream* stream) {
  const std::scoped_lock lock(state().streams_mutex);
  state().streams.insert(*stream = new CUstream_st{gpu().create_queue().value()});
}

void destroy(Stream stream) {
  const std::scoped_lock lock(state().streams_mutex);
  state().streams.erase(stream);
  delete stream;
}

// A kernel that has signalled its end may still have threads to wind down.
void unload(ModuleHandle handle) {
  wait_for_all_streams();
  delete handle;
}

void record(CUevent_st& event, Stream stream) {
  event.stream = stream;
  if ((event.flags & event_blocks_waiter) != 0) return;
  if ((event.flags & event_without_timing) == 0)
    stream->queue->set_stamp(event.number = stream->stamps++ % backend::Queue::stamp_count);
  else
    stream->queue->set_mark(event.number = stream->marks++ % backend::Queue::mark_count);
}

Code time_between(float* milliseconds, Event from, Event to) {
  const auto time = to->stream->queue->time_between(from->number, to->number);
  if (time) *milliseconds = std::chrono::duration<float, std::milli>(*time).count();
  return code_of(time);
}

backend::BoxSide side_of(const Copy3DSide& side) {
  return {as_pointer(side.address), side.pitch, side.height};
}

}  // namespace

#define MOCK(name, parameters, ...)                  \
  extern "C" Code name parameters {                  \
    return call(#name, [&] { return __VA_ARGS__; }); \
  }

// clang-format off
MOCK(cuInit, (unsigned), start())
MOCK(cuDriverGetVersion, (int* version), void(*version = 12000))
MOCK(cuDeviceGetCount, (int* count), void(*count = 1))
MOCK(cuDeviceGet, (int* handle, int index), void(*handle = index))
MOCK(cuDeviceGetName, (char* name, int bytes, int), void(std::strncpy(name, "mock GPU", bytes)))
MOCK(cuDeviceGetUuid_v2, (Uuid* uuid, int), uuid->fill(7))
MOCK(cuDeviceTotalMem_v2, (std::size_t* bytes, int), void(*bytes = memory_bytes))
MOCK(cuDeviceGetAttribute, (int* value, DeviceAttribute which, int), void(*value = attribute(which)))
MOCK(cuDevicePrimaryCtxRetain, (Context* context, int), void(*context = reinterpret_cast<Context>(&state())))
MOCK(cuCtxGetLimit, (std::size_t* bytes, Limit), void(*bytes = state().stack_bytes))
MOCK(cuCtxSetLimit, (Limit, std::size_t bytes), code_of(gpu().reserve_stack(state().stack_bytes = bytes)))
MOCK(cuModuleLoadData, (ModuleHandle* handle, const mock::Disguise* image), load(handle, *image))
MOCK(cuModuleUnload, (ModuleHandle handle), unload(handle))
MOCK(cuModuleGetFunction, (Function* function, ModuleHandle module, const char* name), find(function, *module, name))
MOCK(cuModuleGetGlobal_v2, (DeviceAddress* address, std::size_t* bytes, ModuleHandle module, const char* name),
     find(address, bytes, *module, name))
MOCK(cuFuncGetAttribute, (int* value, FunctionAttribute which, Function function),
     void(*value = attribute(which, function->kernel->info())))
MOCK(cuFuncSetAttribute, (Function, FunctionAttribute, int), void())
MOCK(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int* teams, Function function, int threads, std::size_t shared),
     void(*teams = function->kernel->resident_teams(threads, shared) / gpu().info().multiprocessors))
MOCK(cuMemGetInfo_v2, (std::size_t* free, std::size_t* total), void(*free = (*total = memory_bytes) - state().used_bytes))
MOCK(cuMemAlloc_v2, (DeviceAddress* address, std::size_t bytes), allocate(MemoryKind::device, address, bytes))
MOCK(cuMemAllocManaged, (DeviceAddress* address, std::size_t bytes, unsigned), allocate(MemoryKind::managed, address, bytes))
MOCK(cuMemHostAlloc, (DeviceAddress* address, std::size_t bytes, unsigned), allocate(MemoryKind::pinned, address, bytes))
MOCK(cuMemFree_v2, (DeviceAddress address), release(address))
MOCK(cuMemFreeHost, (DeviceAddress address), release(address))
MOCK(cuMemHostRegister_v2, (void* start, std::size_t bytes, unsigned), code_of(gpu().pin(start, bytes)))
MOCK(cuMemHostUnregister, (void* start), code_of(gpu().unpin(start)))
MOCK(cuPointerGetAttributes, (unsigned count, PointerAttribute*, void** answers, DeviceAddress address), describe(count, answers, address))
MOCK(cuMemcpyHtoDAsync_v2, (DeviceAddress to, const void* from, std::size_t bytes, Stream stream),
     stream->queue->upload(to, from, bytes))
MOCK(cuMemcpyDtoHAsync_v2, (void* to, DeviceAddress from, std::size_t bytes, Stream stream),
     stream->queue->download(to, from, bytes))
MOCK(cuMemcpyAsync, (DeviceAddress to, DeviceAddress from, std::size_t bytes, Stream stream), stream->queue->copy(to, from, bytes))
MOCK(cuMemcpy3DAsync_v2, (const Copy3D* box, Stream stream),
     stream->queue->copy_box({side_of(box->to), side_of(box->from), box->width_bytes, box->height, box->depth}))
MOCK(cuMemsetD8Async, (DeviceAddress to, unsigned char value, std::size_t bytes, Stream stream), stream->queue->fill(to, value, bytes))
MOCK(cuStreamCreate, (Stream* stream, unsigned), create(stream))
MOCK(cuStreamDestroy_v2, (Stream stream), destroy(stream))
// Calls must be numbered alike in every run that makes one fail.
MOCK(cuStreamQuery, (Stream stream), failing_call > 0 || stream->queue->is_idle() ? code_of(stream->queue->wait()) : Code::not_ready)
MOCK(cuStreamSynchronize, (Stream stream), code_of(stream->queue->wait()))
MOCK(cuEventCreate, (Event* event, unsigned flags), void(*event = new CUevent_st{flags}))
MOCK(cuEventDestroy_v2, (Event event), delete event)
MOCK(cuEventRecord, (Event event, Stream stream), record(*event, stream))
MOCK(cuEventQuery, (Event event), code_of(event->stream->queue->wait_for_mark(event->number)))
MOCK(cuEventSynchronize, (Event event), code_of(event->stream->queue->wait()))
MOCK(cuCtxSynchronize, (), wait_for_all_streams())
MOCK(cuEventElapsedTime, (float* milliseconds, Event from, Event to), time_between(milliseconds, from, to))
// clang-format on

extern "C" {

Code cuLaunchKernel(Function function, unsigned teams_x, unsigned teams_y, unsigned teams_z, unsigned x,
                    unsigned y, unsigned z, unsigned shared, Stream stream, std::uint64_t** parameters,
                    void**) {
  return call(__func__, [&] {
    std::vector<std::uint64_t> values;
    for (const auto* value : std::span(parameters, function->kernel->info().parameters))
      values.push_back(*value);
    stream->queue->launch(*function->kernel, {{teams_x, teams_y, teams_z}, {x, y, z}, shared}, values);
  });
}

Code cuCtxGetCurrent(Context* context) { return *context = current_context, Code::success; }
Code cuCtxSetCurrent(Context context) { return current_context = context, Code::success; }
Code cuCtxGetId(Context, unsigned long long* id) { return *id = state().context_id, Code::success; }
Code cuDevicePrimaryCtxReset_v2(int) { return ++state().context_id, Code::success; }
Code cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  return std::swap(*mode, capture_mode), Code::success;
}
Code cuGetErrorName(Code, const char** name) { return *name = "MOCK_ERROR", Code::success; }
Code cuGetErrorString(Code code, const char** text) {
  *text = code == Code::illegal_address ? "an illegal memory access was encountered" : "the mock failed";
  return Code::success;
}

// Of the functions whose names start so.
long mock_cuda_calls(const char* prefix) {
  const std::scoped_lock lock(state().mutex);
  long count = 0;
  for (const auto& [name, calls] : state().calls) count += name.starts_with(prefix) ? calls : 0;
  return count;
}

}  // extern "C"
