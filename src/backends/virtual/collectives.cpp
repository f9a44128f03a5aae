// Decides which waiting threads may go on: lane operations, barriers and lock step.
#include <algorithm>
#include <bit>

#include "backends/virtual/team.h"
#include "support/format.h"
#include "support/sizes.h"

namespace slipway::virtual_gpu {
namespace {

using State = Thread::State;

template <class Predicate>
std::uint64_t lanes_where(std::span<const Thread> warp, Predicate holds) {
  std::uint64_t lanes = 0;
  for (const Thread& thread : warp) lanes |= std::uint64_t{holds(thread)} << thread.lane;
  return lanes;
}

std::uint64_t lanes_in(std::span<const Thread> warp, State state) {
  return lanes_where(warp, [&](const Thread& thread) { return thread.state == state; });
}

// In lock step, the lanes that are furthest behind run, and the others wait for them to catch up.
const Thread* hindmost(std::span<const Thread> wave) {
  const Thread* found = nullptr;
  for (const Thread& thread : wave)
    if (thread.state != State::exited && (found == nullptr || thread.position < found->position))
      found = &thread;
  return found;
}

std::uint64_t lanes_with(std::span<const Thread> warp, const Thread& leader) {
  return lanes_where(warp, [&](const Thread& thread) {
    return thread.state == leader.state && thread.position == leader.position;
  });
}

const char* activity_of(const Thread& thread) {
  switch (thread.state) {
    case State::at_barrier:
      return "wait at a barrier";
    case State::among_lanes:
      return "wait for other lanes of their warp";
    case State::at_yield:
      return "wait for the lanes behind them";
    case State::exited:
      return "have exited";
    case State::ready:
    case State::interrupted:
      break;
  }
  return "loop";
}

}  // namespace

std::size_t Team::warp_count() const { return divide_up(threads_.size(), launch_->code.lanes); }

std::span<Thread> Team::warp_at(std::size_t index) {
  const std::span<Thread> rest = std::span(threads_).subspan(index * launch_->code.lanes);
  return rest.first(std::min<std::size_t>(rest.size(), launch_->code.lanes));
}

void Team::resolve_warp(std::span<Thread> warp) {
  const std::uint64_t live =
      lanes_where(warp, [](const Thread& thread) { return thread.state != State::exited; });
  const bool is_settled = lanes_in(warp, State::interrupted) == 0;
  for (std::uint64_t waiting = lanes_in(warp, State::among_lanes); waiting != 0;) {
    const Thread& leader = warp[std::countr_zero(waiting)];
    const std::uint64_t mask = leader.lanes.mask;
    const std::uint64_t members =
        mask == 0 ? lanes_with(warp, leader) : mask & lanes_where(warp, [&](const Thread& thread) {
                                                 return thread.state == State::among_lanes &&
                                                        thread.lanes.operation == leader.lanes.operation &&
                                                        thread.lanes.mask == mask;
                                               });
    if (mask == 0 ? is_settled : members == (mask & live)) complete(warp, members);
    waiting &= ~members;
  }
}

void Team::resolve_wave(std::span<Thread> wave) {
  if (lanes_in(wave, State::interrupted) != 0) return;
  if (const Thread* leader = hindmost(wave); leader != nullptr && leader->state != State::at_barrier)
    complete(wave, lanes_with(wave, *leader));
}

void Team::complete(std::span<Thread> warp, std::uint64_t members) {
  const std::uint64_t votes =
      members & lanes_where(warp, [](const Thread& thread) { return thread.lanes.value != 0; });
  for (std::uint64_t left = members; left != 0; left &= left - 1) {
    Thread& thread = warp[std::countr_zero(left)];
    if (thread.lanes.operation == LaneOperation::ballot)
      thread.lanes.result = votes;
    else if (const std::uint32_t source = thread.lanes.source % launch_->code.lanes;
             (members >> source & 1) != 0)
      thread.lanes.result = warp[source].lanes.value;
    else
      thread.lanes.result = poison_word;
    make_ready(thread);
  }
}

// The hardware counts warps. An AMD wave arrives with whichever lanes are running; an NVIDIA warp, with all.
bool Team::has_arrived(std::span<const Thread> warp, std::uint32_t id) const {
  if (!launch_->code.is_lock_step)
    return std::ranges::all_of(warp, [&](const Thread& thread) {
      return thread.state == State::exited || (thread.state == State::at_barrier && thread.barrier.id == id);
    });
  const auto is_running = [](const Thread& thread) {
    return thread.state == State::ready || thread.state == State::interrupted;
  };
  if (std::ranges::any_of(warp, is_running)) return false;
  const Thread* leader = hindmost(warp);
  return leader == nullptr || leader->state == State::at_barrier;
}

void Team::resolve_barriers() {
  std::uint32_t ids_tried = 0;
  for (const Thread& thread : threads_) {
    if (thread.state != State::at_barrier || (ids_tried >> thread.barrier.id & 1) != 0) continue;
    ids_tried |= 1U << thread.barrier.id;
    const bool is_for_all = thread.barrier.threads == 0;
    std::size_t arrived = 0;
    for (std::size_t index = 0; index < warp_count(); ++index)
      arrived += has_arrived(warp_at(index), thread.barrier.id) &&
                 (is_for_all || lanes_in(warp_at(index), State::at_barrier) != 0);
    if (arrived >= (is_for_all ? warp_count() : thread.barrier.threads / launch_->code.lanes))
      release_barrier(thread.barrier.id);
  }
}

void Team::release_barrier(std::uint32_t id) {
  const auto is_waiting = [&](const Thread& thread) {
    return thread.state == State::at_barrier && thread.barrier.id == id;
  };
  const auto aligned = std::ranges::find_if(
      threads_, [&](const Thread& thread) { return is_waiting(thread) && thread.barrier.is_aligned; });
  const auto is_elsewhere = [&](const Thread& thread) {
    return thread.state != State::exited && thread.position != aligned->position;
  };
  if (aligned != threads_.end() && aligned->barrier.threads == 0 &&
      std::ranges::any_of(threads_, is_elsewhere))
    return report_deadlock(
        "only part of the team reaches this barrier",
        "make every thread of a parallel region reach the same barriers, in the same order");

  for (std::size_t index = 0; index < warp_count(); ++index) {
    const std::span<Thread> warp = warp_at(index);
    const Thread* leader = hindmost(warp);
    if (leader == nullptr || !has_arrived(warp, id)) continue;
    const std::uint64_t members =
        launch_->code.is_lock_step ? lanes_with(warp, *leader) : lanes_where(warp, is_waiting);
    at_barriers_ -= std::popcount(members);
    for (std::uint64_t left = members; left != 0; left &= left - 1) make_ready(warp[std::countr_zero(left)]);
  }
}

void Team::report_deadlock(std::string_view what, std::string remedy) {
  // Threads that have left the region wait at its end, one call further out or later, so the culprit sorts
  // first.
  const Thread* culprit =
      ready_.empty() ? hindmost(threads_) : *std::ranges::min_element(ready_, {}, &Thread::number);
  record_failure(*culprit, {Errc::kernel_fault, text::format("deadlock: {}{}", what, describe_threads()),
                            std::move(remedy)});
}

std::string Team::describe_threads() const {
  constexpr std::size_t most_lines = 8;
  std::string text;
  std::size_t lines = 0;
  for (auto first = threads_.begin(); first != threads_.end() && lines < most_lines; ++lines) {
    const auto end = std::find_if(first, threads_.end(), [&](const Thread& thread) {
      return activity_of(thread) != activity_of(*first) ||
             (thread.state != State::exited && thread.position != first->position);
    });
    const std::string source = first->state == State::exited ? "" : source_of(*first);
    text += text::format("\n  threads {} to {} {}{}{}", first->number, end[-1].number, activity_of(*first),
                         source.empty() ? "" : " at ", source);
    first = end;
  }
  return text;
}

}  // namespace slipway::virtual_gpu
