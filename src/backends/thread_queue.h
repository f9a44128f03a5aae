// A queue for devices whose memory the host can address: a thread that runs its work in order.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "backends/backend.h"

namespace slipway::backend {

class ThreadQueue : public Queue {
 public:
  ThreadQueue();
  ~ThreadQueue() override;

  void upload(DeviceAddress to, const void* from, std::size_t bytes) override;
  void download(void* to, DeviceAddress from, std::size_t bytes) override;
  void copy(DeviceAddress to, DeviceAddress from, std::size_t bytes) override;
  void copy_box(const BoxCopy& box) override;
  void fill(DeviceAddress to, std::uint8_t value, std::size_t bytes) override;

  void set_mark(std::size_t mark) override;
  Status wait_for_mark(std::size_t mark) override;
  void set_stamp(std::size_t stamp) override;
  Result<std::chrono::nanoseconds> time_between(std::size_t earlier, std::size_t later) override;
  Status wait() override;
  bool has_failed() override;
  bool is_idle() override;

 protected:
  // Work must not refer to the queue, which may be partly destroyed when it runs.
  virtual void add(std::move_only_function<Status()> work);
  // Vets the device side of a copy as it is queued.
  [[nodiscard]] virtual Status check_device_range(DeviceAddress /*start*/, std::size_t /*bytes*/) const {
    return {};
  }

 private:
  void add_move(Status allowed, void* to, const void* from, std::size_t bytes);
  Status wait_until(std::uint64_t count);
  void serve();

  std::mutex mutex_;
  std::condition_variable work_added_;
  std::condition_variable work_finished_;
  std::deque<std::move_only_function<Status()>> waiting_;
  std::uint64_t added_ = 0;
  std::uint64_t finished_ = 0;
  std::array<std::uint64_t, mark_count> marks_{};
  std::array<std::chrono::steady_clock::time_point, stamp_count> stamps_{};
  Status status_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace slipway::backend
