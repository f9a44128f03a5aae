// Runs one team at a time on one host thread. Each GPU thread that has to wait is a fiber.
#pragma once

#include <atomic>
#include <boost/context/detail/fcontext.hpp>
#include <random>

#include "backends/virtual/hooks.h"
#include "backends/virtual/memory.h"
#include "backends/virtual/watchdog.h"
#include "protocol/teams.h"

namespace slipway::virtual_gpu {

inline constexpr std::uint32_t most_threads = protocol::most_team_threads;

// One run of a kernel, shared by the host threads that work on it.
struct Launch {
  const Code& code;
  const KernelCode& kernel;
  backend::Grid grid;
  std::vector<std::uint64_t> parameters;
  Arena& memory;
  std::size_t stack_bytes;
  bool may_use_host_memory;
  std::optional<std::uint64_t> seed;

  std::atomic<bool> has_failed = false;
  Status outcome = {};  // Written by whoever sets has_failed.

  [[nodiscard]] std::uint64_t team_count() const {
    return std::uint64_t{grid.teams[0]} * grid.teams[1] * grid.teams[2];
  }
};

class Team;

struct Thread : Registers {
  enum class State : std::uint8_t {
    ready,
    interrupted,  // Ready, and not at a point where its warp may do anything together.
    at_yield,     // Only in lock step; otherwise a thread that yields is ready.
    at_barrier,
    among_lanes,
    exited,
  };

  Team* owner;
  std::uint32_t number;
  State state;
  boost::context::detail::fcontext_t fiber;
  std::vector<SiteNumber> position;  // The calls that it is in, and while it waits, the site.
  std::size_t stack_used;
  Cycle cycle;

  struct {
    std::uint32_t id;
    std::uint32_t threads;
    bool is_aligned;
  } barrier;
  struct {
    LaneOperation operation;
    std::uint64_t mask;
    std::uint32_t value;
    std::uint32_t source;
    std::uint64_t result;
  } lanes;
};

class Team {
 public:
  void prepare(Launch& launch);
  // Returns when every thread has exited, or the launch has failed.
  void run(std::uint64_t number);

  // The rest is for the hooks, and runs on a thread's own fiber.
  static Thread* current();
  void wait(Thread& thread, Thread::State state, SiteNumber site);
  [[noreturn]] void fail(Thread& thread, SiteNumber site, Error error);
  // Called before each access to memory. Now and then it lets other threads run.
  void count_access(Thread& thread, SiteNumber site) {
    if (--accesses_left_ == 0) [[unlikely]]
      interrupt(thread, site);
  }

  [[nodiscard]] const Launch& launch() const { return *launch_; }
  Watchdog& watchdog() { return watchdog_; }
  [[nodiscard]] const Reservation& stacks() const { return stacks_; }
  [[nodiscard]] std::size_t host_stack_bytes() const { return host_stack_bytes_; }
  [[nodiscard]] bool is_in_shared_memory(std::uintptr_t address) const {
    return address - bits(shared_.data()) < shared_.size();
  }
  [[nodiscard]] bool is_live_shared_memory(std::uintptr_t address, std::size_t bytes) const;

 private:
  static void fiber_main(boost::context::detail::transfer_t transfer);
  void start_threads();
  void resume(Thread& thread);
  void run_round();
  void interrupt(Thread& thread, SiteNumber site);
  void make_ready(Thread& thread);
  void note_arrival(const Thread& thread);
  bool all_ready_threads_repeat();
  void record_failure(const Thread& thread, Error error);

  // In collectives.cpp.
  void resolve_warp(std::span<Thread> warp);
  void resolve_wave(std::span<Thread> wave);
  void complete(std::span<Thread> warp, std::uint64_t members);
  void resolve_barriers();
  [[nodiscard]] bool has_arrived(std::span<const Thread> warp, std::uint32_t id) const;
  void release_barrier(std::uint32_t id);
  void report_deadlock(std::string_view what, std::string remedy);
  [[nodiscard]] std::string describe_threads() const;
  [[nodiscard]] std::string source_of(const Thread& thread) const;
  std::span<Thread> warp_at(std::size_t index);
  [[nodiscard]] std::size_t warp_count() const;

  Launch* launch_ = nullptr;
  TeamRegisters registers_{};
  std::uint64_t number_ = 0;
  std::vector<Thread> threads_;
  std::vector<std::byte> shared_;
  std::vector<bool> shared_is_live_;
  std::vector<SharedRange> shared_ranges_;

  Reservation stacks_;
  std::size_t host_stack_bytes_ = 0;
  std::size_t stacks_taken_ = 0;
  boost::context::detail::fcontext_t scheduler_ = nullptr;

  std::vector<std::uint32_t> start_order_;
  std::size_t started_ = 0;
  std::size_t exited_ = 0;
  std::vector<Thread*> ready_;
  std::vector<Thread*> running_;
  std::uint32_t changed_warps_ = 0;  // One bit each.
  std::size_t at_barriers_ = 0;
  std::uint32_t accesses_left_ = 0;
  std::mt19937_64 random_;
  Watchdog watchdog_;
};

}  // namespace slipway::virtual_gpu
