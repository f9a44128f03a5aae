// OpenMP's memory allocators. Those for one team use shared memory while there is room; all else is the heap.
#include "device/heap.h"
#include "device/shared_stack.h"

using namespace slipway;
using namespace slipway::device;

namespace {

// The values of omp.h.
enum Predefined : uint8_t {
  null_allocator = 0,
  default_allocator = 1,
  cgroup_allocator = 6,
  pteam_allocator = 7,
  last_predefined = 102
};
enum TraitKey : uint8_t {
  alignment_key = 2,
  access_key = 3,
  pool_size_key = 4,
  fallback_key = 5,
  fallback_data_key = 6
};
enum TraitValue : uint8_t {
  pteam_access = 9,
  cgroup_access = 10,
  default_fallback = 11,
  null_fallback = 12,
  abort_fallback = 13,
  allocator_fallback = 14
};
constexpr uintptr_t default_trait_value = -1;

struct Trait {
  int32_t key;
  uintptr_t value;
};

// A handle that is not predefined points to one of these on the heap.
struct Allocator {
  size_t alignment = 1;
  size_t pool_bytes = SIZE_MAX;
  size_t used_bytes = 0;
  uintptr_t fallback = default_fallback;
  uintptr_t fallback_allocator = null_allocator;
  bool is_for_one_team = false;
};

// Lies just below each object.
struct alignas(16) Header {
  void* block;
  size_t bytes;
  uintptr_t allocator;
};

// Starts each block in shared memory. The owner of the slice takes back freed blocks from the newest on.
struct alignas(SharedStack::unit) SharedBlock {
  uint32_t units;
  uint32_t is_free;
};

Allocator* custom(uintptr_t handle) {
  return handle > last_predefined ? reinterpret_cast<Allocator*>(handle) : nullptr;
}

void* take_shared(size_t bytes) {
  auto stack = read<SharedStack>(Slot::shared_stack);
  if (!stack.outlives_region) return nullptr;
  const auto newest = [&] { return reinterpret_cast<SharedBlock*>(SharedStack::address(stack.limit)); };
  while (stack.limit < stack.end && target::load<Scope::team>(newest()->is_free) != 0)
    stack.limit += newest()->units;
  const bool fits = bytes < UINT32_MAX && stack.has_room(sizeof(SharedBlock) + bytes);
  if (fits) {
    const uint32_t units = divide_up(sizeof(SharedBlock) + bytes, SharedStack::unit);
    stack.limit -= units;
    *newest() = {units, 0};
  }
  write(Slot::shared_stack, stack);
  return fits ? newest() + 1 : nullptr;
}

void* try_to_allocate(size_t alignment, size_t bytes, uintptr_t handle) {
  Allocator* allocator = custom(handle);
  size_t block_bytes = 0;
  if (__builtin_add_overflow(bytes, sizeof(Header) + alignment - alignof(Header), &block_bytes))
    return nullptr;

  void* block = nullptr;
  const bool is_within_pool =
      allocator == nullptr ||
      target::fetch_add<Scope::device>(allocator->used_bytes, bytes) + bytes <= allocator->pool_bytes;
  if (is_within_pool) {
    if (allocator != nullptr ? allocator->is_for_one_team
                             : handle == cgroup_allocator || handle == pteam_allocator)
      block = take_shared(block_bytes);
    if (block == nullptr) block = malloc(block_bytes);
  }
  if (block == nullptr) {
    if (allocator != nullptr) target::fetch_add<Scope::device>(allocator->used_bytes, -bytes);
    return nullptr;
  }
  auto* object = __builtin_align_up(static_cast<char*>(block) + sizeof(Header), alignment);
  reinterpret_cast<Header*>(object)[-1] = {block, bytes, handle};
  return object;
}

uintptr_t or_default(uintptr_t handle) {
  if (handle == null_allocator) handle = RareSettings::current(context()).allocator;
  return handle == null_allocator ? uintptr_t{default_allocator} : handle;
}

}  // namespace

extern "C" {

// By its calls, the passes tell whether a kernel may take memory from its team.
[[gnu::noinline]] void* __slipway_allocate(size_t alignment, size_t bytes, uintptr_t handle) {
  if (bytes == 0 || __builtin_popcountll(alignment) != 1) return nullptr;
  alignment = max(alignment, alignof(Header));
  for (handle = or_default(handle);;) {
    const Allocator* allocator = custom(handle);
    if (allocator != nullptr) alignment = max(alignment, allocator->alignment);
    if (void* object = try_to_allocate(alignment, bytes, handle)) return object;
    if (allocator == nullptr || allocator->fallback == null_fallback) return nullptr;
    if (allocator->fallback == abort_fallback)
      fault(protocol::FaultKind::abort, "an allocator whose fallback is abort_fb could not allocate");
    handle = allocator->fallback == allocator_fallback ? allocator->fallback_allocator
                                                       : uintptr_t{default_allocator};
  }
}

uintptr_t omp_init_allocator(uintptr_t /*memory_space*/, int count, const Trait* traits) {
  Allocator allocator;
  for (int index = 0; index < count; ++index) {
    const auto [key, value] = traits[index];
    if (value == default_trait_value) continue;
    if (key == alignment_key) allocator.alignment = value;
    if (key == access_key) allocator.is_for_one_team = value == pteam_access || value == cgroup_access;
    if (key == pool_size_key) allocator.pool_bytes = value;
    if (key == fallback_key) allocator.fallback = value;
    if (key == fallback_data_key) allocator.fallback_allocator = value;
  }
  auto* stored = __builtin_popcountll(allocator.alignment) == 1
                     ? static_cast<Allocator*>(malloc(sizeof allocator))
                     : nullptr;
  if (stored != nullptr) *stored = allocator;
  return reinterpret_cast<uintptr_t>(stored);
}
void omp_destroy_allocator(uintptr_t handle) { free(custom(handle)); }

void omp_set_default_allocator(uintptr_t handle) {
  change_rare_settings([&](RareSettings& settings) { settings.allocator = handle; });
}
uintptr_t omp_get_default_allocator() { return or_default(null_allocator); }

void* omp_aligned_alloc(size_t alignment, size_t bytes, uintptr_t handle) {
  return __slipway_allocate(alignment, bytes, handle);
}
void* omp_alloc(size_t bytes, uintptr_t handle) { return __slipway_allocate(1, bytes, handle); }

void* omp_aligned_calloc(size_t alignment, size_t count, size_t size, uintptr_t handle) {
  size_t bytes = 0;
  void* object =
      __builtin_mul_overflow(count, size, &bytes) ? nullptr : __slipway_allocate(alignment, bytes, handle);
  return object != nullptr ? __builtin_memset(object, 0, bytes) : nullptr;
}
void* omp_calloc(size_t count, size_t size, uintptr_t handle) {
  return omp_aligned_calloc(1, count, size, handle);
}

void omp_free(void* object, uintptr_t /*handle*/) {
  if (object == nullptr) return;
  const Header header = static_cast<Header*>(object)[-1];
  if (Allocator* allocator = custom(header.allocator))
    target::fetch_add<Scope::device>(allocator->used_bytes, -header.bytes);
  if (!SharedStack::holds(header.block)) return free(header.block);
  target::fence<Scope::team>();
  target::store<Scope::team>(static_cast<SharedBlock*>(header.block)[-1].is_free, 1);
}

void* omp_realloc(void* object, size_t bytes, uintptr_t handle, uintptr_t /*free_handle*/) {
  if (object == nullptr) return omp_alloc(bytes, handle);
  const Header header = static_cast<Header*>(object)[-1];
  void* resized = omp_alloc(bytes, handle != null_allocator ? handle : header.allocator);
  if (resized != nullptr) __builtin_memcpy(resized, object, min(bytes, header.bytes));
  if (resized != nullptr || bytes == 0) omp_free(object, null_allocator);
  return resized;
}

// For the allocate directive and clause, whose variables cannot be null.
void* __kmpc_aligned_alloc(int32_t, size_t alignment, size_t bytes, void* handle) {
  void* object = __slipway_allocate(alignment, max<size_t>(bytes, 1), reinterpret_cast<uintptr_t>(handle));
  if (object == nullptr) fault(protocol::FaultKind::heap_exhausted, "a variable with an allocator", bytes);
  return object;
}
void* __kmpc_alloc(int32_t thread, size_t bytes, void* handle) {
  return __kmpc_aligned_alloc(thread, 1, bytes, handle);
}
void __kmpc_free(int32_t, void* object, void*) { omp_free(object, null_allocator); }

void* __kmpc_init_allocator(int32_t, void* memory_space, int32_t count, const Trait* traits) {
  return reinterpret_cast<void*>(
      omp_init_allocator(reinterpret_cast<uintptr_t>(memory_space), count, traits));
}
void __kmpc_destroy_allocator(int32_t, void* handle) {
  omp_destroy_allocator(reinterpret_cast<uintptr_t>(handle));
}

}  // extern "C"
