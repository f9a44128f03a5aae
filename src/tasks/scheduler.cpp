#include "tasks/scheduler.h"

#include <algorithm>

#include "support/cores.h"

namespace slipway::tasks {
namespace {

using namespace std::chrono_literals;
using State = Task::State;

// As many as libomp has helper threads. Only copies and host code hold one for long.
constexpr std::size_t most_workers = 8;
// Asking the driver about a queue slows the launches on it, and those of a chain come closer than this.
constexpr auto quiet_time = 6us;
// After this long with nothing new, a thread sleeps for a hundredth of the time so far.
constexpr auto longest_spin = 2ms;
Clock::duration sleep_after(Clock::duration idle) { return std::min<Clock::duration>(idle / 100, 10ms); }

bool is_done(const std::shared_ptr<Task>& task) { return task->state == State::done; }

// Whether all that would wait for `earlier` would wait for `later` too, so that it may complete as late.
bool covers(const Task& later, const Task& earlier) {
  return std::ranges::all_of(earlier.uses, [&](const Use& use) {
    const auto same = std::ranges::find(later.uses, use.address, &Use::address);
    return same != later.uses.end() && (same->writes || !use.writes);
  });
}

}  // namespace

void pause_after(Clock::duration idle) {
  if (idle > longest_spin)
    std::this_thread::sleep_for(sleep_after(idle));
  else
    std::this_thread::yield();
}

Uses Scheduler::add(const std::shared_ptr<Task>& task, bool has_other_tasks) {
  const Lock lock(mutex_);
  Uses unknown = dependences_.add(task, has_other_tasks);
  task->holds += unknown.empty() ? 0 : 1;
  return unknown;
}

void Scheduler::release(const std::shared_ptr<Task>& task, Caller caller) {
  Lock lock(mutex_);
  --task->holds;
  std::optional<Start> start = try_to_start(task);
  if (!start) return;
  if (caller == Caller::submitter && task->only_queues())
    run(lock, std::move(*start));
  else
    ready_.push_back(std::move(*start));
  find_worker();
}

void Scheduler::note_other_task(const void* parent, std::span<const Use> uses) {
  const Lock lock(mutex_);
  dependences_.note_other_task(parent, uses);
}

void Scheduler::forget_dependences() {
  const Lock lock(mutex_);
  dependences_.forget_all();
}

std::optional<Scheduler::Start> Scheduler::try_to_start(const std::shared_ptr<Task>& task) {
  if (task->state != State::waiting || task->holds > 0) return {};
  Task::List& predecessors = task->predecessors;
  while (!predecessors.empty() && is_done(predecessors.back())) predecessors.pop_back();
  Start start{task};
  if (!predecessors.empty()) {
    Chain* chain = predecessors.back()->chain;
    if (chain == nullptr || !chain->work || !task->only_queues() || !covers(*task, *chain->tasks.back()) ||
        !std::all_of(predecessors.rbegin(), predecessors.rend(),
                     [&](const auto& each) { return each->chain == chain || is_done(each); }) ||
        !chain->work->accepts_more())
      return {};
    start.chain = chain;
    start.earlier = std::move(chain->work);
    predecessors.clear();
  }
  task->state = State::started;
  ++under_way_;
  return start;
}

void Scheduler::offer_to_successors(const Task& task) {
  for (const std::shared_ptr<Task>& successor : task.successors)
    if (std::optional<Start> start = try_to_start(successor)) ready_.push_back(std::move(*start));
}

void Scheduler::run(Lock& lock, Start start) {
  lock.unlock();
  std::unique_ptr<DeviceWork> work = start.task->run(std::move(start.earlier));
  const Clock::time_point now = Clock::now();
  lock.lock();
  if (start.chain == nullptr) {
    start.chain = &chains_.emplace_back();
    start.chain->place = std::prev(chains_.end());
  }
  Chain& chain = *start.chain;
  chain.tasks.push_back(start.task);
  if (!work) return complete(lock, chain);
  chain.work = std::move(work);
  chain.last_addition = now;
  last_change_.store(now, std::memory_order_relaxed);
  start.task->chain = &chain;
  offer_to_successors(*start.task);
}

void Scheduler::complete(Lock& lock, Chain& chain) {
  std::vector<std::shared_ptr<Task>> tasks = std::move(chain.tasks);
  chains_.erase(chain.place);
  for (const auto& task : tasks) {
    task->state = State::done;
    task->chain = nullptr;
  }
  for (const auto& task : tasks) {
    offer_to_successors(*task);
    task->successors.clear();
  }
  last_change_.store(Clock::now(), std::memory_order_relaxed);
  lock.unlock();
  // libomp takes each only after those before it. With the first last, it finds them all complete.
  for (; !tasks.empty(); tasks.pop_back()) {
    tasks.back()->complete();
    --under_way_;
  }
  lock.lock();
}

// Whoever may be about to block, or to leave, calls this so that no work is left unattended.
void Scheduler::find_worker() {
  has_ready_.store(!ready_.empty(), std::memory_order_relaxed);
  if (ready_.empty() && std::ranges::none_of(chains_, [](const Chain& chain) { return !!chain.work; }))
    return;
  if (has_watcher_) {
    if (std::exchange(watcher_sleeps_, false)) wake_watcher_.notify_one();
  } else if (sleepers_ > 0) {
    if (!std::exchange(is_sleeper_wanted_, true)) wake_sleeper_.notify_one();
  } else if (!is_worker_starting_ && workers_.size() < most_workers) {
    is_worker_starting_ = true;
    workers_.emplace_back([this] { work(); });
  }
}

void Scheduler::work() {
  use_all_process_cores();
  Lock lock(mutex_);
  is_worker_starting_ = false;
  for (;;) {
    if (!ready_.empty()) {
      Start start = std::move(ready_.front());
      ready_.pop_front();
      has_ready_.store(!ready_.empty(), std::memory_order_relaxed);
      if (!start.task->only_queues() || !ready_.empty()) find_worker();
      run(lock, std::move(start));
    } else if (has_watcher_ || !watch(lock)) {
      if (is_stopping_) return;
      ++sleepers_;
      wake_sleeper_.wait(lock, [&] { return std::exchange(is_sleeper_wanted_, false) || is_stopping_; });
      --sleepers_;
    }
  }
}

// Returns false if there has been nothing to do for a while.
bool Scheduler::watch(Lock& lock) {
  has_watcher_ = true;
  has_ready_.store(false, std::memory_order_relaxed);
  while (ready_.empty()) {
    if (finish_a_chain(lock)) return true;
    if (!ready_.empty()) break;
    const Clock::duration idle = Clock::now() - last_change_.load(std::memory_order_relaxed);
    if (chains_.empty() && (idle > longest_spin || is_stopping_)) break;
    if (idle > longest_spin) {
      watcher_sleeps_ = true;
      wake_watcher_.wait_for(lock, sleep_after(idle));
      watcher_sleeps_ = false;
      continue;
    }
    lock.unlock();
    // One busy chain must not keep the others from being looked at.
    const Clock::time_point latest = Clock::now() + 8 * quiet_time;
    do std::this_thread::yield();
    while (!has_ready_.load(std::memory_order_relaxed) &&
           Clock::now() < std::min(latest, last_change_.load(std::memory_order_relaxed) + quiet_time));
    lock.lock();
  }
  has_watcher_ = false;
  return !ready_.empty();
}

// If one has ended, the caller is no longer the watcher.
bool Scheduler::finish_a_chain(Lock& lock) {
  for (Chain& chain : chains_) {
    if (!chain.work || Clock::now() - chain.last_addition < quiet_time) continue;
    std::unique_ptr<DeviceWork> work = std::move(chain.work);
    lock.unlock();
    const bool is_ready = work->is_ready();
    lock.lock();
    if (!is_ready) {
      chain.work = std::move(work);
      offer_to_successors(*chain.tasks.back());
      if (ready_.empty()) continue;
      return false;
    }
    has_watcher_ = false;
    find_worker();
    lock.unlock();
    work->finish();
    work.reset();
    lock.lock();
    complete(lock, chain);
    return true;
  }
  return false;
}

void Scheduler::stop_workers() {
  Lock lock(mutex_);
  is_stopping_ = true;
  wake_sleeper_.notify_all();
  while (!workers_.empty()) {
    std::thread worker = std::move(workers_.back());
    workers_.pop_back();
    lock.unlock();
    worker.join();
    lock.lock();
  }
  is_stopping_ = false;
}

}  // namespace slipway::tasks
