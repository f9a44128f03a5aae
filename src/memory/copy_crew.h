// Threads that share large copies between pageable and pinned memory. One core moves a fraction of what the
// link to a GPU carries.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

namespace slipway::memory {

struct Move {
  std::byte* to;
  const std::byte* from;
  std::size_t bytes;
};

class CopyCrew {
 public:
  // `size` counts the caller. The helpers start with the first large copy.
  explicit CopyCrew(unsigned size) : size_(size) {}
  ~CopyCrew();

  // Returns when all is copied. The caller works too, and works alone while the crew serves another thread.
  void copy(std::span<const Move> moves);

 private:
  void work_on_tasks();
  void help();

  const unsigned size_;
  std::mutex in_use_;
  std::vector<std::thread> helpers_;
  std::vector<Move> tasks_;  // Changes only while no task is unclaimed or unfinished.
  std::atomic<std::size_t> unclaimed_ = 0;
  std::atomic<std::size_t> unfinished_ = 0;

  std::mutex sleep_mutex_;
  std::condition_variable wake_;
  std::atomic<unsigned> sleepers_ = 0;
  std::atomic<bool> closing_ = false;
};

}  // namespace slipway::memory
