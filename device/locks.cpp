// Locks and critical sections. They exclude every thread of the device, not only those of one team.
#include "device/state.h"

using namespace slipway;
using namespace slipway::device;

namespace {

// A lock is zero when free. Otherwise it holds its owner above the depth of nesting.
using Lock = uint64_t;
constexpr uint32_t owner_shift = 20;
constexpr Lock depth_mask = (1 << owner_shift) - 1;

SLIPWAY_INLINE uint64_t self() {
  return (uint64_t{target::block_index()} + 1) * protocol::most_team_threads + target::thread_index();
}

// Every access is an update: racecheck takes an atomic load or store of shared memory for a race.
SLIPWAY_INLINE Lock state_of(Lock& lock) { return target::compare_and_swap<Scope::device>(lock, 0, 0); }

// Returns the lock as it was, so zero on success.
SLIPWAY_INLINE Lock try_to_take(Lock& lock) {
  const Lock state = target::compare_and_swap<Scope::device>(lock, 0, self() << owner_shift | 1);
  if (state == 0) target::fence<Scope::device>();
  return state;
}

void take(Lock& lock) {
  while (const Lock state = try_to_take(lock)) {
    if (!target::lanes_progress_independently && (state >> owner_shift) / lane_count == self() / lane_count)
      fault(protocol::FaultKind::lock_step_deadlock, "");
    target::pause();
  }
}

SLIPWAY_INLINE void release(Lock& lock) {
  target::fence<Scope::device>();
  target::fetch_and<Scope::device>(lock, 0);
}

// Returns the new depth, or zero if the calling thread is not the owner.
SLIPWAY_INLINE uint32_t deepen(Lock& lock) {
  if (state_of(lock) >> owner_shift != self()) return 0;
  return (target::fetch_add<Scope::device>(lock, 1) + 1) & depth_mask;
}

// Clang gives each name 32 bytes.
SLIPWAY_INLINE Lock& lock_of(void* name) {
  return *reinterpret_cast<Lock*>(align_up(reinterpret_cast<uintptr_t>(name), sizeof(Lock)));
}

}  // namespace

extern "C" {

// Clang lets the lanes of a warp in one at a time.
void __kmpc_critical(Ident*, int32_t, void* name) { take(lock_of(name)); }
void __kmpc_critical_with_hint(Ident*, int32_t, void* name, int32_t) { take(lock_of(name)); }
void __kmpc_end_critical(Ident*, int32_t, void* name) { release(lock_of(name)); }

void omp_init_lock(Lock* lock) { *lock = 0; }
void omp_init_lock_with_hint(Lock* lock, int) { *lock = 0; }
void omp_destroy_lock(Lock*) {}
void omp_unset_lock(Lock* lock) { release(*lock); }
void omp_set_lock(Lock* lock) { take(*lock); }
int omp_test_lock(Lock* lock) { return try_to_take(*lock) == 0; }

void omp_init_nest_lock(Lock* lock) { *lock = 0; }
void omp_init_nest_lock_with_hint(Lock* lock, int) { *lock = 0; }
void omp_destroy_nest_lock(Lock*) {}
void omp_set_nest_lock(Lock* lock) {
  if (deepen(*lock) == 0) omp_set_lock(lock);
}
int omp_test_nest_lock(Lock* lock) {
  const uint32_t depth = deepen(*lock);
  return depth > 0 ? depth : omp_test_lock(lock);
}
void omp_unset_nest_lock(Lock* lock) {
  if ((state_of(*lock) & depth_mask) == 1)
    release(*lock);
  else
    target::fetch_add<Scope::device>(*lock, -1);
}

}  // extern "C"
