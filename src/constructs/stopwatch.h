// Times the phases of constructs by the device's own clock.
#pragma once

#include <absl/container/inlined_vector.h>

#include "backends/backend.h"
#include "observe/events.h"

namespace slipway::constructs {

class Stopwatch {
 public:
  explicit Stopwatch(backend::Queue& queue) : queue_(queue) {}
  void turn(bool on) { is_on_ = on; }

  // `enqueue` puts the phase's work on the queue.
  template <class Enqueue>
  void time(observe::Phase phase, Enqueue enqueue) {
    if (!is_on_) [[likely]]
      return enqueue();
    const std::size_t first_stamp = 2 * spans_.size();
    spans_.push_back({phase, observe::Clock::now(), {}});
    queue_.set_stamp(first_stamp);
    enqueue();
    queue_.set_stamp(first_stamp + 1);
  }

  // After a wait for the queue. A span starts when it was queued, or when the one before it ended.
  template <class Visit>
  Status collect(Visit visit) {
    for (std::size_t stamp = 0; observe::Span& span : spans_) {
      const auto length = queue_.time_between(stamp, stamp + 1);
      if (!length) return length.error();
      span.start = std::max(span.start, last_end_);
      span.length = *length;
      last_end_ = span.start + span.length;
      visit(span);
      stamp += 2;
    }
    spans_.clear();
    return {};
  }

 private:
  backend::Queue& queue_;
  bool is_on_ = false;
  absl::InlinedVector<observe::Span, backend::Queue::stamp_count / 2> spans_;
  observe::Clock::time_point last_end_;
};

}  // namespace slipway::constructs
