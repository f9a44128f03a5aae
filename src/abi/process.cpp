#include "abi/process.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include "abi/target_tasks.h"
#include "abi/tools.h"
#include "backends/cuda/exit_order.h"

namespace slipway::abi {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A visitor raises the count before it reads what is refused, and the exiting thread does the opposite.
constinit std::atomic<int> visitors = 0;
constinit std::atomic<int> purposes_refused = 0;
constinit std::atomic<bool> has_stopped_thread = false;
constinit thread_local unsigned visit_depth = 0;

constinit std::atomic<bool> has_begun_exit = false;
constinit std::atomic<bool> has_started_device = false;
constinit bool is_forked_after_start = false;

[[gnu::constructor]] void watch_for_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    is_forked_after_start = has_started_device;
    visitors = visit_depth > 0 ? 1 : 0;
    forget_target_tasks();
  });
}

// Runs after the destructors of all that links us, and before libomp's.
[[gnu::destructor]] void close_runtime() {
  if (is_forked_after_start) return;
  wait_for_own_target_tasks();
  const Visit own;
  // The kernel frees what the driver would, so a thread in a long wait is no reason to linger.
  const auto deadline = Clock::now() + 100ms;
  bool has_waited = false;
  for (const Visit::Purpose purpose : {Visit::Purpose::new_work, Visit::Purpose::started_task}) {
    purposes_refused = std::to_underlying(purpose) + 1;
    while ((visitors > 1 || has_started_target_tasks()) && Clock::now() < deadline) {
      std::this_thread::yield();
      has_waited = true;
    }
  }
  // Threads that were busy need a moment to come out of libomp, and stop at their next visit.
  if (has_waited || has_stopped_thread) std::this_thread::sleep_for(20ms);
  finish_listeners();
  if (visitors == 1) cuda::run_postponed_exit_handlers();
  ++visit_depth;  // Later destructors on this thread are let in.
}

}  // namespace

Visit::Visit(Purpose purpose) {
  if (visit_depth++ > 0) return;
  ++visitors;
  if (std::to_underlying(purpose) >= purposes_refused) [[likely]]
    return;
  has_stopped_thread = true;
  --visitors;
  for (;;) pause();
}

Visit::~Visit() {
  if (--visit_depth == 0) --visitors;
}

// Exit handlers run in reverse, so this one precedes those of every program so far.
void watch_for_exit() {
  std::atexit([] {
    has_begun_exit = true;
    wait_for_own_target_tasks();
  });
}

bool is_exiting() { return has_begun_exit; }
void note_device_start() { has_started_device = true; }
bool has_lost_devices_to_fork() { return is_forked_after_start; }

}  // namespace slipway::abi
