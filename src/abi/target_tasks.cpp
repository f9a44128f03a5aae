#include "abi/target_tasks.h"

#include <algorithm>

#include "abi/loader.h"
#include "abi/process.h"
#include "abi/runtime.h"
#include "abi/task_work.h"
#include "tasks/scheduler.h"

namespace slipway::abi {
namespace {

using tasks::Scheduler;
using DependenceList = absl::InlinedVector<Dependence, 4>;

// The entry points whose last run only queued a kernel. Under a false `if` clause, a target task has another
// entry point, which runs the region on the host with no word to us. Forgetting one costs one wait.
class QueueingEntries {
 public:
  void set(TaskEntry entry, bool only_queued) {
    Set& set = set_of(entry);
    if (!only_queued)
      std::ranges::replace_if(set, [&](TaskEntry known) { return known == entry; }, TaskEntry{});
    else if (!contains(entry))
      set[next_++ % ways] = entry;
  }
  [[nodiscard]] bool contains(TaskEntry entry) {
    return std::ranges::any_of(set_of(entry), [&](TaskEntry known) { return known == entry; });
  }
  void clear() {
    for (Set& set : sets_) std::ranges::fill(set, nullptr);
  }

 private:
  static constexpr std::size_t ways = 4;
  using Set = std::array<std::atomic<TaskEntry>, ways>;
  Set& set_of(TaskEntry entry) { return sets_.at(reinterpret_cast<std::uintptr_t>(entry) % sets_.size()); }

  std::array<Set, 251> sets_{};
  std::atomic<std::size_t> next_ = 0;
};

// What passes between a task and the construct that its code runs.
struct Running {
  std::unique_ptr<tasks::DeviceWork> work;
  bool only_queued = false;
};

constinit QueueingEntries queueing_entries;
constinit std::atomic<Scheduler*> the_scheduler = nullptr;
constinit std::atomic<bool> has_seen_other_tasks = false;
constinit thread_local Running* running = nullptr;
constinit thread_local bool has_submitted = false;

// Never destroyed, since tasks may run while the program exits.
Scheduler& scheduler(std::int32_t thread) {
  Scheduler* found = the_scheduler;
  if (found != nullptr) [[likely]]
    return *found;
  if (const Status usable = check_tasks(thread); !usable) fail(usable.error());
  watch_for_exit();
  auto made = std::make_unique<Scheduler>();
  if (!the_scheduler.compare_exchange_strong(found, made.get())) return *found;
  return *made.release();
}

class Fulfilment final : public tasks::Task {
 public:
  explicit Fulfilment(Event* event) : event_(event) {}
  std::unique_ptr<tasks::DeviceWork> run(std::unique_ptr<tasks::DeviceWork>) override { return nullptr; }
  void complete() override {
    const Visit visit(Visit::Purpose::started_task);
    omp_fulfill_event(event_);
  }
  [[nodiscard]] bool only_queues() const override { return false; }

 private:
  Event* event_;
};

class TargetTask final : public tasks::Task {
 public:
  TargetTask(abi::Task* record, TaskEntry entry, bool has_destructor, bool detaches)
      : record_(record), entry_(entry), has_destructor_(has_destructor), detaches_(detaches) {}

  // libomp's record keeps the task alive until it is fulfilled.
  static void attach(const std::shared_ptr<TargetTask>& task) {
    task->self_ = task;
    task->record_->priority = task.get();
  }
  static std::shared_ptr<TargetTask> of(const abi::Task* record) {
    return static_cast<TargetTask*>(record->priority)->self_;
  }

  // Once the compiler's code has filled in the record.
  void take_over(std::int32_t thread) {
    destructor_ = std::exchange(record_->destructor, record_is_reached);
    if (detaches_) event_ = __kmpc_task_allow_completion_event(nullptr, thread, record_);
  }

  std::unique_ptr<tasks::DeviceWork> run(std::unique_ptr<tasks::DeviceWork> earlier) override {
    const Visit visit(Visit::Purpose::started_task);
    // In a task of its own, the code has its own control variables.
    const std::int32_t thread = __kmpc_global_thread_num(nullptr);
    abi::Task* scope = __kmpc_omp_task_alloc(nullptr, thread, task_flag::tied | task_flag::detachable,
                                             sizeof(abi::Task), 0, do_nothing);
    __kmpc_omp_task_begin_if0(nullptr, thread, scope);
    omp_set_default_device(default_device_);
    Running current{std::move(earlier)};
    Running* const interrupted = std::exchange(running, &current);
    entry_(thread, record_);
    running = interrupted;
    if (has_destructor_) destructor_(thread, record_);
    __kmpc_omp_task_complete_if0(nullptr, thread, scope);
    queueing_entries.set(entry_, current.only_queued);
    return std::move(current.work);
  }

  void complete() override {
    if (!is_half_ended_.exchange(true)) return;
    const Visit visit(Visit::Purpose::started_task);
    self_.reset();
    omp_fulfill_event(event_);
  }

  [[nodiscard]] bool only_queues() const override { return queueing_entries.contains(entry_); }

 private:
  // libomp has found the record's dependences met.
  static std::int32_t record_is_reached(std::int32_t thread, abi::Task* record) {
    const std::shared_ptr<TargetTask> task = of(record);
    if (!task->detaches_) {
      task->await_work();
      return 0;
    }
    if (!task->is_half_ended_.exchange(true)) return 0;
    task->self_.reset();
    // libomp ends the record's successors by recursion, so a worker breaks up a long run of them.
    constexpr unsigned longest_run = 128;
    static constinit thread_local unsigned run = 0;
    if (++run % longest_run != 0)
      omp_fulfill_event(task->event_);
    else
      scheduler(thread).release(std::make_shared<Fulfilment>(task->event_), Scheduler::Caller::other);
    return 0;
  }

  // All that the task depends on has ended, so this needs no other thread of the team.
  void await_work() {
    for (const auto start = tasks::Clock::now(); !is_half_ended_;)
      tasks::pause_after(tasks::Clock::now() - start);
    self_.reset();
  }

  abi::Task* const record_;
  const TaskEntry entry_;
  const bool has_destructor_;
  const bool detaches_;
  const int default_device_ = omp_get_default_device();
  TaskEntry destructor_ = nullptr;
  Event* event_ = nullptr;
  std::shared_ptr<TargetTask> self_;
  // The record is fulfilled when both it has been reached and the work is complete.
  std::atomic<bool> is_half_ended_ = false;
};

// Tells a target task's record from others.
// Its result differs from do_nothing's, so that no linker gives the two one address.
std::int32_t stand_for_target_task(std::int32_t, Task*) { return 1; }

bool names_all_memory(std::span<const Dependence> dependences) {
  return std::ranges::any_of(dependences, [](const Dependence& each) {
    return (each.flags & Dependence::all_memory) != 0 || each.address == -1;
  });
}

// `mutexinoutset` and `inoutset` count as `inout`, which orders tasks in a way that they allow.
tasks::Uses uses_of(std::span<const Dependence> dependences) {
  tasks::Uses uses;
  for (const Dependence& each : dependences)
    uses.push_back({static_cast<std::uintptr_t>(each.address), each.flags != Dependence::in});
  std::ranges::sort(uses, {}, [](const tasks::Use& use) { return std::pair(use.address, !use.writes); });
  uses.erase(std::ranges::unique(uses, {}, &tasks::Use::address).begin(), uses.end());
  return uses;
}

DependenceList dependences_of(const tasks::Uses& uses) {
  DependenceList dependences;
  for (const tasks::Use& use : uses)
    dependences.push_back(
        {static_cast<std::intptr_t>(use.address), 0, use.writes ? Dependence::inout : Dependence::in});
  return dependences;
}

// Holds the task until libomp has ended the earlier tasks that name these addresses.
void submit_gate(std::int32_t thread, Task* record, DependenceList dependences) {
  const TaskEntry open = [](std::int32_t thread, Task* gate) {
    scheduler(thread).release(TargetTask::of(static_cast<Task*>(gate->priority)), Scheduler::Caller::other);
    return 0;
  };
  submit(thread, allocate_marker(thread, open, record), dependences);
}

void note_other_task(std::int32_t thread, std::span<const Dependence> dependences) {
  if (!has_seen_other_tasks) has_seen_other_tasks = true;
  Scheduler* started = the_scheduler;
  if (started == nullptr) return;
  if (names_all_memory(dependences))
    started->forget_dependences();
  else
    started->note_other_task(current_task(thread), uses_of(dependences));
}

}  // namespace

Task* allocate_target_task(std::int32_t thread, std::int32_t flags, std::size_t task_bytes,
                           std::size_t shareds_bytes, TaskEntry entry, std::int64_t device) {
  const Visit visit;
  // A worker could not load the program's code while this thread is in a library's constructor. The construct
  // itself reports any failure.
  if (!queueing_entries.contains(entry)) (void)Runtime::get().device_for_construct(device);
  // A barrier waits only for the detached children of implicit tasks. Any other record is an ordinary task,
  // which holds the thread that takes it.
  const bool detaches = is_in_implicit_task();
  Task* record =
      __kmpc_omp_task_alloc(nullptr, thread, task_flag::marker & ~(detaches ? 0 : task_flag::immediate),
                            task_bytes, shareds_bytes, stand_for_target_task);
  TargetTask::attach(
      std::make_shared<TargetTask>(record, entry, (flags & task_flag::has_destructor) != 0, detaches));
  return record;
}

void submit_target_task(std::int32_t thread, Task* record, std::span<const Dependence> dependences) {
  const Visit visit;
  Scheduler& tasks = scheduler(thread);
  const std::shared_ptr<TargetTask> task = TargetTask::of(record);
  task->take_over(thread);
  task->parent = current_task(thread);
  const bool is_barrier = names_all_memory(dependences);
  const tasks::Uses uses = uses_of(dependences);
  DependenceList for_libomp =
      is_barrier ? DependenceList(dependences.begin(), dependences.end()) : dependences_of(uses);

  if (uses.empty()) {
    // libomp frees a fulfilled record only while it waits. One that follows it at this address makes it wait.
    for_libomp.push_back({reinterpret_cast<std::intptr_t>(task.get()), 0, Dependence::inout});
  } else if (is_barrier || task->parent == nullptr || has_foreign_tasks()) {
    has_seen_other_tasks = true;
    tasks.forget_dependences();
    ++task->holds;
    submit_gate(thread, record, for_libomp);
  } else {
    task->uses = uses;
    if (const tasks::Uses unknown = tasks.add(task, has_seen_other_tasks); !unknown.empty())
      submit_gate(thread, record, dependences_of(unknown));
  }
  tasks.release(task, Scheduler::Caller::submitter);
  submit(thread, record, for_libomp);
  has_submitted = true;
}

bool is_in_target_task() { return running != nullptr; }

constructs::ExecutorLease take_earlier_work(const constructs::Device* device) {
  if (running == nullptr || !running->work) return {};
  // Only this kind accepts more.
  auto& earlier = static_cast<QueuedKernels&>(*running->work);
  constructs::ExecutorLease executor = earlier.take_executor(device);
  if (!executor) earlier.finish();
  running->work.reset();
  return executor;
}

void leave_to_task(std::unique_ptr<constructs::TargetRegion> region, bool is_deferred) {
  running->only_queued = region->stays_queued();
  if (!region->stays_queued())
    running->work = std::make_unique<UnfinishedRegion>(std::move(region));
  else if (!is_deferred)
    running->work = std::make_unique<QueuedKernels>(region->hand_over());
  else
    finish(*region);
}

void forget_task_entries() { queueing_entries.clear(); }

void stop_task_workers() {
  wait_for_own_target_tasks();
  has_submitted = false;
  if (Scheduler* started = the_scheduler) started->stop_workers();
}

bool has_started_target_tasks() {
  const Scheduler* started = the_scheduler;
  return started != nullptr && !started->is_idle();
}

void forget_target_tasks() {
  the_scheduler = nullptr;
  has_submitted = false;
}

void wait_for_own_target_tasks() {
  if (has_submitted && running == nullptr && omp_get_level() == 0)
    __kmpc_omp_taskwait(nullptr, __kmpc_global_thread_num(nullptr));
}

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming)
extern "C" {

Task* __wrap___kmpc_omp_target_task_alloc(const Ident*, std::int32_t thread, std::int32_t flags,
                                          std::size_t task_bytes, std::size_t shareds_bytes, TaskEntry entry,
                                          std::int64_t device) {
  return allocate_target_task(thread, flags, task_bytes, shareds_bytes, entry, device);
}

std::int32_t __wrap___kmpc_omp_task(const Ident* ident, std::int32_t thread, Task* task) {
  if (task->entry != stand_for_target_task) return __kmpc_omp_task(ident, thread, task);
  submit_target_task(thread, task, {});
  return 0;
}

// No compiler uses the second list.
std::int32_t __wrap___kmpc_omp_task_with_deps(const Ident* ident, std::int32_t thread, Task* task,
                                              std::int32_t count, Dependence* dependences,
                                              std::int32_t no_alias_count, Dependence* no_alias) {
  if (task->entry != stand_for_target_task) {
    note_other_task(thread, std::span(dependences, count));
    return __kmpc_omp_task_with_deps(ident, thread, task, count, dependences, no_alias_count, no_alias);
  }
  submit_target_task(thread, task, std::span(dependences, count));
  return 0;
}

}  // extern "C"
// NOLINTEND(*-reserved-identifier, *-identifier-naming)

}  // namespace slipway::abi
