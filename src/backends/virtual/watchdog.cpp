#include "backends/virtual/watchdog.h"

#include <atomic>
#include <thread>
#include <utility>

namespace slipway::virtual_gpu {
namespace {

// How long a team is left in peace before it is examined.
constexpr std::uint64_t window_rounds = 64;
// The host may be about to send what the team waits for.
constexpr auto patience = std::chrono::seconds(3);

std::atomic<int> working_teams = 0;
std::atomic<std::uint64_t> activity = 0;  // Counts the times that a team started or came unstuck.

}  // namespace

Watchdog::Shift::Shift(Watchdog& watchdog) : watchdog_(watchdog) {
  watchdog = {};
  ++working_teams;
  ++activity;
}

Watchdog::Shift::~Shift() {
  if (!watchdog_.is_stuck_) --working_teams;
}

void Watchdog::set_stuck(bool is_stuck) {
  if (is_stuck == is_stuck_) return;
  is_stuck_ = is_stuck;
  working_teams += is_stuck ? -1 : 1;
  if (!is_stuck) ++activity;
}

bool Watchdog::has_given_up(const std::function<bool()>& all_threads_repeat) {
  settle();
  if (std::exchange(has_changed_memory_, false)) {
    quiet_rounds_ = 0;
    set_stuck(false);
  }
  if (++quiet_rounds_ < window_rounds) return false;

  set_stuck(all_threads_repeat());
  if (!is_stuck_) return false;

  std::this_thread::yield();
  const auto now = std::chrono::steady_clock::now();
  if (const std::uint64_t seen = activity; std::exchange(activity_seen_, seen) != seen || working_teams > 0)
    alone_since_ = now;
  return now - alone_since_ > patience;
}

}  // namespace slipway::virtual_gpu
