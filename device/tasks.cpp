// Tasks. Each runs at once on the thread that creates it, which meets every dependence and every wait.
#include "device/shared_stack.h"

using namespace slipway;
using namespace slipway::device;

namespace {

struct Task;
using TaskEntry = int32_t (*)(int32_t thread, Task* task);
using TaskDuplicator = void (*)(Task* to, const Task* from, int32_t has_last);

// The start of Clang's kmp_task_t. Its private variables follow.
struct Task {
  void* shareds;
  TaskEntry entry;
  int32_t part;
  TaskEntry destroy_privates;
};

// | Header | Task and its privates | shareds |
struct alignas(16) Header {
  static constexpr uint32_t is_final = 0x2;
  static constexpr uint32_t has_destructors = 0x8;

  uint32_t bytes;
  uint32_t flags;
  uint64_t outer_context = 0;
  bool is_running = false;
  bool has_next_part = false;
  bool awaits_event = false;
};

Header& header_of(Task* task) { return reinterpret_cast<Header*>(task)[-1]; }

Task* allocate(uint32_t bytes, uint32_t flags) {
  auto* header = static_cast<Header*>(__kmpc_alloc_shared(bytes));
  *header = {bytes, flags};
  return reinterpret_cast<Task*>(header + 1);
}

void destroy(Task* task) {
  Header& header = header_of(task);
  if (header.awaits_event)
    fault(protocol::FaultKind::unsupported,
          "a detached task whose event is not fulfilled by the end of its body");
  if ((header.flags & Header::has_destructors) != 0) task->destroy_privates(0, task);
  __kmpc_free_shared(&header, header.bytes);
}

Context context_inside(Task* task) {
  Context inner = context();
  inner.in_explicit_task = 1;
  inner.in_final_task |= (header_of(task).flags & Header::is_final) != 0;
  return inner;
}

// An untied task returns at each scheduling point, after submitting itself again.
void run_remaining_parts(Task* task) {
  Header& header = header_of(task);
  while (header.has_next_part) {
    header.has_next_part = false;
    task->entry(0, task);
  }
}

void run(Task* task) {
  Header& header = header_of(task);
  header.has_next_part = true;
  if (header.is_running) return;
  header.is_running = true;
  run_in(context_inside(task), context(), [&] { run_remaining_parts(task); });
  destroy(task);
}

enum class Division : int32_t { any, grainsize, num_tasks };

template <class T>
T* at_same_place(Task* copy, const Task* original, T* field) {
  return reinterpret_cast<T*>(reinterpret_cast<char*>(copy) + (reinterpret_cast<const char*>(field) -
                                                               reinterpret_cast<const char*>(original)));
}

// Clang counts the loop from 0 in steps of 1. `pattern` is copied for each task, and never runs itself.
void run_loop(Task* pattern, uint64_t* lower, uint64_t* upper, Division division, uint64_t amount,
              bool is_strict, TaskDuplicator duplicate) {
  const Header& header = header_of(pattern);
  const uint64_t iterations =
      static_cast<int64_t>(*upper) < static_cast<int64_t>(*lower) ? 0 : *upper - *lower + 1;
  amount = max<uint64_t>(amount, 1);
  const bool has_exact_grain = division == Division::grainsize && is_strict;
  const uint64_t tasks = division == Division::num_tasks ? min(amount, iterations)
                         : has_exact_grain               ? divide_up(iterations, amount)
                         : division == Division::grainsize
                             ? max<uint64_t>(iterations / amount, iterations > 0)
                             : iterations > 0;
  for (uint64_t index = 0, start = *lower; index < tasks; ++index) {
    const uint64_t size =
        has_exact_grain ? min(amount, *upper - start + 1) : iterations / tasks + (index < iterations % tasks);
    Task* task = allocate(header.bytes, header.flags);
    __builtin_memcpy(task, pattern, header.bytes - sizeof(Header));
    *at_same_place(task, pattern, lower) = start;
    start += size;
    *at_same_place(task, pattern, upper) = start - 1;
    if (duplicate != nullptr) duplicate(task, pattern, index == tasks - 1);
    run(task);
  }
  destroy(pattern);
}

}  // namespace

extern "C" {

Task* __kmpc_omp_task_alloc(Ident*, int32_t, int32_t flags, size_t task_bytes, size_t shareds_bytes,
                            TaskEntry entry) {
  task_bytes = align_up(task_bytes, alignof(Header));
  Task* task = allocate(sizeof(Header) + task_bytes + shareds_bytes, flags);
  task->shareds = reinterpret_cast<char*>(task) + task_bytes;
  task->entry = entry;
  task->part = 0;
  return task;
}

int32_t __kmpc_omp_task(Ident*, int32_t, Task* task) {
  run(task);
  return 0;
}
int32_t __kmpc_omp_task_with_deps(Ident*, int32_t, Task* task, int32_t, void*, int32_t, void*) {
  run(task);
  return 0;
}

// Between these two, the generated code calls the task's entry itself.
void __kmpc_omp_task_begin_if0(Ident*, int32_t, Task* task) {
  header_of(task).outer_context = __builtin_bit_cast(uint64_t, context());
  header_of(task).is_running = true;
  set_context(context_inside(task));
}
void __kmpc_omp_task_complete_if0(Ident*, int32_t, Task* task) {
  run_remaining_parts(task);
  write(Slot::context, header_of(task).outer_context);
  destroy(task);
}

void __kmpc_taskloop_5(Ident*, int32_t, Task* task, int32_t, uint64_t* lower, uint64_t* upper, int64_t,
                       int32_t, Division division, uint64_t amount, int32_t is_strict,
                       TaskDuplicator duplicate) {
  run_loop(task, lower, upper, division, amount, is_strict != 0, duplicate);
}
void __kmpc_taskloop(Ident*, int32_t, Task* task, int32_t, uint64_t* lower, uint64_t* upper, int64_t, int32_t,
                     Division division, uint64_t amount, TaskDuplicator duplicate) {
  run_loop(task, lower, upper, division, amount, false, duplicate);
}

void* __kmpc_task_allow_completion_event(Ident*, int32_t, Task* task) {
  header_of(task).awaits_event = true;
  return &header_of(task);
}
void omp_fulfill_event(uintptr_t event) { reinterpret_cast<Header*>(event)->awaits_event = false; }

int32_t __kmpc_omp_taskwait(Ident*, int32_t) { return 0; }
int32_t __kmpc_omp_taskyield(Ident*, int32_t, int32_t) { return 0; }
void __kmpc_omp_wait_deps(Ident*, int32_t, int32_t, void*, int32_t, void*) {}
void __kmpc_omp_taskwait_deps_51(Ident*, int32_t, int32_t, void*, int32_t, void*, int32_t) {}
void __kmpc_taskgroup(Ident*, int32_t) {}
void __kmpc_end_taskgroup(Ident*, int32_t) {}
int32_t __kmpc_omp_reg_task_with_affinity(Ident*, int32_t, Task*, int32_t, void*) { return 0; }

// All tasks of a reduction run on one thread, one after another, so they can work on the variable itself.
void* __kmpc_taskred_init(int32_t, int32_t, void* items) { return items; }
void* __kmpc_taskred_modifier_init(Ident*, int32_t, int32_t, int32_t, void* items) { return items; }
void __kmpc_task_reduction_modifier_fini(Ident*, int32_t, int32_t) {}
void* __kmpc_task_reduction_get_th_data(int32_t, void*, void* variable) { return variable; }

}  // extern "C"
