// One OpenMP device: a back end's device with its data environment, images, pools and queues.
#pragma once

#include <shared_mutex>
#include <unordered_map>

#include "constructs/executor.h"
#include "constructs/explain.h"
#include "launch/image.h"
#include "mapping/table.h"
#include "observe/events.h"

namespace slipway::constructs {

// What all devices of the process share.
struct Process {
  const Settings& settings;
  observe::Events& events;
  memory::CopyCrew& crew;
};

class Device {
 public:
  Device(std::unique_ptr<backend::Device> backend, int number, Process process);

  // Called once, before everything else.
  Status start();

  // A program's code reaches the device in two steps, on one thread at a time. Only the first may call the
  // dynamic loader. It gives null for a program that is loaded already, or has no image for this device.
  Result<std::shared_ptr<launch::Image>> load(const std::shared_ptr<launch::Program>& program);
  Status start(const std::shared_ptr<launch::Image>& image, const launch::Surroundings& surroundings);
  void share_host_memory();
  Status run_destructors(const launch::Program& program);
  void unload(const launch::Program& program);
  [[nodiscard]] launch::Kernel* find_kernel(const void* region) const;
  // Null if no image has one.
  [[nodiscard]] std::shared_ptr<const backend::Kernel> copy_kernel() const;

  // The calling thread's own executor if that is free, so that threads share nothing here.
  // In deferred mode it holds the turn, and is the one with the backlog.
  Result<ExecutorLease> lease_executor();
  // In deferred mode, constructs take turns, and each queues its work behind the backlog. One that will wait
  // for the device gives up its turn once the backlog is done, so at most one executor has a backlog.
  // A library's destructor waits for the turn, so no thread may call the dynamic loader during its own.
  [[nodiscard]] bool defers() const { return process_.settings.defer && info().is_gpu; }

  // Notes that code other than ours can reach some of the device's memory, or that kernels can reach the
  // host's. Such code cannot wait for a backlog, so work on that memory must not join one.
  void note_exposure() { has_exposures_ = true; }
  void expose(mapping::Mapping& mapping) {
    mapping.is_exposed = true;
    if (mapping.storage) mapping.storage->expose();
    note_exposure();
  }
  [[nodiscard]] Exposure exposure() const { return {table_.shares_host_memory(), has_exposures_}; }

  Result<DeviceAddress> allocate(backend::MemoryKind kind, std::size_t bytes);
  Result<memory::Block> take_back(backend::MemoryKind kind, DeviceAddress address);
  // Gives back all memory that the program does not hold.
  void release_idle_memory();

  // From the first construct or allocation on, the host's copy of the program's data may be stale.
  [[nodiscard]] bool has_been_used() const { return used_.load(std::memory_order_relaxed); }
  void mark_used() {
    if (!has_been_used()) used_ = true;
  }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] const backend::DeviceInfo& info() const { return backend_->info(); }
  [[nodiscard]] backend::Device& backend() const { return *backend_; }
  [[nodiscard]] const Process& process() const { return process_; }
  memory::Pool& pool(backend::MemoryKind kind = backend::MemoryKind::device) {
    return pools_.at(std::to_underlying(kind));
  }
  launch::Services& services() { return services_; }
  mapping::Table& table() { return table_; }
  DepartedMappings& departed() { return departed_; }

 private:
  Status publish(const std::shared_ptr<launch::Image>& image);
  Result<Executor*> claim_executor();
  Executor* claim_idle_executor();

  std::unique_ptr<backend::Device> backend_;
  const int number_;
  const Process process_;
  std::array<memory::Pool, 3> pools_;
  launch::Services services_;
  mapping::Table table_;
  DepartedMappings departed_;
  std::atomic<bool> used_ = false;
  std::atomic<bool> has_exposures_ = false;

  mutable std::shared_mutex images_mutex_;
  std::unordered_map<const launch::Program*, std::shared_ptr<launch::Image>> images_;
  std::unordered_map<const void*, launch::Kernel*> kernels_;

  std::mutex allocations_mutex_;
  std::unordered_map<DeviceAddress, std::pair<backend::MemoryKind, memory::Block>> allocations_;

  std::mutex turn_;
  Executor* latest_executor_ = nullptr;  // The last to be leased with the turn.

  std::mutex executors_mutex_;
  std::vector<std::unique_ptr<Executor>> executors_;
  const std::uint64_t serial_;  // Unlike an address, never reused by a later device.
};

}  // namespace slipway::constructs
