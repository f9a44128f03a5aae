// The hardware, as the rest of the device runtime sees it. Each target's header defines everything declared
// here.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "protocol/annotations.h"
#include "protocol/teams.h"

#define SLIPWAY_INLINE [[gnu::always_inline]] inline
// Both vendors number their address spaces alike.
#define SLIPWAY_IN_SHARED [[clang::address_space(3)]]
#define SLIPWAY_CONSTANT [[clang::address_space(4)]]
// Defines a variable in shared memory, which starts with no value.
#define SLIPWAY_SHARED(type, name) [[clang::loader_uninitialized]] type SLIPWAY_IN_SHARED name
#define SLIPWAY_VISIBLE_TO_HOST [[gnu::visibility("protected"), gnu::used]]

namespace slipway::target {

using LaneMask = uint64_t;

// A parameter of this type takes no part in deducing T.
template <class T>
struct Identity {
  using Type = T;
};
template <class T>
using Exactly = Identity<T>::Type;

enum class Scope : int {
  team = __MEMORY_SCOPE_WRKGRP,
  device = __MEMORY_SCOPE_DEVICE,
  system = __MEMORY_SCOPE_SYSTEM,
};

// Axes are 0, 1 and 2. Only bare kernels use the last two.
SLIPWAY_INLINE uint32_t thread_index(int axis = 0);
SLIPWAY_INLINE uint32_t block_size(int axis = 0);
SLIPWAY_INLINE uint32_t block_index(int axis = 0);
SLIPWAY_INLINE uint32_t grid_size(int axis = 0);
SLIPWAY_INLINE uint32_t lane();
SLIPWAY_INLINE uint32_t dynamic_shared_bytes();

// Every lane in `lanes` must make the same call. Lanes form segments of `width`, a power of two.
SLIPWAY_INLINE LaneMask active_lanes();
SLIPWAY_INLINE LaneMask ballot(LaneMask lanes, bool vote);
SLIPWAY_INLINE void sync_lanes(LaneMask lanes);
SLIPWAY_INLINE uint32_t shuffle(LaneMask lanes, uint32_t value, uint32_t source, uint32_t width);
// A lane whose source would lie beyond its segment keeps its own value.
SLIPWAY_INLINE uint32_t shuffle_down(LaneMask lanes, uint32_t value, uint32_t distance, uint32_t width);

// Barriers order memory within the block. Threads that have exited count as arrived.
// Every thread of the block reaches this very call.
SLIPWAY_INLINE void aligned_barrier();
// Every thread of the block reaches some call of this function.
SLIPWAY_INLINE void block_barrier();
// Only the first `threads` threads do, in whole warps. It exists if has_partial_barrier.
SLIPWAY_INLINE void partial_barrier(uint32_t threads);

// Both acquires and releases.
template <Scope scope>
SLIPWAY_INLINE void fence();
// All threads of the system agree on the order of these.
SLIPWAY_INLINE void sequential_fence();

SLIPWAY_INLINE uint64_t nanoseconds();
// Steps aside in a loop that waits for another thread.
SLIPWAY_INLINE void pause();
// `arguments` are packed as the target's va_list.
SLIPWAY_INLINE int print(const char* format, void* arguments);
SLIPWAY_INLINE void* heap_object(void* block, size_t bytes);
SLIPWAY_INLINE void* heap_block(void* object);

}  // namespace slipway::target

#if defined(__NVPTX__)
#include "device/target/nvptx.h"
#elif defined(__AMDGCN__)
#include "device/target/amdgcn.h"
#else
#error "The device runtime has no implementation for this target. Add one to device/target/."
#endif

namespace slipway::target {

extern "C" [[gnu::aligned(16),
             gnu::visibility("default")]] char SLIPWAY_IN_SHARED __slipway_dynamic_shared[];  // NOLINT
SLIPWAY_INLINE char* dynamic_shared() {
  return (char*)__slipway_dynamic_shared;
}  // NOLINT(*-casting, *-cast)

// The ordinary pointer to a variable in shared or constant memory.
template <class T>
SLIPWAY_INLINE T& generic(T SLIPWAY_IN_SHARED& variable) {
  return *(T*)&variable;  // NOLINT(*-casting, *-cast)
}
template <class T>
SLIPWAY_INLINE const T& generic(T SLIPWAY_CONSTANT& variable) {
  return *(const T*)&variable;  // NOLINT(*-casting, *-cast)
}

template <class Shuffle>
SLIPWAY_INLINE uint64_t shuffle_halves(uint64_t value, Shuffle shuffle_word) {
  const uint64_t low = shuffle_word(static_cast<uint32_t>(value));
  return low | uint64_t{shuffle_word(static_cast<uint32_t>(value >> 32))} << 32;
}
SLIPWAY_INLINE uint64_t shuffle(LaneMask lanes, uint64_t value, uint32_t source, uint32_t width) {
  return shuffle_halves(value, [=](uint32_t word) { return shuffle(lanes, word, source, width); });
}
SLIPWAY_INLINE uint64_t shuffle_down(LaneMask lanes, uint64_t value, uint32_t distance, uint32_t width) {
  return shuffle_halves(value, [=](uint32_t word) { return shuffle_down(lanes, word, distance, width); });
}

// Atomics are relaxed. Order comes from fences.
template <Scope scope, class T>
SLIPWAY_INLINE T load(const T& place) {
  return __scoped_atomic_load_n(&place, __ATOMIC_RELAXED, static_cast<int>(scope));
}
template <Scope scope, class T>
SLIPWAY_INLINE void store(T& place, Exactly<T> value) {
  __scoped_atomic_store_n(&place, value, __ATOMIC_RELAXED, static_cast<int>(scope));
}
template <Scope scope, class T>
SLIPWAY_INLINE T fetch_add(T& place, Exactly<T> value) {
  return __scoped_atomic_fetch_add(&place, value, __ATOMIC_RELAXED, static_cast<int>(scope));
}
template <Scope scope, class T>
SLIPWAY_INLINE T fetch_or(T& place, Exactly<T> value) {
  return __scoped_atomic_fetch_or(&place, value, __ATOMIC_RELAXED, static_cast<int>(scope));
}
template <Scope scope, class T>
SLIPWAY_INLINE T fetch_and(T& place, Exactly<T> value) {
  return __scoped_atomic_fetch_and(&place, value, __ATOMIC_RELAXED, static_cast<int>(scope));
}
// Returns what was there.
template <Scope scope, class T>
SLIPWAY_INLINE T compare_and_swap(T& place, Exactly<T> expected, Exactly<T> value) {
  __scoped_atomic_compare_exchange_n(&place, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                     static_cast<int>(scope));
  return expected;
}

}  // namespace slipway::target
