#include "tasks/dependences.h"

#include <algorithm>

namespace slipway::tasks {
namespace {

bool has_finished(const std::shared_ptr<Task>& task) { return !task || task->state == Task::State::done; }

}  // namespace

Uses Dependences::add(const std::shared_ptr<Task>& task, bool has_other_tasks) {
  if (users_.size() >= next_sweep_) drop_idle_addresses();
  const auto follow = [&](const std::shared_ptr<Task>& earlier) {
    if (has_finished(earlier) || (!earlier->successors.empty() && earlier->successors.back() == task)) return;
    earlier->successors.push_back(task);
    task->predecessors.push_back(earlier);
  };
  Uses unknown;
  for (const Use& use : task->uses) {
    const Key key{task->parent, use.address};
    if (has_other_tasks && !users_.contains(key)) {
      unknown.push_back(use);
      // Only a writer stands for all that came before it.
      if (!use.writes) continue;
    }
    auto& [writer, readers] = users_[key];
    follow(writer);
    if (use.writes) {
      std::ranges::for_each(readers, follow);
      readers.clear();
      writer = task;
    } else {
      if (readers.size() == readers.capacity()) {
        readers.erase(std::ranges::remove_if(readers, has_finished).begin(), readers.end());
        readers.reserve(2 * readers.size());
      }
      readers.push_back(task);
    }
  }
  return unknown;
}

void Dependences::note_other_task(const void* parent, std::span<const Use> uses) {
  for (const Use& use : uses) users_.erase({parent, use.address});
}

void Dependences::forget_all() {
  if (!users_.empty()) users_ = {};
}

void Dependences::drop_idle_addresses() {
  std::erase_if(users_, [](const auto& entry) {
    return has_finished(entry.second.writer) && std::ranges::all_of(entry.second.readers, has_finished);
  });
  next_sweep_ = std::max(least_kept, 2 * users_.size());
}

}  // namespace slipway::tasks
