#include "abi/libomp.h"

#include <array>

namespace slipway::abi {

Task* allocate_marker(std::int32_t thread, TaskEntry reached, void* argument) {
  Task* task = __kmpc_omp_task_alloc(nullptr, thread, task_flag::marker, sizeof(Task), 0, do_nothing);
  task->destructor = reached;
  task->priority = argument;
  return task;
}

void submit(std::int32_t thread, Task* task, std::span<Dependence> dependences) {
  __kmpc_omp_task_with_deps(nullptr, thread, task, std::ssize(dependences), dependences.data(), 0, nullptr);
}

// The handle lies inside the task's record.
const void* current_task(std::int32_t thread) {
  return __kmpc_omp_get_target_async_handle_ptr != nullptr ? __kmpc_omp_get_target_async_handle_ptr(thread)
                                                           : nullptr;
}

bool is_in_implicit_task() { return omp_in_explicit_task != nullptr && omp_in_explicit_task() == 0; }

Status check_tasks(std::int32_t thread) {
  // It must outlive markers that a faulty libomp runs late.
  static thread_local int reached;
  reached = 0;
  const auto submit_marker = [&](bool detaches) {
    const TaskEntry count = [](std::int32_t, Task* task) { return ++*static_cast<int*>(task->priority); };
    Task* task = allocate_marker(thread, count, &reached);
    Event* event = detaches ? __kmpc_task_allow_completion_event(nullptr, thread, task) : nullptr;
    std::array dependences{Dependence{reinterpret_cast<std::intptr_t>(&reached), 0, Dependence::inout}};
    submit(thread, task, dependences);
    return event;
  };
  Event* first = submit_marker(true);
  submit_marker(false);
  const bool has_held_back = reached == 1;
  omp_fulfill_event(first);
  if (has_held_back && reached == 2) return {};
  return Error{Errc::unsupported,
               "nowait needs detached tasks, and the program's libomp does not run them as LLVM's does",
               "unset KMP_TASKING, or load the libomp that comes with Slipway first, with LD_PRELOAD"};
}

}  // namespace slipway::abi
