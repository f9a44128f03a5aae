#include "backends/virtual/team.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "support/format.h"
#include "support/sizes.h"

namespace slipway::virtual_gpu {
namespace {

namespace context = boost::context::detail;
using State = Thread::State;

thread_local Thread* running_thread = nullptr;

// Host frames are larger than the GPU frames that they stand for, and the hooks run on these stacks too.
constexpr std::size_t host_bytes_per_stack_byte = 64;
constexpr std::size_t spare_stack_bytes = 512 * kib;
// Keeps a loop with no atomic in it from starving the thread that it waits for.
constexpr std::uint32_t accesses_per_turn = 1 << 16;
constexpr std::uint32_t most_accesses_per_shuffled_turn = 24;

backend::Extent index_in(const backend::Extent& extent, std::uint64_t number) {
  return {static_cast<std::uint32_t>(number % extent[0]),
          static_cast<std::uint32_t>(number / extent[0] % extent[1]),
          static_cast<std::uint32_t>(number / extent[0] / extent[1])};
}

// The layouts are those of AMD's code object version 5 and of HSA's dispatch packet.
void fill_amd_arguments(TeamRegisters& team) {
  const auto put = [](auto& buffer, std::size_t offset, auto value) {
    std::memcpy(&buffer.at(offset), &value, sizeof value);
  };
  for (std::size_t axis = 0; axis < 3; ++axis) {
    put(team.hidden_arguments, 4 * axis, team.grid.at(axis));
    put(team.hidden_arguments, 12 + 2 * axis, static_cast<std::uint16_t>(team.size.at(axis)));
    put(team.dispatch_packet, 4 + 2 * axis, static_cast<std::uint16_t>(team.size.at(axis)));
    put(team.dispatch_packet, 12 + 4 * axis, team.grid.at(axis) * team.size.at(axis));
  }
  put(team.hidden_arguments, 120, team.dynamic_shared_bytes);
}

}  // namespace

Thread* Team::current() { return running_thread; }

void Team::prepare(Launch& launch) {
  launch_ = &launch;
  const backend::Grid& grid = launch.grid;
  shared_ranges_ = launch.kernel.shared_variables;
  shared_ranges_.push_back({launch.code.dynamic_shared_start, grid.dynamic_shared_bytes});
  // The spare bytes at the end are a red zone.
  shared_.resize(launch.code.dynamic_shared_start + grid.dynamic_shared_bytes + 64 * kib);
  shared_is_live_.assign(shared_.size(), false);
  for (const auto [start, bytes] : shared_ranges_) std::fill_n(shared_is_live_.begin() + start, bytes, true);
  registers_ = {{}, grid.threads, grid.teams, grid.dynamic_shared_bytes, shared_.data(), {}, {}};
  fill_amd_arguments(registers_);

  // An odd number of pages spreads the stacks' busy ends over the cache's sets.
  const std::size_t needed =
      round_up(launch.kernel.frame_bytes + host_bytes_per_stack_byte * launch.stack_bytes + spare_stack_bytes,
               8 * kib) +
      4 * kib;
  if (needed > host_stack_bytes_) {
    stacks_ = Reservation(needed * most_threads);
    host_stack_bytes_ = needed;
  }

  threads_.resize(std::size_t{grid.threads[0]} * grid.threads[1] * grid.threads[2]);
  for (std::uint32_t number = 0; number < threads_.size(); ++number) {
    Thread& thread = threads_[number];
    static_cast<Registers&>(thread) = {index_in(grid.threads, number), number % launch.code.lanes, nullptr,
                                       &registers_};
    thread.owner = this;
    thread.number = number;
  }
  start_order_.resize(threads_.size());
  std::iota(start_order_.begin(), start_order_.end(), 0);
}

void Team::run(std::uint64_t number) {
  number_ = number;
  registers_.index = index_in(launch_->grid.teams, number);
  for (const auto [start, bytes] : shared_ranges_) poison(shared_.data() + start, bytes);
  if (launch_->seed) {
    random_.seed(*launch_->seed * launch_->team_count() + number);
    std::ranges::shuffle(start_order_, random_);
  }
  started_ = exited_ = stacks_taken_ = at_barriers_ = changed_warps_ = 0;
  accesses_left_ = launch_->seed ? 1 : accesses_per_turn;
  ready_.clear();
  const Watchdog::Shift shift(watchdog_);

  start_threads();
  while (exited_ < threads_.size() && !launch_->has_failed) {
    for (std::uint32_t changed = std::exchange(changed_warps_, 0); changed != 0; changed &= changed - 1) {
      const std::span<Thread> warp = warp_at(std::countr_zero(changed));
      launch_->code.is_lock_step ? resolve_wave(warp) : resolve_warp(warp);
    }
    if (at_barriers_ > 0) resolve_barriers();
    if (ready_.empty())
      report_deadlock("no thread of the team can go on",
                      "make every thread of a parallel region reach the same barriers, in the same order");
    else if (watchdog_.has_given_up([&] { return all_ready_threads_repeat(); }))
      report_deadlock("threads wait in a loop for something that no running thread will do",
                      launch_->code.is_lock_step ? "AMD lanes run in lock step, so one cannot wait for "
                                                   "another of its wave; nor can a team wait for a later one"
                                                 : "check for a lock that is never released; a team cannot "
                                                   "wait for a later one, which may not have started");
    else
      run_round();
  }
}

// A fiber runs one new thread after another until one of them has to wait, and then belongs to that thread.
void Team::fiber_main(context::transfer_t transfer) {
  Team& team = *static_cast<Team*>(transfer.data);
  team.scheduler_ = transfer.fctx;
  std::byte* stack = team.stacks_.start() + (team.stacks_taken_ - 1) * team.host_stack_bytes_;
  while (team.started_ < team.threads_.size()) {
    Thread& thread = team.threads_[team.start_order_[team.started_++]];
    thread.stack = stack;
    thread.stack_used = 0;
    thread.position.clear();
    running_thread = &thread;
    team.launch_->kernel.entry(team.launch_->parameters.data());
    thread.state = State::exited;
    ++team.exited_;
    team.note_arrival(thread);
  }
  context::jump_fcontext(team.scheduler_, nullptr);
}

void Team::start_threads() {
  while (started_ < threads_.size() && !launch_->has_failed) {
    std::byte* top = stacks_.start() + ++stacks_taken_ * host_stack_bytes_;
    const context::fcontext_t left_at =
        context::jump_fcontext(context::make_fcontext(top, host_stack_bytes_, fiber_main), this).fctx;
    running_thread->fiber = left_at;
  }
}

void Team::resume(Thread& thread) {
  running_thread = &thread;
  thread.fiber = context::jump_fcontext(thread.fiber, nullptr).fctx;
}

void Team::run_round() {
  running_.swap(ready_);
  ready_.clear();
  if (launch_->seed) std::ranges::shuffle(running_, random_);
  for (Thread* thread : running_)
    if (!launch_->has_failed) resume(*thread);
}

void Team::wait(Thread& thread, State state, SiteNumber site) {
  watchdog_.settle();
  thread.position.push_back(site);
  thread.state = state;
  if (state == State::ready || state == State::interrupted) ready_.push_back(&thread);
  if (state == State::at_barrier) ++at_barriers_;
  note_arrival(thread);
  scheduler_ = context::jump_fcontext(scheduler_, nullptr).fctx;
  thread.position.pop_back();
}

void Team::interrupt(Thread& thread, SiteNumber site) {
  accesses_left_ = launch_->seed ? 1 + random_() % most_accesses_per_shuffled_turn : accesses_per_turn;
  wait(thread, State::interrupted, site);
}

void Team::make_ready(Thread& thread) {
  thread.state = State::ready;
  ready_.push_back(&thread);
}

void Team::note_arrival(const Thread& thread) {
  changed_warps_ |= 1U << (thread.number >> std::countr_zero(launch_->code.lanes));
}

// A waiting fiber's whole state is on its stack.
bool Team::all_ready_threads_repeat() {
  bool all_repeat = true;
  for (Thread* thread : ready_) {
    const auto* bottom = static_cast<const char*>(thread->fiber);
    const auto* top = reinterpret_cast<const char*>(thread->stack + host_stack_bytes_);
    all_repeat &= thread->cycle.repeats(std::hash<std::string_view>{}({bottom, top}));
  }
  return all_repeat;
}

bool Team::is_live_shared_memory(std::uintptr_t address, std::size_t bytes) const {
  const std::size_t offset = address - bits(shared_.data());
  if (bytes > shared_.size() - offset) return false;
  const auto first = shared_is_live_.begin() + static_cast<std::ptrdiff_t>(offset);
  return std::all_of(first, first + static_cast<std::ptrdiff_t>(bytes), std::identity{});
}

void Team::fail(Thread& thread, SiteNumber site, Error error) {
  thread.position.push_back(site);
  record_failure(thread, std::move(error));
  context::jump_fcontext(scheduler_, nullptr);
  std::unreachable();
}

void Team::record_failure(const Thread& thread, Error error) {
  if (launch_->has_failed.exchange(true)) return;
  const std::string source = source_of(thread);
  error.cause = text::format("team {}, thread {}{}{}: {}", number_,
                             thread.number == launch_->grid.main_thread ? 0 : thread.number,
                             source.empty() ? "" : ", at ", source, error.cause);
  launch_->outcome = std::move(error);
}

// The device runtime has no line tables, so this is the innermost place that has one.
std::string Team::source_of(const Thread& thread) const {
  for (auto site = thread.position.rbegin(); site != thread.position.rend(); ++site)
    if (const std::string& source = launch_->code.sites[*site].source; !source.empty()) return source;
  return {};
}

}  // namespace slipway::virtual_gpu
