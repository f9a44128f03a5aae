// A target task, as the scheduler sees it.
#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <memory>

namespace slipway::tasks {

// An item of a depend clause.
struct Use {
  std::uintptr_t address;
  bool writes;
};
using Uses = absl::InlinedVector<Use, 4>;

// What a task has left running on a device.
class DeviceWork {
 public:
  virtual ~DeviceWork() = default;
  // Whether a dependent task's kernel may go on the same queue.
  [[nodiscard]] virtual bool accepts_more() = 0;
  // Whether finish() has little or no waiting left to do.
  [[nodiscard]] virtual bool is_ready() = 0;
  virtual void finish() = 0;
};

struct Chain;

class Task {
 public:
  using List = absl::InlinedVector<std::shared_ptr<Task>, 2>;

  virtual ~Task() = default;
  // Runs the task's code. `earlier` is the work of those that it depends on, if that has not finished. What
  // it returns covers both; null means that both have finished.
  virtual std::unique_ptr<DeviceWork> run(std::unique_ptr<DeviceWork> earlier) = 0;
  // Called once, after all of that has finished, with no lock held.
  virtual void complete() = 0;
  // Whether run() is expected only to queue a kernel, behind any earlier work.
  [[nodiscard]] virtual bool only_queues() const = 0;

  const void* parent = nullptr;  // Dependences hold only between tasks with one parent.
  Uses uses;                     // One for each address.

  // The rest is the scheduler's, under its lock.
  enum class State : std::uint8_t { waiting, started, done };
  State state = State::waiting;
  unsigned holds = 1;  // It may not start until these have been released.
  List predecessors;
  List successors;
  Chain* chain = nullptr;  // While its work is on the device.
};

}  // namespace slipway::tasks
