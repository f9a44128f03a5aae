// The virtual GPU as a back end.
#include <numeric>
#include <thread>

#include "backends/image_format.h"
#include "backends/thread_queue.h"
#include "backends/virtual/compiler.h"
#include "backends/virtual/entry.h"
#include "backends/virtual/team.h"
#include "support/cores.h"
#include "support/format.h"
#include "support/sizes.h"

namespace slipway::virtual_gpu {
namespace {

using backend::MemoryKind;

// Fixed, so that grids and with them floating-point sums are the same on every machine.
constexpr std::uint32_t multiprocessors = 4;
constexpr std::uint32_t threads_per_multiprocessor = 1024;
constexpr std::uint32_t teams_per_multiprocessor = 16;
// The limits of an A100.
constexpr std::size_t shared_bytes_per_team = 163 * kib;
constexpr std::size_t most_static_shared_bytes = 48 * kib;
constexpr std::size_t max_stack_bytes = 512 * kib;
constexpr std::size_t default_stack_bytes = 1 * kib;

// Visits the teams in an order that the seed picks, without a list as long as the grid.
class TeamOrder {
 public:
  TeamOrder(std::uint64_t count, std::optional<std::uint64_t> seed) : count_(count) {
    if (!seed) return;
    std::mt19937_64 random(*seed);
    start_ = random() % count;
    for (step_ = random() % count; std::gcd(step_, count) != 1;) ++step_;
  }
  [[nodiscard]] std::uint64_t at(std::uint64_t index) const {
    return (start_ + __uint128_t{index} * step_) % count_;
  }

 private:
  std::uint64_t count_;
  std::uint64_t start_ = 0;
  std::uint64_t step_ = 1;
};

// What a device's queues, modules and kernels share.
struct Machine {
  explicit Machine(std::size_t share) : memory(share) {}

  Arena memory;
  std::optional<std::uint64_t> seed;
  std::atomic<std::size_t> stack_bytes = default_stack_bytes;
  std::atomic<bool> may_use_host_memory = false;
  std::mutex mutex;
  std::vector<std::unique_ptr<Team>> idle_teams;

  void work_on(Launch& launch, const TeamOrder& order, std::atomic<std::uint64_t>& next) {
    std::unique_lock lock(mutex);
    auto team = idle_teams.empty() ? std::make_unique<Team>() : std::move(idle_teams.back());
    if (!idle_teams.empty()) idle_teams.pop_back();
    lock.unlock();
    team->prepare(launch);
    for (std::uint64_t index = 0; (index = next++) < launch.team_count() && !launch.has_failed;)
      team->run(order.at(index));
    lock.lock();
    idle_teams.push_back(std::move(team));
  }

  Status run(Launch& launch) {
    const TeamOrder order(launch.team_count(), seed);
    std::atomic<std::uint64_t> next = 0;
    // The stacks of a worker take over half a gibibyte of address space.
    static const std::uint64_t most_workers = std::max<std::size_t>(share_of_address_space(4) / gib, 1);
    // Only one host thread makes a seed's order repeatable.
    const std::uint64_t workers =
        seed ? 1 : std::min<std::uint64_t>({process_core_count(), launch.team_count(), most_workers});
    std::vector<std::thread> helpers;
    while (helpers.size() + 1 < workers)
      helpers.emplace_back([&] {
        use_all_process_cores();
        work_on(launch, order, next);
      });
    work_on(launch, order, next);
    for (std::thread& helper : helpers) helper.join();
    return launch.outcome;
  }
};

class Kernel final : public backend::Kernel {
 public:
  Kernel(const Code& image, std::string name, const KernelCode& code)
      : image(image), name(std::move(name)), code(code) {
    info_ = {.lanes = image.lanes,
             .max_threads = code.max_threads,
             .frame_bytes = static_cast<std::uint32_t>(code.frame_bytes),
             .parameters = static_cast<std::uint32_t>(code.parameter_count)};
    for (const SharedRange& variable : code.shared_variables) info_.static_shared_bytes += variable.bytes;
  }

  [[nodiscard]] const backend::KernelInfo& info() const override { return info_; }
  [[nodiscard]] std::uint32_t resident_teams(std::uint32_t threads,
                                             std::uint32_t dynamic_shared) const override {
    const std::uint32_t by_memory =
        shared_bytes_per_team / std::max(info_.static_shared_bytes + dynamic_shared, 1U);
    return multiprocessors * std::clamp(std::min(threads_per_multiprocessor / threads, by_memory), 1U,
                                        teams_per_multiprocessor);
  }

  const Code& image;
  const std::string name;
  const KernelCode& code;

 private:
  backend::KernelInfo info_;
};

class Module final : public backend::Module {
 public:
  explicit Module(std::unique_ptr<CompiledImage> image) : image_(std::move(image)) {}

  Result<std::unique_ptr<backend::Kernel>> kernel(const std::string& name) override {
    const auto found = image_->code.kernels.find(name);
    if (found == image_->code.kernels.end())
      return Error{Errc::bad_image, "the image lacks the kernel " + name, "rebuild the program"};
    auto kernel = std::make_unique<Kernel>(image_->code, name, found->second);
    if (kernel->info().static_shared_bytes > most_static_shared_bytes)
      return Error{Errc::bad_image,
                   text::format("the kernel has {} of static shared memory, and a GPU allows 48 KiB",
                                format_size(kernel->info().static_shared_bytes)),
                   "use dynamic shared memory for the larger arrays"};
    return kernel;
  }

  Result<std::optional<backend::Global>> global(const std::string& name) override {
    const auto found = image_->code.globals.find(name);
    return found != image_->code.globals.end() ? std::optional(found->second) : std::nullopt;
  }

  Result<std::unique_ptr<backend::Kernel>> lifetime_kernel(backend::LifetimeStep step) override {
    const char* name = step == backend::LifetimeStep::construct ? constructors_kernel : destructors_kernel;
    return image_->code.kernels.contains(name) ? kernel(name) : nullptr;
  }

 private:
  std::unique_ptr<CompiledImage> image_;
};

class Queue final : public backend::ThreadQueue {
 public:
  explicit Queue(Machine& machine) : machine_(machine), random_(machine.seed.value_or(0)) {}

  void launch(const backend::Kernel& any_kernel, const backend::Grid& grid,
              std::span<const std::uint64_t> parameters) override {
    const auto& kernel = static_cast<const Kernel&>(any_kernel);
    add([&machine = machine_, &kernel, grid,
         values = std::vector(parameters.begin(), parameters.end())]() -> Status {
      if (values.size() < kernel.info().parameters)
        return Error{Errc::bad_image, "the kernel has more parameters than the host passes",
                     "rebuild the whole program"};
      Launch launch{kernel.image,
                    kernel.code,
                    grid,
                    values,
                    machine.memory,
                    machine.stack_bytes,
                    machine.may_use_host_memory,
                    machine.seed};
      Status outcome = machine.run(launch);
      if (!outcome) outcome.error().kernel = kernel.name;
      return outcome;
    });
  }

 private:
  // Under a seed, work starts late by a varying time, so that a missing wait shows.
  void add(std::move_only_function<Status()> work) override {
    constexpr unsigned longest_delay = 200;
    const auto delay = std::chrono::microseconds(machine_.seed ? random_() % longest_delay : 0);
    ThreadQueue::add([delay, work = std::move(work)] mutable {
      std::this_thread::sleep_for(delay);
      return work();
    });
  }

  [[nodiscard]] Status check_device_range(DeviceAddress start, std::size_t bytes) const override {
    if (!machine_.memory.holds(bits(start)) || machine_.memory.is_live(bits(start), bytes)) return {};
    return Error{Errc::kernel_fault,
                 text::format("a copy of {} bytes at {:#x} is not within one live device allocation", bytes,
                              bits(start)),
                 "check the copy's length and offsets, and that the memory has not been freed"};
  }

  Machine& machine_;
  std::minstd_rand random_;
};

class Device final : public backend::Device {
 public:
  // `share` is as for an arena.
  Device(unsigned number, std::size_t share, std::optional<std::uint64_t> seed)
      : share_(share),
        seed_(seed),
        info_{.name = "virtual GPU",
              .architecture = "virtual",
              .uid = text::format("VIRTUAL-{}", number),
              .memory_bytes = Arena::capacity_for(share),
              .multiprocessors = multiprocessors,
              .threads_per_multiprocessor = threads_per_multiprocessor,
              .shared_bytes_per_team = shared_bytes_per_team,
              .max_stack_bytes = max_stack_bytes,
              .reaches_pageable_memory = true,
              .checks_accesses = true,
              .calls_loader = true} {}

  [[nodiscard]] const backend::DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::optional<backend::Image> choose(std::span<const backend::Image> images) const override {
    return backend::first_of_kind(images, backend::ImageKind::bitcode);
  }

  Status start() override {
    machine_ = std::make_unique<Machine>(share_);
    machine_->seed = seed_;
    return {};
  }
  Result<std::unique_ptr<backend::Module>> load(backend::Image image) override {
    auto compiled = compile(image, machine_->memory);
    if (!compiled) return compiled.error();
    return std::make_unique<Module>(std::move(*compiled));
  }
  Result<std::unique_ptr<backend::Queue>> create_queue() override {
    return std::make_unique<Queue>(*machine_);
  }

  Result<DeviceAddress> allocate(MemoryKind kind, std::size_t bytes) override {
    const std::byte* start = arena(kind).allocate(bytes);
    if (start == nullptr)
      return Error{Errc::out_of_memory, "the virtual GPU could not allocate " + format_size(bytes)};
    return as_device_address(start);
  }
  void free(MemoryKind kind, DeviceAddress address) override { arena(kind).free(as_pointer(address)); }
  std::size_t free_memory() override { return machine_->memory.free_bytes(); }

  Status pin(void* start, std::size_t bytes) override {
    return HostVisibleMemory::get().lock(start, bytes)
               ? Status{}
               : Error{Errc::bad_argument, "the memory is already pinned"};
  }
  Status unpin(void* start) override {
    return HostVisibleMemory::get().unlock(start) ? Status{}
                                                  : Error{Errc::bad_argument, "the memory is not pinned"};
  }
  bool is_pinned(const void* start, std::size_t bytes) override {
    return HostVisibleMemory::get().holds(bits(start), bytes);
  }

  Result<std::size_t> reserve_stack(std::size_t bytes) override {
    return machine_->stack_bytes = std::max(bytes, machine_->stack_bytes.load());
  }
  void share_host_memory() override { machine_->may_use_host_memory = true; }

 private:
  Arena& arena(MemoryKind kind) {
    return kind == MemoryKind::device ? machine_->memory : HostVisibleMemory::get().arena();
  }

  std::size_t share_;
  std::optional<std::uint64_t> seed_;
  backend::DeviceInfo info_;
  std::unique_ptr<Machine> machine_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void slipway_add_virtual_devices(const Settings& settings,
                                                                           backend::Devices& devices) {
  for (unsigned number = 0; number < settings.virtual_devices; ++number)
    devices.push_back(std::make_unique<Device>(number, 3 * settings.virtual_devices, settings.virtual_seed));
}

}  // namespace slipway::virtual_gpu
