// Tells threads that spin for ever from threads that work, or that wait for something still to come.
//
// A team is stuck when it changes no memory and its threads' stacks return to an earlier state. It is given
// up when nothing else in the process has been running for a while either, since another kernel or a copy
// could free it.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>

namespace slipway::virtual_gpu {

// Sees whether a sequence of states comes back to an earlier one.
class Cycle {
 public:
  bool repeats(std::uint64_t state) {
    constexpr unsigned longest_cycle = 1024;
    if (state == checkpoint_ || ++age_ == longest_cycle) {
      repeats_ = state == checkpoint_;
      checkpoint_ = state;
      age_ = 0;
    }
    return repeats_;
  }

 private:
  std::uint64_t checkpoint_ = 0;
  unsigned age_ = 0;
  bool repeats_ = false;
};

class Watchdog {
 public:
  // Covers the run of one team.
  class Shift {
   public:
    explicit Shift(Watchdog& watchdog);
    Shift(const Shift&) = delete;
    Shift& operator=(const Shift&) = delete;
    ~Shift();

   private:
    Watchdog& watchdog_;
  };

  // Called before a write. Whether it changed anything shows at the next one, or at settle().
  void note_write(const void* address, std::size_t bytes) {
    if (has_changed_memory_) return;
    settle();
    has_changed_memory_ |= bytes > sizeof old_value_;
    if (has_changed_memory_) return;
    written_ = address;
    written_bytes_ = bytes;
    std::memcpy(&old_value_, address, bytes);
  }
  void settle() {
    if (written_ != nullptr) has_changed_memory_ |= std::memcmp(&old_value_, written_, written_bytes_) != 0;
    written_ = nullptr;
  }

  // Called once for each round of the team's threads.
  bool has_given_up(const std::function<bool()>& all_threads_repeat);

 private:
  void set_stuck(bool is_stuck);

  bool has_changed_memory_ = false;
  const void* written_ = nullptr;
  std::size_t written_bytes_ = 0;
  std::uint64_t old_value_ = 0;

  std::uint64_t quiet_rounds_ = 0;
  bool is_stuck_ = false;
  std::uint64_t activity_seen_ = 0;
  std::chrono::steady_clock::time_point alone_since_;
};

}  // namespace slipway::virtual_gpu
