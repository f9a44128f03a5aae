// All that we call in the host OpenMP library, and all that we assume of it beyond the OpenMP specification.
//
// Of tasks, which check_tasks() tests before the first target task:
// - A task's record starts as `Task` says, and its flags mean what `task_flag` says.
// - An `immediate` task runs as soon as its dependences allow, on the thread that finds that they do.
// - A task's destructor runs as the task ends, even if it was cancelled, and before it detaches.
// - A detached task holds back those that depend on it until its event is fulfilled, even outside a parallel
//   region.
//
// Of the rest, where a difference would cost only a feature:
// - It finds `__tgt_get_num_devices`, `tgt_pause_resource`, the `llvm_omp_target_*` allocators and the
//   interop routines with dlsym, while it holds its own lock for starting up.
// - It passes `all_devices` to `tgt_pause_resource` for omp_pause_resource_all.
// - A hard pause forgets every thread that has called it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "support/error.h"

namespace slipway::abi {

// Clang's ident_t.
struct Ident {
  std::int32_t reserved[4];  // NOLINT(*-c-arrays)
  const char* source;
};

// kmp_depend_info, which is also what an omp_depend_t points to.
struct Dependence {
  enum Flag : std::uint8_t { in = 0x1, inout = 0x3, all_memory = 0x80 };

  std::intptr_t address;
  std::size_t bytes;
  std::uint8_t flags;
};

struct Task;
using TaskEntry = std::int32_t (*)(std::int32_t thread, Task* task);
// The start of kmp_task_t.
struct Task {
  void* shareds;
  TaskEntry entry;
  std::int32_t part;
  TaskEntry destructor;
  void* priority;  // Free for other use, in a task that has none.
};

namespace task_flag {
enum : std::uint8_t { tied = 0x1, immediate = 0x4, has_destructor = 0x8, detachable = 0x40 };
// For the tasks that stand for something of ours. They only call their destructor. They are untied, since
// libomp queues every fulfilled task with one thread, where tied ones of different parents block each other.
inline constexpr std::int32_t marker = immediate | has_destructor | detachable;
}  // namespace task_flag

struct Event;

inline constexpr int all_devices = -11;
inline constexpr int hard_pause = 2;

inline std::int32_t do_nothing(std::int32_t, Task*) { return 0; }
// A task that calls `reached`, which finds `argument` as its priority.
Task* allocate_marker(std::int32_t thread, TaskEntry reached, void* argument);
// libomp changes the list.
void submit(std::int32_t thread, Task* task, std::span<Dependence> dependences);
// Tells sibling tasks from others. Null if this libomp cannot say.
const void* current_task(std::int32_t thread);
// False if this libomp cannot say.
bool is_in_implicit_task();
Status check_tasks(std::int32_t thread);

}  // namespace slipway::abi

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming)
extern "C" {
int omp_get_default_device();
void omp_set_default_device(int device);
int omp_get_level();
double omp_get_wtime();
int omp_get_max_teams();
int omp_get_teams_thread_limit();
int omp_pause_resource(int kind, int device);
void omp_fulfill_event(slipway::abi::Event* event);
std::int32_t __kmpc_global_thread_num(const slipway::abi::Ident*);
slipway::abi::Task* __kmpc_omp_task_alloc(const slipway::abi::Ident*, std::int32_t thread, std::int32_t flags,
                                          std::size_t task_bytes, std::size_t shareds_bytes,
                                          slipway::abi::TaskEntry entry);
slipway::abi::Event* __kmpc_task_allow_completion_event(const slipway::abi::Ident*, std::int32_t thread,
                                                        slipway::abi::Task*);
std::int32_t __kmpc_omp_task(const slipway::abi::Ident*, std::int32_t thread, slipway::abi::Task*);
std::int32_t __kmpc_omp_task_with_deps(const slipway::abi::Ident*, std::int32_t thread, slipway::abi::Task*,
                                       std::int32_t count, slipway::abi::Dependence*,
                                       std::int32_t no_alias_count, slipway::abi::Dependence*);
void __kmpc_omp_task_begin_if0(const slipway::abi::Ident*, std::int32_t thread, slipway::abi::Task*);
void __kmpc_omp_task_complete_if0(const slipway::abi::Ident*, std::int32_t thread, slipway::abi::Task*);
std::int32_t __kmpc_omp_taskwait(const slipway::abi::Ident*, std::int32_t thread);
void __kmpc_omp_wait_deps(const slipway::abi::Ident*, std::int32_t thread, std::int32_t count,
                          slipway::abi::Dependence*, std::int32_t no_alias_count, slipway::abi::Dependence*);
// Since LLVM 16. A program that loads us as a plugin may have brought an older libomp.
[[gnu::weak]] int omp_in_explicit_task();
[[gnu::weak]] void** __kmpc_omp_get_target_async_handle_ptr(std::int32_t thread);
}
// NOLINTEND(*-reserved-identifier, *-identifier-naming)
