// Finds which target tasks a new one must follow (OpenMP 5.2 section 15.9.5), as far as that can be told
// without libomp, which alone knows when other tasks end.
#pragma once

#include <span>
#include <unordered_map>

#include "tasks/task.h"

namespace slipway::tasks {

class Dependences {
 public:
  // Sets the task's predecessors. Returns the uses on which it may also have to follow tasks that are not
  // known here, if the process has ever had any.
  Uses add(const std::shared_ptr<Task>& task, bool has_other_tasks);
  // A task that is not ours has named these addresses.
  void note_other_task(const void* parent, std::span<const Use> uses);
  // Such a task may have named any address.
  void forget_all();

 private:
  // The last writer, and the readers since. No other task has named the address since the writer.
  struct Users {
    std::shared_ptr<Task> writer;
    Task::List readers;
  };
  using Key = std::pair<const void*, std::uintptr_t>;
  struct Hash {
    std::size_t operator()(Key key) const { return std::hash<const void*>()(key.first) * 31 + key.second; }
  };

  void drop_idle_addresses();

  static constexpr std::size_t least_kept = 4096;
  std::unordered_map<Key, Users, Hash> users_;
  std::size_t next_sweep_ = least_kept;
};

}  // namespace slipway::tasks
