#include "abi/helper_threads.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include "support/text.h"

namespace slipway::abi {
namespace {

// Each side raises its own count before it reads the other's.
constinit std::atomic<int> notices = 0;
constinit std::atomic<int> allocations = 0;

bool uses_helper_threads() {
  const auto is_off = [](const char* name) {
    const char* value = std::getenv(name);
    const std::string text = lower_case(trimmed(value != nullptr ? value : ""));
    return text == "0" || text == "off" || text.starts_with('f') || text.starts_with('n');
  };
  return !is_off("LIBOMP_USE_HIDDEN_HELPER_TASK") && !is_off("LIBOMP_NUM_HIDDEN_HELPER_THREADS");
}

bool try_to_begin_allocation() {
  if (notices > 0) return false;
  ++allocations;
  if (notices == 0) return true;
  --allocations;
  return false;
}

// A task that is bound for the device withdraws its notice within microseconds.
bool begin_allocation() {
  if (try_to_begin_allocation()) return true;
  using Clock = std::chrono::steady_clock;
  for (const auto end = Clock::now() + std::chrono::microseconds(100); Clock::now() < end;) {
    std::this_thread::yield();
    if (try_to_begin_allocation()) return true;
  }
  return false;
}

}  // namespace

Task* allocate_target_task(const Ident* ident, std::int32_t thread, std::int32_t flags,
                           std::size_t task_bytes, std::size_t shareds_bytes, TaskEntry entry,
                           std::int64_t device) {
  static const bool has_helpers = uses_helper_threads();
  if (has_helpers && begin_allocation()) {
    Task* task = __kmpc_omp_target_task_alloc(ident, thread, flags, task_bytes, shareds_bytes, entry, device);
    --allocations;
    return task;
  }
  // Outside a parallel region, libomp keeps an ordinary task for later only if it may be detached.
  constexpr std::int32_t tied = 0x1, detachable = 0x40;
  return __kmpc_omp_task_alloc(ident, thread, (flags & ~tied) | detachable, task_bytes, shareds_bytes, entry);
}

void HostCodeNotice::post() {
  if (std::exchange(is_posted_, true)) return;
  ++notices;
  while (allocations > 0) std::this_thread::yield();
}

void HostCodeNotice::withdraw() {
  if (std::exchange(is_posted_, false)) --notices;
}

}  // namespace slipway::abi
