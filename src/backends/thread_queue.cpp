#include "backends/thread_queue.h"

#include <cstring>

namespace slipway::backend {

ThreadQueue::ThreadQueue() : thread_([this] { serve(); }) {}

ThreadQueue::~ThreadQueue() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  work_added_.notify_one();
  thread_.join();
}

void ThreadQueue::upload(DeviceAddress to, const void* from, std::size_t bytes) {
  add_move(check_device_range(to, bytes), as_pointer(to), from, bytes);
}

void ThreadQueue::download(void* to, DeviceAddress from, std::size_t bytes) {
  add_move(check_device_range(from, bytes), to, as_pointer(from), bytes);
}

void ThreadQueue::copy(DeviceAddress to, DeviceAddress from, std::size_t bytes) {
  const Status readable = check_device_range(from, bytes);
  add_move(readable ? check_device_range(to, bytes) : readable, as_pointer(to), as_pointer(from), bytes);
}

void ThreadQueue::copy_box(const BoxCopy& box) {
  add([box] {
    const auto row_of = [](const BoxSide& side, std::size_t plane, std::size_t row) {
      return as_host_address(side.start) + (plane * side.rows_per_plane + row) * side.row_pitch;
    };
    for (std::size_t plane = 0; plane < box.planes; ++plane)
      for (std::size_t row = 0; row < box.rows; ++row)
        std::memmove(row_of(box.to, plane, row), row_of(box.from, plane, row), box.row_bytes);
    return Status{};
  });
}

void ThreadQueue::fill(DeviceAddress to, std::uint8_t value, std::size_t bytes) {
  add([=, allowed = check_device_range(to, bytes)] {
    if (allowed) std::memset(as_pointer(to), value, bytes);
    return allowed;
  });
}

void ThreadQueue::set_mark(std::size_t mark) { marks_.at(mark) = added_; }
Status ThreadQueue::wait_for_mark(std::size_t mark) { return wait_until(marks_.at(mark)); }
Status ThreadQueue::wait() { return wait_until(added_); }

void ThreadQueue::set_stamp(std::size_t stamp) {
  ThreadQueue::add([&time = stamps_.at(stamp)] {
    time = std::chrono::steady_clock::now();
    return Status{};
  });
}

Result<std::chrono::nanoseconds> ThreadQueue::time_between(std::size_t earlier, std::size_t later) {
  if (auto idle = wait(); !idle) return idle.error();
  return stamps_.at(later) - stamps_.at(earlier);
}

bool ThreadQueue::has_failed() {
  const std::scoped_lock lock(mutex_);
  return !status_;
}

bool ThreadQueue::is_idle() {
  const std::scoped_lock lock(mutex_);
  return finished_ == added_;
}

void ThreadQueue::add(std::move_only_function<Status()> work) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(work));
    ++added_;
  }
  work_added_.notify_one();
}

void ThreadQueue::add_move(Status allowed, void* to, const void* from, std::size_t bytes) {
  add([=, allowed = std::move(allowed)] {
    if (allowed) std::memmove(to, from, bytes);
    return allowed;
  });
}

Status ThreadQueue::wait_until(std::uint64_t count) {
  std::unique_lock lock(mutex_);
  work_finished_.wait(lock, [&] { return finished_ >= count; });
  return status_;
}

void ThreadQueue::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    work_added_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    std::move_only_function<Status()> work = std::move(waiting_.front());
    waiting_.pop_front();
    if (status_) {
      lock.unlock();
      Status outcome = work();
      lock.lock();
      status_ = std::move(outcome);
    }
    ++finished_;
    work_finished_.notify_all();
  }
}

}  // namespace slipway::backend
