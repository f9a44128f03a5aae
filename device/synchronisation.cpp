// Barriers, and the constructs that pick one thread.
#include "device/shared_stack.h"
#include "device/team.h"

using namespace slipway;
using namespace slipway::device;

namespace {

SLIPWAY_SHARED(void*, copyprivate_source);

}  // namespace

extern "C" {

[[gnu::always_inline]] void __kmpc_barrier(Ident*, int32_t) { team_barrier(context()); }
void __kmpc_flush(Ident*) { target::sequential_fence(); }

// Cancellation is never enabled on the device, which OpenMP allows.
int32_t __kmpc_cancel(Ident*, int32_t, int32_t) { return 0; }
int32_t __kmpc_cancellationpoint(Ident*, int32_t, int32_t) { return 0; }
[[gnu::always_inline]] int32_t __kmpc_cancel_barrier(Ident*, int32_t) {
  team_barrier(context());
  return 0;
}

int32_t __kmpc_masked(Ident*, int32_t, int32_t thread) {
  return context().thread_number() == static_cast<uint32_t>(thread);
}
void __kmpc_end_masked(Ident*, int32_t) {}
int32_t __kmpc_master(Ident*, int32_t) { return context().thread_number() == 0; }
void __kmpc_end_master(Ident*, int32_t) {}
int32_t __kmpc_single(Ident*, int32_t) { return context().thread_number() == 0; }
void __kmpc_end_single(Ident*, int32_t) {}

// `list` points to the thread's variables. The repair pass has moved those off the stack, but not the list.
void __kmpc_copyprivate(Ident*, int32_t, size_t list_bytes, void** list, void (*copy)(void* to, void* from),
                        int32_t is_source) {
  const Context team = context();
  if (!team.shares_work()) return;
  void*& source = target::generic(copyprivate_source);
  if (is_source != 0)
    source = __builtin_memcpy(__kmpc_alloc_shared(list_bytes), static_cast<void*>(list), list_bytes);
  team_barrier(team);
  if (is_source == 0) copy(static_cast<void*>(list), source);
  team_barrier(team);
  if (is_source != 0) __kmpc_free_shared(source, list_bytes);
}

// Clang emits these for clauses that it has already passed to the parallel region, or that mean nothing here.
void __kmpc_push_proc_bind(Ident*, int32_t, int32_t) {}
void __kmpc_push_num_teams(Ident*, int32_t, int32_t, int32_t) {}
void __kmpc_set_thread_limit(Ident*, int32_t, int32_t) {}

}  // extern "C"
