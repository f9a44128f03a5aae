#include "constructs/executor.h"

#include <cstring>

#include "constructs/device.h"

namespace slipway::constructs {

using observe::Listener;
using observe::Phase;

Executor::Executor(Device& device, unsigned number, std::unique_ptr<backend::Queue> queue)
    : device_(device),
      number_(number),
      queue_(std::move(queue)),
      transfers_({device.backend(), device.pool(backend::MemoryKind::pinned), device.process().crew},
                 *queue_),
      launcher_(device.services(), *queue_, number),
      stopwatch_(*queue_) {}

Status Executor::run(const Reporter& reporter) {
  stopwatch_.turn(reporter.wants_times());
  for (const Command& command : plan_.commands)
    if (auto done = std::visit([&](const auto& each) { return execute(each, reporter); }, command); !done)
      return done;
  plan_.commands.clear();
  return {};
}

QueueState Executor::state(const Reporter& reporter) {
  return {.is_timed = reporter.wants_times(),
          .is_full = backlog_.is_full(),
          .uses_host_memory = transfers_.uses_host_memory(),
          .has_failed = queue_->has_failed()};
}

void Executor::release_memory() {
  transfers_.release_staging();
  launcher_.release_scratch();
  plan_ = {};
}

Status Executor::execute(command::Drain, const Reporter&) {
  if (!backlog_.is_empty()) {
    if (auto finished = transfers_.finish(); !finished) return finished;
    backlog_.clear();
  }
  turn_ = {};
  return {};
}

// The next three write to pinned memory, which a reset of the device takes away.

Status Executor::execute(command::Upload, const Reporter&) {
  if (auto alive = device_.backend().check_alive(); !alive) return alive;
  if (plan_.uploads.size() + plan_.patches.size() > 1) transfers_.use_copy_kernel(device_.copy_kernel());
  stopwatch_.time(Phase::upload, [&] { transfers_.upload(plan_.uploads, plan_.patches); });
  return {};
}

Status Executor::execute(command::Download, const Reporter&) {
  if (auto alive = device_.backend().check_alive(); !alive) return alive;
  launcher_.ignore_signal();
  if (plan_.downloads.size() > 1) transfers_.use_copy_kernel(device_.copy_kernel());
  stopwatch_.time(Phase::download, [&] { transfers_.download(plan_.downloads); });
  return {};
}

Status Executor::execute(command::Launch launch, const Reporter& reporter) {
  if (auto alive = device_.backend().check_alive(); !alive) return alive;
  if (launch.signals)
    launcher_.ask_for_signal(*launch.kernel, !plan_.inline_results.empty(), launch.prepared);
  plan_.parameters.front() = launch.prepared.word.bits();
  stopwatch_.time(Phase::kernel,
                  [&] { queue_->launch(*launch.kernel->code, launch.prepared.grid, plan_.parameters); });
  has_launched_ = true;
  reporter.emit(&Listener::launched);
  return {};
}

Status Executor::execute(command::CopyOnDevice copy, const Reporter&) {
  stopwatch_.time(Phase::device_copy, [&] { queue_->copy(copy.to, copy.from, copy.bytes); });
  return {};
}

Status Executor::execute(command::CopyBoxes copy, const Reporter&) {
  stopwatch_.time(observe::phase_of(copy.direction), [&] {
    for (const backend::BoxCopy& box : copy.boxes) queue_->copy_box(box);
  });
  return {};
}

Status Executor::execute(command::Fill fill, const Reporter&) {
  queue_->fill(fill.start, fill.value, fill.bytes);
  return {};
}

Status Executor::execute(command::Wait, const Reporter& reporter) {
  launcher_.await_signal();
  if (auto finished = transfers_.finish(); !finished) return finished;
  backlog_.clear();
  for (const observe::CopyEvent& copy : plan_.unreported_downloads) reporter.emit(&Listener::copy, copy);
  plan_.unreported_downloads.clear();
  for (const auto& [pointer, value] : plan_.host_pointers)
    std::memcpy(pointer, static_cast<const void*>(&value), sizeof value);
  plan_.host_pointers.clear();
  if (std::exchange(has_launched_, false))
    for (std::size_t index = 0; const std::span<std::byte> variable : plan_.inline_results)
      std::memcpy(variable.data(), &launcher_.mailbox().results[index++], variable.size());
  return stopwatch_.collect([&](const observe::Span& span) { reporter.emit(&Listener::timed, span); });
}

Status Executor::execute(command::LeaveQueued work, const Reporter& reporter) {
  has_launched_ = false;
  backlog_.add(reporter.construct(), work.kernel);
  for (memory::Block& block : plan_.temporary_blocks)
    backlog_.keep(std::make_shared<memory::Block>(std::move(block)));
  plan_.temporary_blocks.clear();
  for (const mapping::Claim& claim : plan_.maps.claims)
    if (claim.is_last) backlog_.keep(claim.mapping->storage);
  return {};
}

Status Executor::execute(command::Commit, const Reporter& reporter) {
  device_.table().publish(plan_.maps);
  if (reporter.is_on() || device_.info().checks_accesses)
    for (const mapping::Claim& claim : plan_.maps.claims) {
      if (!claim.is_last) continue;
      reporter.mapping(observe::MappingEvent::Action::removed, *claim.mapping);
      if (device_.info().checks_accesses) device_.departed().add(*claim.mapping);
    }
  device_.table().remove(plan_.maps);
  return {};
}

}  // namespace slipway::constructs
