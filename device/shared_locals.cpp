// Storage for locals whose address may reach another thread. A GPU thread's stack is closed to the others.
#include "device/heap.h"
#include "device/shared_stack.h"

using namespace slipway::device;

extern "C" {

// Passes add calls of these during the link.
[[gnu::used]] void* __kmpc_alloc_shared(size_t bytes) {
  auto stack = read<SharedStack>(Slot::shared_stack);
  if (bytes == 0 || !stack.has_room(bytes)) return allocate_for_runtime(bytes, "locals that threads share");
  void* local = SharedStack::address(stack.top);
  stack.top += divide_up(bytes, SharedStack::unit);
  write(Slot::shared_stack, stack);
  return local;
}

[[gnu::used]] void __kmpc_free_shared(void* local, size_t /*bytes*/) {
  if (!SharedStack::holds(local)) return free_for_runtime(local);
  auto stack = read<SharedStack>(Slot::shared_stack);
  stack.top = SharedStack::offset_of(local);
  write(Slot::shared_stack, stack);
}

}  // extern "C"
