// The device memory routines of omp.h.
#include <cstdlib>
#include <functional>
#include <unordered_map>

#include "abi/process.h"
#include "abi/runtime.h"
#include "abi/target_tasks.h"
#include "constructs/routines.h"
#include "protocol/device_clause.h"
#include "support/format.h"

namespace slipway::abi {
namespace {

using backend::MemoryKind;
using constructs::Device;

constexpr int success = 0;
constexpr int failure = -1;

// Inlined, so that the address is that of the program's call.
[[gnu::always_inline]] inline observe::Construct routine(const char* name) {
  return {.routine = name, .return_address = __builtin_return_address(0)};
}

// OpenMP lets these routines fail, so the program hears of a bad argument and goes on. It cannot go on from
// a device that has stopped working.
int code_of(const Status& status, const char* name) {
  if (status) return success;
  const Errc code = status.error().code;
  if (code != Errc::bad_argument && code != Errc::bad_mapping && code != Errc::out_of_memory)
    fail(status.error());
  Runtime::get().events().emit(&observe::Listener::note, -1,
                               text::format("{} failed: {}", name, status.error().cause));
  return failure;
}

// A routine's device, for as long as the routine uses it.
class Target {
 public:
  Target(int number, const char* name) : device_(Runtime::get().device(number)) {
    if (device_) return;
    if (device_.error().code != Errc::bad_argument)
      fail(constructs::locate(device_.error(), {.routine = name}, -1));
    code_of(device_.error(), name);
  }
  // False if there is no such device.
  explicit operator bool() const { return device_.has_value(); }
  // Null is the host.
  Device* operator*() const { return *device_; }

 private:
  const Visit visit_;
  const Result<Device*> device_;
};

void* allocate(MemoryKind kind, std::size_t bytes, int number, const observe::Construct& call) {
  const char* name = call.routine;
  const Target device(number, name);
  if (!device || bytes == 0) return nullptr;
  if (*device == nullptr) return std::malloc(bytes);
  const auto address = constructs::allocate(**device, kind, bytes, call);
  if (address) return as_pointer(*address);
  code_of(address.error(), name);
  return nullptr;
}

void release(MemoryKind kind, void* pointer, int number, const observe::Construct& call) {
  if (pointer == nullptr || has_lost_devices_to_fork()) return;
  const Visit visit;
  const auto device = Runtime::get().device(number);
  if (device && *device == nullptr) return std::free(pointer);
  if (const Status freed =
          device ? constructs::free(**device, kind, as_device_address(pointer), call) : device.error();
      !freed)
    fail(constructs::locate(freed.error(), call, -1));
}

// libomp gives its allocators' routines the default device of the moment, which may have changed between
// omp_alloc and omp_free. So these look for the owner.
class AllocatorMemory {
 public:
  static AllocatorMemory& get() {
    static auto* const memory = new AllocatorMemory;
    return *memory;
  }

  void* allocate(MemoryKind kind, std::size_t bytes, int number, const observe::Construct& call) {
    void* pointer = abi::allocate(kind, bytes, number, call);
    const std::scoped_lock lock(mutex_);
    if (pointer != nullptr) devices_[pointer] = number;
    return pointer;
  }
  void release(MemoryKind kind, void* pointer, int number, const observe::Construct& call) {
    {
      const std::scoped_lock lock(mutex_);
      if (const auto owner = devices_.extract(pointer)) number = owner.mapped();
    }
    abi::release(kind, pointer, number, call);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<void*, int> devices_;
};

// Runs `work` in a target task, after the given depend objects.
int defer(std::function<int()> work, int count, Dependence* const* objects, const char* name) {
  using Work = std::pair<std::function<int()>, const char*>;
  if (count < 0 || (count > 0 && objects == nullptr)) return failure;
  const TaskEntry entry = [](std::int32_t, Task* task) {
    const std::unique_ptr<Work> owned(*static_cast<Work**>(task->shareds));
    if (owned->first() != success)
      fail({Errc::bad_argument, text::format("{} failed after it had returned", owned->second),
            "check its arguments"});
    return 0;
  };
  std::vector<Dependence> dependences;
  for (const Dependence* object : std::span(objects, count)) dependences.push_back(*object);
  const std::int32_t thread = __kmpc_global_thread_num(nullptr);
  Task* task = allocate_target_task(thread, 0, sizeof(Task), sizeof(Work*), entry,
                                    protocol::device_clause_offset + Runtime::initial_device);
  *static_cast<Work**>(task->shareds) = new Work(std::move(work), name);
  submit_target_task(thread, task, dependences);
  return success;
}

// The work to do, or nothing if the arguments are bad.
using Prepared = std::function<int()>;

Prepared prepare_rectangle(void* to, const void* from, std::size_t element_bytes, int axes,
                           const std::array<const std::size_t*, 5>& lists, int to_number, int from_number,
                           const observe::Construct& call) {
  const char* name = call.routine;
  const Target to_device(to_number, name);
  const Target from_device(from_number, name);
  if (!to_device || !from_device || to == nullptr || from == nullptr || axes < 1 ||
      std::ranges::count(lists, nullptr) > 0)
    return {};
  std::array<std::vector<std::size_t>, 5> copies;
  std::ranges::transform(lists, copies.begin(),
                         [&](const std::size_t* list) { return std::vector(list, list + axes); });
  return [=, to_device = *to_device, from_device = *from_device] {
    const auto& [volume, to_offsets, from_offsets, to_dimensions, from_dimensions] = copies;
    return code_of(
        constructs::copy_rectangle({{to_device, as_host_address(to)}, to_offsets, to_dimensions},
                                   {{from_device, as_host_address(from)}, from_offsets, from_dimensions},
                                   volume, element_bytes, call),
        name);
  };
}

}  // namespace

extern "C" {

void* omp_target_alloc(std::size_t bytes, int device) {
  return allocate(MemoryKind::device, bytes, device, routine(__func__));
}
void omp_target_free(void* pointer, int device) {
  release(MemoryKind::device, pointer, device, routine(__func__));
}

void* llvm_omp_target_alloc_device(std::size_t bytes, int device) {
  return AllocatorMemory::get().allocate(MemoryKind::device, bytes, device, routine(__func__));
}
void* llvm_omp_target_alloc_host(std::size_t bytes, int device) {
  return AllocatorMemory::get().allocate(MemoryKind::pinned, bytes, device, routine(__func__));
}
void* llvm_omp_target_alloc_shared(std::size_t bytes, int device) {
  return AllocatorMemory::get().allocate(MemoryKind::managed, bytes, device, routine(__func__));
}
void llvm_omp_target_free_device(void* pointer, int device) {
  AllocatorMemory::get().release(MemoryKind::device, pointer, device, routine(__func__));
}
void llvm_omp_target_free_host(void* pointer, int device) {
  AllocatorMemory::get().release(MemoryKind::pinned, pointer, device, routine(__func__));
}
void llvm_omp_target_free_shared(void* pointer, int device) {
  AllocatorMemory::get().release(MemoryKind::managed, pointer, device, routine(__func__));
}

void* llvm_omp_target_lock_mem(void* start, std::size_t bytes, int number) {
  const Target device(number, __func__);
  if (!device || *device == nullptr) return device ? start : nullptr;
  (*device)->note_exposure();
  return (*device)->backend().pin(start, bytes) ? start : nullptr;
}

void llvm_omp_target_unlock_mem(void* start, int number) {
  if (const Target device(number, __func__); device && *device != nullptr)
    (void)(*device)->backend().unpin(start);
}

void* llvm_omp_target_dynamic_shared_alloc() { return nullptr; }
void* llvm_omp_get_dynamic_shared() { return nullptr; }
void* __kmpc_get_dynamic_shared() { return nullptr; }  // NOLINT(*-reserved-identifier, *-identifier-naming)

void* omp_get_mapped_ptr(const void* host, int number) {
  const Target device(number, __func__);
  if (!device || host == nullptr) return nullptr;
  if (*device == nullptr) return as_host_address(host);
  if (const auto mapping = (*device)->table().locate(host)) {
    (*device)->expose(*mapping);
    code_of(constructs::settle(**device), __func__);
    return as_pointer(mapping->translate(host));
  }
  return (*device)->table().shares_host_memory() ? as_host_address(host) : nullptr;
}

int omp_target_is_present(const void* host, int number) {
  const Target device(number, __func__);
  return static_cast<int>(device && host != nullptr &&
                          (*device == nullptr || (*device)->table().locate(host)));
}

int omp_target_is_accessible(const void* host, std::size_t bytes, int number) {
  const Target device(number, __func__);
  if (!device || host == nullptr) return 0;
  return static_cast<int>(*device == nullptr || (*device)->table().shares_host_memory() ||
                          (*device)->backend().is_pinned(host, bytes));
}

int omp_target_associate_ptr(const void* host, const void* address, std::size_t bytes, std::size_t offset,
                             int number) {
  const Target device(number, __func__);
  if (!device || *device == nullptr || host == nullptr || address == nullptr || bytes == 0) return failure;
  return code_of(
      constructs::associate(**device, host, as_device_address(address) + offset, bytes, routine(__func__)),
      __func__);
}

int omp_target_disassociate_ptr(const void* host, int number) {
  const Target device(number, __func__);
  return device && *device != nullptr
             ? code_of(constructs::disassociate(**device, host, routine(__func__)), __func__)
             : failure;
}

int omp_target_memcpy(void* to, const void* from, std::size_t bytes, std::size_t to_offset,
                      std::size_t from_offset, int to_number, int from_number) {
  const Target to_device(to_number, __func__);
  const Target from_device(from_number, __func__);
  if (!to_device || !from_device) return failure;
  if (bytes == 0) return success;
  if (to == nullptr || from == nullptr) return failure;
  return code_of(
      constructs::copy_memory({*to_device, as_host_address(to) + to_offset},
                              {*from_device, as_host_address(from) + from_offset}, bytes, routine(__func__)),
      __func__);
}

int omp_target_memcpy_async(void* to, const void* from, std::size_t bytes, std::size_t to_offset,
                            std::size_t from_offset, int to_number, int from_number, int count,
                            Dependence* const* objects) {
  if (!Target(to_number, __func__) || !Target(from_number, __func__) ||
      (bytes > 0 && (to == nullptr || from == nullptr)))
    return failure;
  return defer(
      [=] { return omp_target_memcpy(to, from, bytes, to_offset, from_offset, to_number, from_number); },
      count, objects, __func__);
}

int omp_target_memcpy_rect(void* to, const void* from, std::size_t element_bytes, int axes,
                           const std::size_t* volume, const std::size_t* to_offsets,
                           const std::size_t* from_offsets, const std::size_t* to_dimensions,
                           const std::size_t* from_dimensions, int to_number, int from_number) {
  if (to == nullptr && from == nullptr) return INT32_MAX;  // The question is how many dimensions we support.
  const Visit visit;
  const Prepared work = prepare_rectangle(to, from, element_bytes, axes,
                                          {volume, to_offsets, from_offsets, to_dimensions, from_dimensions},
                                          to_number, from_number, routine(__func__));
  return work ? work() : failure;
}

int omp_target_memcpy_rect_async(void* to, const void* from, std::size_t element_bytes, int axes,
                                 const std::size_t* volume, const std::size_t* to_offsets,
                                 const std::size_t* from_offsets, const std::size_t* to_dimensions,
                                 const std::size_t* from_dimensions, int to_number, int from_number,
                                 int count, Dependence* const* objects) {
  if (to == nullptr && from == nullptr) return INT32_MAX;
  Prepared work = prepare_rectangle(to, from, element_bytes, axes,
                                    {volume, to_offsets, from_offsets, to_dimensions, from_dimensions},
                                    to_number, from_number, routine(__func__));
  return work ? defer(std::move(work), count, objects, __func__) : failure;
}

void* omp_target_memset(void* start, int value, std::size_t bytes, int number) {
  const Target device(number, __func__);
  if (!device || start == nullptr) return nullptr;
  if (bytes == 0) return start;
  const Status filled =
      constructs::fill_memory({*device, as_host_address(start)}, value, bytes, routine(__func__));
  return code_of(filled, __func__) == success ? start : nullptr;
}

void* omp_target_memset_async(void* start, int value, std::size_t bytes, int number, int count,
                              Dependence* const* objects) {
  if (!Target(number, __func__) || start == nullptr) return nullptr;
  const auto work = [=] {
    return omp_target_memset(start, value, bytes, number) != nullptr ? success : failure;
  };
  return defer(work, count, objects, __func__) == success ? start : nullptr;
}

}  // extern "C"

}  // namespace slipway::abi
