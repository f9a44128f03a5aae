#include "memory/copy_crew.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "support/cores.h"
#include "support/sizes.h"

namespace slipway::memory {
namespace {

constexpr std::size_t task_bytes = 32 * kib;
// Below this, one core is done before others could start.
constexpr std::size_t least_shared_bytes = 128 * kib;
// Long enough to bridge a short kernel between two copies. Waking a thread takes about 50 us.
constexpr auto longest_spin = std::chrono::microseconds(300);

void perform(const Move& move) { std::memcpy(move.to, move.from, move.bytes); }

}  // namespace

CopyCrew::~CopyCrew() {
  {
    const std::scoped_lock lock(sleep_mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void CopyCrew::copy(std::span<const Move> moves) {
  std::size_t shareable_bytes = 0;
  for (const Move& move : moves) shareable_bytes += move.bytes >= task_bytes ? move.bytes : 0;
  std::unique_lock lock(in_use_, std::defer_lock);
  if (size_ == 1 || shareable_bytes < least_shared_bytes || !lock.try_lock()) {
    std::ranges::for_each(moves, perform);
    return;
  }

  while (helpers_.size() + 1 < size_) helpers_.emplace_back([this] { help(); });
  tasks_.clear();
  for (const Move& move : moves)
    for (std::size_t at = 0; move.bytes >= task_bytes && at < move.bytes; at += task_bytes)
      tasks_.push_back({move.to + at, move.from + at, std::min(task_bytes, move.bytes - at)});
  unfinished_ = tasks_.size();
  unclaimed_ = tasks_.size();
  if (sleepers_ > 0) {
    const std::scoped_lock sleeping(sleep_mutex_);
    wake_.notify_all();
  }

  for (const Move& move : moves)
    if (move.bytes < task_bytes) perform(move);
  work_on_tasks();
  while (unfinished_ > 0) std::this_thread::yield();
}

void CopyCrew::work_on_tasks() {
  for (std::size_t left = unclaimed_; left > 0;) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    perform(tasks_[tasks_.size() - left]);
    --unfinished_;
    left = unclaimed_;
  }
}

void CopyCrew::help() {
  using Clock = std::chrono::steady_clock;
  use_all_process_cores();
  while (!closing_) {
    work_on_tasks();
    const auto idle_since = Clock::now();
    while (unclaimed_ == 0 && Clock::now() - idle_since < longest_spin) relax_core();
    if (unclaimed_ > 0) continue;
    std::unique_lock lock(sleep_mutex_);
    ++sleepers_;
    wake_.wait(lock, [&] { return closing_ || unclaimed_ > 0; });
    --sleepers_;
  }
}

}  // namespace slipway::memory
