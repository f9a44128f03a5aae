#include "constructs/device.h"

#include "support/format.h"
#include "support/ranks.h"

namespace slipway::constructs {
namespace {

using backend::MemoryKind;

// Other CUDA libraries and other MPI ranks cannot ask us for memory, so the pool keeps only this share of a
// card, divided among the ranks of the node.
constexpr std::size_t idle_share = 32;

memory::PoolLimits limits_for(MemoryKind kind, const backend::DeviceInfo& info, const Settings& settings) {
  const std::size_t largest = info.checks_accesses ? 0 : settings.largest_pooled_bytes.value_or(SIZE_MAX);
  const unsigned ranks = ranks_on_this_node();
  switch (kind) {
    case MemoryKind::device:
      return {largest, info.memory_bytes / idle_share / ranks, 8 * mib};
    case MemoryKind::pinned:
      return {largest, 256 * mib / ranks, 512 * kib};
    case MemoryKind::managed:
      break;
  }
  return {0, 0, 0};  // A managed page that holds two objects would bounce between host and device.
}

std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

Device::Device(std::unique_ptr<backend::Device> backend, int number, Process process)
    : backend_(std::move(backend)),
      number_(number),
      process_(process),
      pools_{{{*backend_, MemoryKind::device, limits_for(MemoryKind::device, info(), process.settings)},
              {*backend_, MemoryKind::pinned, limits_for(MemoryKind::pinned, info(), process.settings)},
              {*backend_, MemoryKind::managed, limits_for(MemoryKind::managed, info(), process.settings)}}},
      services_(*backend_, number, pool(), pool(MemoryKind::pinned), process.settings, process.events),
      serial_(next_serial()) {}

Status Device::start() {
  if (auto started = backend_->start(); !started) return started;
  process_.events.emit(&observe::Listener::device_started,
                       observe::DeviceEvent{number_, info().name.c_str(), info().architecture.c_str(),
                                            info().multiprocessors * info().threads_per_multiprocessor});
  return services_.start();
}

void Device::share_host_memory() {
  if (table_.shares_host_memory()) return;
  backend_->share_host_memory();
  table_.share_host_memory();
}

Result<std::shared_ptr<launch::Image>> Device::load(const std::shared_ptr<launch::Program>& program) {
  if (const std::shared_lock lock(images_mutex_); images_.contains(program.get())) return nullptr;
  std::shared_ptr<launch::Image> image;
  {
    const std::scoped_lock lock(program->mutex);
    const auto bytes = backend_->choose(program->images);
    if (!bytes) return nullptr;
    image = std::make_shared<launch::Image>(services_, program, std::vector(bytes->begin(), bytes->end()));
  }
  if (auto loaded = image->load(); !loaded) return services_.explain(loaded.error());
  return image;
}

Status Device::start(const std::shared_ptr<launch::Image>& image, const launch::Surroundings& surroundings) {
  const auto executor = lease_executor();
  if (!executor) return executor.error();
  if (auto started = image->start((*executor)->queue(), surroundings); !started)
    return services_.explain(started.error());
  process_.events.emit(&observe::Listener::image_loaded, number_,
                       static_cast<const void*>(image->bytes().data()), image->bytes().size());
  const std::scoped_lock lock(image->program().mutex);
  return image->program().is_registered ? publish(image) : Status{};
}

// The loader gives one host address to an inline variable or function that several libraries define. The
// first library's counterpart is the one that is mapped or launched.
Status Device::publish(const std::shared_ptr<launch::Image>& image) {
  for (const auto& [symbol, device] : image->counterparts()) {
    const std::size_t bytes = symbol.kind == launch::Symbol::Kind::indirect_function ? 1 : symbol.bytes;
    if (bytes == 0) continue;
    const auto in_the_way =
        table_.add_permanent(symbol.host, bytes, device, mapping::Lifetime::image, symbol.name.c_str());
    if (in_the_way && in_the_way->lifetime != mapping::Lifetime::image)
      return Error{Errc::bad_mapping,
                   text::format("the declare-target variable {} was mapped before its library was loaded",
                                symbol.name)};
  }
  const std::unique_lock lock(images_mutex_);
  images_.emplace(&image->program(), image);
  for (launch::Kernel& kernel : image->kernels()) kernels_.emplace(kernel.symbol.host, &kernel);
  return {};
}

Status Device::run_destructors(const launch::Program& program) {
  std::shared_ptr<launch::Image> image;
  if (const std::shared_lock lock(images_mutex_); images_.contains(&program)) image = images_.at(&program);
  if (!image) return {};
  process_.events.emit(&observe::Listener::image_unloaded, number_,
                       static_cast<const void*>(image->bytes().data()));
  const auto executor = lease_executor();
  if (!executor) return executor.error();
  const Status destroyed = image->run_destructors((*executor)->queue());
  return destroyed ? destroyed : services_.explain(destroyed.error());
}

void Device::unload(const launch::Program& program) {
  std::shared_ptr<launch::Image> image;
  {
    const std::unique_lock lock(images_mutex_);
    auto entry = images_.extract(&program);
    if (entry.empty()) return;
    image = std::move(entry.mapped());
    for (const launch::Kernel& kernel : image->kernels())
      if (const auto found = kernels_.find(kernel.symbol.host);
          found != kernels_.end() && found->second == &kernel)
        kernels_.erase(found);
    for (const auto& [owner, other] : images_)
      for (launch::Kernel& kernel : other->kernels()) kernels_.emplace(kernel.symbol.host, &kernel);
  }
  for (const auto& [symbol, device] : image->counterparts())
    if (const auto mapped = table_.locate(symbol.host); mapped && mapped->device == device)
      table_.remove_permanent(symbol.host, mapping::Lifetime::image);
}

launch::Kernel* Device::find_kernel(const void* region) const {
  const std::shared_lock lock(images_mutex_);
  const auto found = kernels_.find(region);
  return found != kernels_.end() ? found->second : nullptr;
}

std::shared_ptr<const backend::Kernel> Device::copy_kernel() const {
  const std::shared_lock lock(images_mutex_);
  if (images_.empty() || !info().is_gpu) return nullptr;
  const auto& image = images_.begin()->second;
  return {image, image->copy_kernel()};
}

Result<ExecutorLease> Device::lease_executor() {
  std::unique_lock turn(turn_, std::defer_lock);
  if (defers()) turn.lock();
  const Result<Executor*> executor = turn && latest_executor_ != nullptr && latest_executor_->try_claim()
                                         ? latest_executor_
                                         : claim_executor();
  if (!executor) return executor.error();
  if (turn) {
    latest_executor_ = *executor;
    latest_executor_->hold_turn(std::move(turn));
  }
  return ExecutorLease(*executor);
}

Result<Executor*> Device::claim_executor() {
  thread_local std::pair<std::uint64_t, Executor*> last_used;
  if (last_used.first == serial_ && last_used.second->try_claim()) return last_used.second;

  Executor* executor = claim_idle_executor();
  if (executor == nullptr) {
    auto queue = backend_->create_queue();
    if (!queue) return queue.error();
    const std::scoped_lock lock(executors_mutex_);
    executor =
        executors_.emplace_back(std::make_unique<Executor>(*this, executors_.size(), std::move(*queue)))
            .get();
    executor->try_claim();
  }
  last_used = {serial_, executor};
  return executor;
}

Executor* Device::claim_idle_executor() {
  const std::scoped_lock lock(executors_mutex_);
  const auto idle = std::ranges::find_if(executors_, &Executor::try_claim);
  return idle != executors_.end() ? idle->get() : nullptr;
}

Result<DeviceAddress> Device::allocate(MemoryKind kind, std::size_t bytes) {
  auto block = pool(kind).allocate(bytes);
  if (!block) return block.error();
  mark_used();
  note_exposure();
  block->expose();
  const DeviceAddress address = block->address();
  const std::scoped_lock lock(allocations_mutex_);
  allocations_.emplace(address, std::pair(kind, std::move(*block)));
  return address;
}

Result<memory::Block> Device::take_back(MemoryKind kind, DeviceAddress address) {
  const std::scoped_lock lock(allocations_mutex_);
  const auto found = allocations_.find(address);
  if (found == allocations_.end() || found->second.first != kind)
    return Error{
        Errc::bad_argument,
        text::format("{:#x} is not a live allocation of this kind on device {}", bits(address), number_),
        "free each pointer once, on the device that allocated it, with the routine that matches the "
        "allocation"};
  return std::move(allocations_.extract(found).mapped().second);
}

void Device::release_idle_memory() {
  {
    const std::scoped_lock turn(turn_);
    std::vector<ExecutorLease> idle;
    while (Executor* executor = claim_idle_executor())
      if (idle.emplace_back(executor)->backlog().is_empty()) executor->release_memory();
  }
  for (memory::Pool& each : pools_) each.trim();
}

}  // namespace slipway::constructs
