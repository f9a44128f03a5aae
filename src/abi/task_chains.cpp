#include "abi/task_chains.h"

#include <algorithm>
#include <mutex>

#include "abi/helper_threads.h"

namespace slipway::abi {
namespace {

constexpr std::uint8_t reads = 0x1;
constexpr std::uint8_t writes = 0x2;
constexpr std::uint8_t all_memory = 0x80;

// A target task that has dependences.
struct Link {
  TaskEntry entry;
  const void* parent;
  absl::InlinedVector<Dependence, 4> dependences;
  std::atomic<Link*> heir = nullptr;
  constructs::Bequest inheritance = {};
};

// The links that have not ended, and whose addresses no later sibling has named. Only they can get an heir.
class OpenLinks {
 public:
  // `link` is null for a task that cannot inherit.
  void follow_with(const void* parent, std::span<const Dependence> dependences, Link* link);
  void remove(const Link* link) {
    const std::scoped_lock lock(mutex_);
    remove_if([&](const Link* open) { return open == link; });
  }
  [[nodiscard]] bool is_empty() const { return count_ == 0; }

 private:
  template <class Predicate>
  void remove_if(Predicate goes) {
    count_ = std::remove_if(links_.begin(), links_.begin() + count_, goes) - links_.begin();
  }

  std::mutex mutex_;
  std::array<Link*, 64> links_{};  // More chains than this, side by side, fill the device anyway.
  std::atomic<std::size_t> count_ = 0;
};

// Under a false `if` clause, a target task has another entry point, which runs the region on the host with no
// word to us. So only an entry that has been seen to call us can inherit. Forgetting one costs one wait.
class DeviceEntries {
 public:
  void add(TaskEntry entry) {
    if (!contains(entry)) set_of(entry)[next_++ % ways] = entry;
  }
  [[nodiscard]] bool contains(TaskEntry entry) {
    return std::ranges::any_of(set_of(entry), [&](TaskEntry known) { return known == entry; });
  }
  void clear() {
    for (auto& set : sets_) std::ranges::fill(set, nullptr);
  }

 private:
  static constexpr std::size_t ways = 4;
  using Set = std::array<std::atomic<TaskEntry>, ways>;
  Set& set_of(TaskEntry entry) { return sets_.at(reinterpret_cast<std::uintptr_t>(entry) % sets_.size()); }

  std::array<Set, 251> sets_{};
  std::atomic<std::size_t> next_ = 0;
};

struct RunningTask {
  TaskEntry entry;
  Link* link;  // Null if it has no dependences.
  HostCodeNotice notice = {};
};

constinit DeviceEntries device_entries;
constinit OpenLinks open_links;
constinit thread_local RunningTask* running = nullptr;

bool meets(const Dependence& later, const Link& link) {
  return (later.flags & all_memory) != 0 || later.address == 0 || later.address == -1 ||
         std::ranges::count(link.dependences, later.address, &Dependence::address) > 0;
}

// Whether `heir` waits for `link`, and any later task that would wait for `link` also waits for `heir`.
bool can_inherit(const Link& heir, const Link& link) {
  bool waits = false;
  for (const Dependence& earlier : link.dependences) {
    std::uint8_t flags = 0;
    for (const Dependence& later : heir.dependences)
      if (later.address == earlier.address) flags |= later.flags;
    if (((flags | earlier.flags) & ~(reads | writes)) != 0 || earlier.address == 0) return false;
    if ((flags & writes) == 0 && (flags == 0 || earlier.flags != reads)) return false;
    waits |= (flags & writes) != 0;
  }
  return waits;
}

void OpenLinks::follow_with(const void* parent, std::span<const Dependence> dependences, Link* link) {
  const std::scoped_lock lock(mutex_);
  bool may_inherit = link != nullptr;
  remove_if([&](Link* open) {
    if (open->parent != parent ||
        std::ranges::none_of(dependences, [&](const Dependence& each) { return meets(each, *open); }))
      return false;
    if (may_inherit && can_inherit(*link, *open)) {
      open->heir = link;
      may_inherit = false;
    }
    return true;
  });
  if (link != nullptr && count_ < links_.size()) links_.at(count_++) = link;
}

std::int32_t run_as(Link* link, TaskEntry entry, std::int32_t thread, Task* task) {
  RunningTask current{entry, link};
  if (!device_entries.contains(entry)) current.notice.post();
  RunningTask* const interrupted = std::exchange(running, &current);
  const std::int32_t result = entry(thread, task);
  running = interrupted;
  return result;
}

// The two entry points that stand in for a target task's own. A target task has no priority, so that field is
// free for their argument.
std::int32_t run_alone(std::int32_t thread, Task* task) {
  return run_as(nullptr, reinterpret_cast<TaskEntry>(task->priority), thread, task);
}

std::int32_t run_linked(std::int32_t thread, Task* task) {
  const std::unique_ptr<Link> link(static_cast<Link*>(task->priority));
  const std::int32_t result = run_as(link.get(), link->entry, thread, task);
  if (link->heir == nullptr) open_links.remove(link.get());
  return result;
}

}  // namespace

constructs::Bequest* bequest_to_heir() {
  Link* heir = running != nullptr && running->link != nullptr ? running->link->heir.load() : nullptr;
  return heir != nullptr && device_entries.contains(heir->entry) ? &heir->inheritance : nullptr;
}

void note_call_from_task() {
  if (running == nullptr) return;
  device_entries.add(running->entry);
  running->notice.withdraw();
}

void note_host_fallback() {
  if (running != nullptr) running->notice.post();
}

constructs::LaneLease take_inheritance(const constructs::Device* device) {
  if (running == nullptr || running->link == nullptr) return {};
  constructs::Bequest& inheritance = running->link->inheritance;
  if (!inheritance.lane) return {};
  if (inheritance.device == device) return std::move(inheritance.lane);
  if (const Status settled = constructs::settle(std::move(inheritance)); !settled) fail(settled.error());
  return {};
}

void forget_task_entries() { device_entries.clear(); }

std::int32_t submit_task(const Ident* ident, std::int32_t thread, Task* task,
                         std::span<Dependence> dependences, std::span<Dependence> no_alias) {
  // A cancelled heir would never wait.
  const bool is_target = task->entry == run_alone && no_alias.empty() && omp_get_cancellation() == 0;
  if (is_target || !open_links.is_empty()) {
    // This address lies in the running task, and so tells siblings from other tasks.
    const void* parent = __kmpc_omp_get_target_async_handle_ptr(thread);
    Link* link = nullptr;
    if (is_target) {
      link = new Link{
          reinterpret_cast<TaskEntry>(task->priority), parent, {dependences.begin(), dependences.end()}};
      task->entry = run_linked;
      task->priority = link;
    }
    open_links.follow_with(parent, dependences, link);
    if (!no_alias.empty()) open_links.follow_with(parent, no_alias, nullptr);
  }
  return __kmpc_omp_task_with_deps(ident, thread, task, std::ssize(dependences), dependences.data(),
                                   std::ssize(no_alias), no_alias.data());
}

// The wrappers link with --wrap, which sends the program's calls of libomp here.
// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming)
extern "C" {

Task* __wrap___kmpc_omp_target_task_alloc(const Ident* ident, std::int32_t thread, std::int32_t flags,
                                          std::size_t task_bytes, std::size_t shareds_bytes, TaskEntry entry,
                                          std::int64_t device) {
  Task* task = allocate_target_task(ident, thread, flags, task_bytes, shareds_bytes, entry, device);
  task->priority = reinterpret_cast<void*>(std::exchange(task->entry, run_alone));
  return task;
}

std::int32_t __wrap___kmpc_omp_task_with_deps(const Ident* ident, std::int32_t thread, Task* task,
                                              std::int32_t count, Dependence* dependences,
                                              std::int32_t no_alias_count, Dependence* no_alias) {
  return submit_task(ident, thread, task, std::span(dependences, count), std::span(no_alias, no_alias_count));
}

}  // extern "C"
// NOLINTEND(*-reserved-identifier, *-identifier-naming)

}  // namespace slipway::abi
