#include "launch/launcher.h"

#include <algorithm>
#include <bit>
#include <chrono>

namespace slipway::launch {

Result<Launcher::Prepared> Launcher::prepare(const Kernel& kernel, const GridRequest& request) {
  if (!services_.device().info().is_gpu) return Prepared{};
  const auto choice = choose_grid(kernel.facts, request, kernel.image.limits());
  if (!choice) return choice.error();
  if (choice->needs_heap)
    if (auto provided = kernel.image.provide_heap(queue_); !provided) return provided.error();
  if (const std::size_t record_bytes = kernel.facts.environment.reduction_record_bytes; record_bytes > 0)
    if (auto reserved = reserve_scratch(choice->grid.teams[0], record_bytes); !reserved)
      return reserved.error();
  const std::uint64_t scratch =
      has_groups(kernel.facts.traits)
          ? protocol::LaunchWord::scratch_for_groups(std::countr_zero(choice->group_lanes))
          : bits(scratch_.address() + counter_bytes_);
  return Prepared{choice->grid, {scratch, kernel.facts.traits.slots_in_memory, choice->shared_stack_bytes}};
}

void Launcher::ask_for_signal(const Kernel& kernel, bool has_inline_results, Prepared& launch) {
  using protocol::Completion;
  const KernelFacts& facts = kernel.facts;
  const bool is_generic = facts.environment.mode == protocol::ExecutionMode::generic;
  const std::uint64_t flags =
      facts.traits.completion == Completion::by_winner
          ? 1
          : std::uint64_t{launch.grid.teams[0]} *
                (is_generic ? 1 : divide_up(launch.grid.threads[0], facts.info.lanes));
  // Each multiprocessor that signals waits for the bus, so beyond a few the wait of the driver is faster.
  constexpr std::uint32_t most_signalling_teams = 8;
  if (flags > 1 && launch.grid.teams[0] > most_signalling_teams) return;
  if (!has_mailbox() || facts.traits.completion == Completion::unsignalled ||
      facts.environment.mode == protocol::ExecutionMode::bare || flags > protocol::Mailbox::most_flags)
    return;
  flags_expected_ = flags;
  std::fill_n(&mailbox().flags[0], flags, 0);
  launch.word = launch.word.with_mailbox(mailbox_number_, has_inline_results);
}

bool Launcher::has_been_signalled() const {
  return flags_expected_ > 0 &&
         std::ranges::all_of(std::span(mailbox().flags).first(flags_expected_), [](std::uint32_t& flag) {
           return std::atomic_ref(flag).load(std::memory_order_acquire) != 0;
         });
}

void Launcher::await_signal() {
  // A kernel that faults never signals, so the queue's own wait takes over.
  constexpr auto longest_spin = std::chrono::milliseconds(1);
  if (flags_expected_ > 0 && services_.device().info().trusts_signals) {
    const auto deadline = std::chrono::steady_clock::now() + longest_spin;
    while (!has_been_signalled() && std::chrono::steady_clock::now() < deadline) {
    }
    if (has_been_signalled()) queue_.note_finished();
  }
  flags_expected_ = 0;
}

Status Launcher::reserve_scratch(std::uint64_t teams, std::size_t record_bytes) {
  constexpr std::size_t alignment = 256;
  const std::size_t counters =
      std::max(round_up(protocol::reduction_counter_bytes(teams), alignment), counter_bytes_);
  const std::size_t records = std::max(teams * record_bytes, scratch_.bytes() - counter_bytes_);
  if (counters + records == scratch_.bytes()) return {};

  if (auto idle = queue_.wait(); !idle) return idle;
  release_scratch();
  auto larger = services_.pool().allocate(counters + records);
  if (!larger)
    return Error{larger.error().code,
                 "there is no room for the reduction's partial results: " + larger.error().cause,
                 "run fewer teams"};
  scratch_ = std::move(*larger);
  counter_bytes_ = counters;
  queue_.fill(scratch_.address(), 0, counters);
  return {};
}

void Launcher::release_scratch() {
  scratch_ = {};
  counter_bytes_ = 0;
}

}  // namespace slipway::launch
