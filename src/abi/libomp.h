// What we call in the host OpenMP library. Its soname differs between distributions, so the program brings it
// and these symbols stay undefined in ours.
#pragma once

#include <cstddef>
#include <cstdint>

namespace slipway::abi {

// Clang's ident_t.
struct Ident {
  std::int32_t reserved[4];  // NOLINT(*-c-arrays)
  const char* source;
};

// kmp_depend_info, which is also what an omp_depend_t points to.
struct Dependence {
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
  void* destructors;
  void* priority;
};

}  // namespace slipway::abi

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming)
extern "C" {
int omp_get_cancellation();
int omp_get_default_device();
double omp_get_wtime();
int omp_get_max_teams();
int omp_get_teams_thread_limit();
std::int32_t __kmpc_global_thread_num(const slipway::abi::Ident*);
bool __kmpc_omp_has_task_team(std::int32_t thread);
void** __kmpc_omp_get_target_async_handle_ptr(std::int32_t thread);
slipway::abi::Task* __kmpc_omp_task_alloc(const slipway::abi::Ident*, std::int32_t thread, std::int32_t flags,
                                          std::size_t task_bytes, std::size_t shareds_bytes,
                                          slipway::abi::TaskEntry entry);
slipway::abi::Task* __kmpc_omp_target_task_alloc(const slipway::abi::Ident*, std::int32_t thread,
                                                 std::int32_t flags, std::size_t task_bytes,
                                                 std::size_t shareds_bytes, slipway::abi::TaskEntry entry,
                                                 std::int64_t device);
std::int32_t __kmpc_omp_task_with_deps(const slipway::abi::Ident*, std::int32_t thread, slipway::abi::Task*,
                                       std::int32_t count, slipway::abi::Dependence*,
                                       std::int32_t no_alias_count, slipway::abi::Dependence*);
void __kmpc_omp_wait_deps(const slipway::abi::Ident*, std::int32_t thread, std::int32_t count,
                          slipway::abi::Dependence*, std::int32_t no_alias_count, slipway::abi::Dependence*);
}
// NOLINTEND(*-reserved-identifier, *-identifier-naming)
