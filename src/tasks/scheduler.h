// Starts target tasks when their predecessors allow, and completes them when the device has done their work.
//
// A task that only queues a kernel runs on the thread that submits it. If all that it waits for is on one
// queue, it goes behind that at once, and the chain completes as a whole. Other tasks run on worker threads,
// one of which watches the device.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "tasks/dependences.h"

namespace slipway::tasks {

using Clock = std::chrono::steady_clock;

// For a thread that polls, and has seen nothing new for this long.
void pause_after(Clock::duration idle);

// Tasks whose work is on one queue, in its order.
struct Chain {
  std::unique_ptr<DeviceWork> work;  // Null while a thread is adding to it, or asking about it.
  std::vector<std::shared_ptr<Task>> tasks;
  Clock::time_point last_addition;
  std::list<Chain>::iterator place;
};

class Scheduler {
 public:
  ~Scheduler() { stop_workers(); }

  // The task is held once, and once more if any uses come back: see Dependences::add.
  Uses add(const std::shared_ptr<Task>& task, bool has_other_tasks);
  enum class Caller : std::uint8_t { submitter, other };
  // Only the submitter may be made to run the task.
  void release(const std::shared_ptr<Task>& task, Caller caller);
  void note_other_task(const void* parent, std::span<const Use> uses);
  void forget_dependences();
  [[nodiscard]] bool is_idle() const { return under_way_ == 0; }
  // Returns once they have nothing to do, and have ended. Later tasks start new ones.
  void stop_workers();

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Start {
    std::shared_ptr<Task> task;
    Chain* chain = nullptr;  // The one that it joins.
    std::unique_ptr<DeviceWork> earlier = {};
  };

  std::optional<Start> try_to_start(const std::shared_ptr<Task>& task);
  void offer_to_successors(const Task& task);
  void run(Lock& lock, Start start);
  void complete(Lock& lock, Chain& chain);
  void find_worker();
  void work();
  bool watch(Lock& lock);
  bool finish_a_chain(Lock& lock);

  std::mutex mutex_;
  Dependences dependences_;
  std::deque<Start> ready_;
  std::list<Chain> chains_;
  std::atomic<std::size_t> under_way_ = 0;  // Tasks that have started, and are not yet complete.

  // The watcher reads these two with no lock.
  std::atomic<bool> has_ready_ = false;
  std::atomic<Clock::time_point> last_change_;
  bool has_watcher_ = false;
  bool watcher_sleeps_ = false;
  unsigned sleepers_ = 0;
  bool is_sleeper_wanted_ = false;
  bool is_worker_starting_ = false;
  bool is_stopping_ = false;
  std::condition_variable wake_sleeper_;
  std::condition_variable wake_watcher_;
  std::vector<std::thread> workers_;
};

}  // namespace slipway::tasks
