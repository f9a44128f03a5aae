#include "abi/runtime.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "abi/libomp.h"
#include "abi/loader.h"
#include "abi/process.h"
#include "abi/tools.h"
#include "backends/discovery.h"
#include "constructs/operation.h"
#include "protocol/device_clause.h"
#include "support/cores.h"
#include "support/format.h"

namespace slipway::abi {
namespace {

// Sixteen cores fill a PCIe 5 link; see bench/.
constexpr unsigned most_copy_threads = 16;

template <class Visit>
void for_each_image_set(std::span<const std::shared_ptr<launch::Program>> programs, Visit visit) {
  for (const auto& program : programs) {
    const std::scoped_lock lock(program->mutex);
    visit(std::span<const backend::Image>(program->images));
  }
}

void with_loader_lock_if(bool is_needed, const std::function<void()>& work) {
  if (is_needed)
    with_loader_lock(work);
  else
    work();
}

bool requires_unified_memory(std::span<const std::shared_ptr<launch::Program>> programs) {
  return std::ranges::any_of(programs, &launch::Program::requires_unified_memory);
}

Error wrong_architecture(const backend::DeviceInfo& device,
                         std::span<const std::shared_ptr<launch::Program>> programs) {
  std::vector<backend::ImageFormat> formats;
  for_each_image_set(programs, [&](std::span<const backend::Image> images) {
    for (const backend::Image image : images) formats.push_back(backend::identify(image));
  });
  return backend::wrong_architecture(device, formats);
}

Error lacks_unified_memory(const backend::DeviceInfo& device) {
  return {
      Errc::unusable_device,
      text::format("the program requires unified_shared_memory, but the {} cannot reach pageable host memory",
                   device.name),
      "use a system with HMM or ATS, or drop the requirement and map the data"};
}

}  // namespace

Runtime& Runtime::get() {
  static auto* const runtime = new Runtime;
  return *runtime;
}

void Runtime::initialise() {
  if (is_initialised_) [[likely]]
    return;
  // libomp calls the loader as it starts, under a lock of its own. So it starts while we hold nothing, and
  // after any library that is being loaded.
  with_loader_lock([] {});
  omp_get_default_device();
  with_loader_lock([&] {
    const std::scoped_lock lock(start_mutex_);
    if (is_initialised_) return;
    auto parsed = parse_settings(environ);
    if (!parsed) fail(parsed.error());
    settings_ = *parsed;
    crew_ = std::make_unique<memory::CopyCrew>(
        settings_.copy_threads.value_or(std::min(unshared_core_count(), most_copy_threads)));
    log_ = &attach_listeners(settings_, events_);
    is_initialised_ = true;
  });
}

const Settings& Runtime::settings() {
  initialise();
  return settings_;
}

observe::Events& Runtime::events() {
  initialise();
  return events_;
}

void Runtime::set_info_mask(std::uint32_t mask) {
  events().turn_on();
  log_->set_mask(mask);
}

void Runtime::add_program(std::shared_ptr<launch::Program> program) {
  const std::scoped_lock lock(programs_mutex_);
  programs_.push_back(std::move(program));
  ++generation_;
}

// At exit the program stays as it is, since other threads may still run its regions.
void Runtime::remove_program(const void* descriptor) {
  if (has_lost_devices_to_fork()) return;
  const bool stays = is_exiting();
  std::shared_ptr<launch::Program> program;
  {
    const std::scoped_lock lock(programs_mutex_);
    const auto found = std::ranges::find(programs_, descriptor, &launch::Program::descriptor);
    if (found == programs_.end()) return;
    program = *found;
    if (!stays) programs_.erase(found);
  }
  if (!stays) {
    const std::scoped_lock lock(program->mutex);
    program->is_registered = false;
    program->images.clear();
  }
  const auto matters = [](const Status& status) {
    return !status && status.error().code != Errc::no_device && status.error().code != Errc::device_reset;
  };
  for (constructs::Device* device : started_devices()) {
    if (const Status settled = constructs::settle(*device); matters(settled)) fail(settled.error());
    if (const Status destroyed = device->run_destructors(*program); matters(destroyed))
      fail({destroyed.error().code, "running the device destructors: " + destroyed.error().cause,
            destroyed.error().remedy});
    if (!stays) device->unload(*program);
  }
}

std::pair<Runtime::Programs, std::uint64_t> Runtime::programs() {
  const std::scoped_lock lock(programs_mutex_);
  return {programs_, generation_};
}

std::vector<constructs::Device*> Runtime::started_devices() const {
  std::vector<constructs::Device*> devices;
  if (has_lost_devices_to_fork()) return devices;
  for (const auto& slot : std::span(slots_).first(device_count_))
    if (slot->state == State::started) devices.push_back(slot->device.get());
  return devices;
}

int Runtime::device_count() {
  if (discovered_generation_ != generation_) [[unlikely]]
    discover();
  return device_count_;
}

// Only back ends that some program has code for are opened, real GPUs first.
void Runtime::discover() {
  if (has_lost_devices_to_fork()) return;
  const auto [programs, generation] = this->programs();
  unsigned kinds = 0;
  if (settings().offload != OffloadPolicy::disabled)
    for_each_image_set(programs, [&](std::span<const backend::Image> images) {
      for (const backend::Image image : images)
        kinds |= 1U << std::to_underlying(backend::identify(image).kind);
    });
  std::unique_lock lock(start_mutex_, std::defer_lock);
  with_loader_lock_if((kinds & ~kinds_tried_) != 0, [&] {
    lock.lock();
    add_devices(std::exchange(spare_devices_, {}), programs);
    while (const unsigned untried = kinds & ~kinds_tried_) {
      const int kind = std::countr_zero(untried);
      kinds_tried_ |= 1U << kind;
      add_devices(backend::find_devices(static_cast<backend::ImageKind>(kind), settings_), programs);
    }
  });
  discovered_generation_ = std::max<std::uint64_t>(discovered_generation_, generation);
  if (device_count_ == 0 && absence_ && absence_->code != Errc::no_device &&
      settings_.offload == OffloadPolicy::if_possible)
    (void)allow_host_to_stand_in(*absence_, false);
}

void Runtime::add_devices(Result<backend::Devices> found, const Programs& programs) {
  const auto note_absence = [&](Error reason) {
    if (!absence_ || absence_->code == Errc::no_device) absence_ = std::move(reason);
  };
  if (!found) return note_absence(found.error());
  for (auto& device : *found) {
    bool has_code = false;
    for_each_image_set(programs, [&](std::span<const backend::Image> images) {
      has_code |= device->choose(images).has_value();
    });
    if (!has_code || (requires_unified_memory(programs) && !device->info().reaches_pageable_memory)) {
      note_absence(has_code ? lacks_unified_memory(device->info())
                            : wrong_architecture(device->info(), programs));
      spare_devices_.push_back(std::move(device));
    } else if (const int number = device_count_; std::cmp_less(number, most_devices)) {
      slots_.at(number) = std::make_unique<Slot>(std::make_unique<constructs::Device>(
          std::move(device), number, constructs::Process{settings_, events_, *crew_}));
      ++device_count_;
    }
  }
}

Error Runtime::absence() {
  const std::scoped_lock lock(start_mutex_);
  if (settings().offload == OffloadPolicy::disabled)
    return {Errc::no_device, "OMP_TARGET_OFFLOAD is set to disabled", "unset it"};
  return absence_.value_or(
      Error{Errc::no_device, "the program has no device code", "build it with --offload-arch"});
}

Result<constructs::Device*> Runtime::device(std::int64_t number) {
  const int count = device_count();
  if (number == initial_device || number == count) return nullptr;
  if (number < 0 || number > count) [[unlikely]] {
    if (count == 0 && number > 0) {
      if (settings_.offload != OffloadPolicy::mandatory) return nullptr;
      return allow_host_to_stand_in(absence(), false).error();
    }
    // OpenMP 5.2 section 21.2.8: these end the program even in a routine that could return a failure.
    const bool is_fatal = number == invalid_device || settings_.offload == OffloadPolicy::mandatory;
    return Error{
        is_fatal ? Errc::no_device : Errc::bad_argument,
        number == invalid_device ? "the device number is omp_invalid_device"
                                 : text::format("there is no device {}", number),
        text::format(
            "use a number below {0}, or {0} for the host; check device clauses and OMP_DEFAULT_DEVICE",
            count)};
  }
  if (has_lost_devices_to_fork()) [[unlikely]]
    return Error{
        Errc::unusable_device,
        "this process was forked from one that had used a device, and a device does not survive fork",
        "fork before the first target construct, or exec in the child; in Python, use the 'spawn' start "
        "method"};

  Slot& slot = *slots_.at(number);
  if (slot.loaded_generation != generation_ && slot.state != State::unusable) [[unlikely]]
    if (const Status up = bring_up(slot); !up) {
      if (auto allowed = allow_host_to_stand_in(up.error(), slot.device->has_been_used()); !allowed)
        return allowed.error();
      slot.state = State::unusable;
    }
  return slot.state == State::started ? slot.device.get() : nullptr;
}

Status Runtime::bring_up(Slot& slot) {
  constructs::Device& device = *slot.device;
  const auto [programs, generation] = this->programs();
  // An image that nobody keeps may call the loader as it goes, so these outlive the lock.
  Images images;
  std::unique_lock lock(start_mutex_, std::defer_lock);
  Status loaded;
  with_loader_lock_if(slot.state == State::unstarted || device.info().calls_loader, [&] {
    lock.lock();
    if (slot.loaded_generation < generation) loaded = load_programs(slot, programs, images);
  });
  if (!loaded) return loaded;
  const launch::Surroundings surroundings{device_count_, omp_get_max_teams(), omp_get_teams_thread_limit(),
                                          requires_unified_memory(programs)};
  for (const auto& image : images)
    if (auto started = device.start(image, surroundings); !started) return started;
  slot.loaded_generation = std::max<std::uint64_t>(slot.loaded_generation, generation);
  return {};
}

Status Runtime::load_programs(Slot& slot, const Programs& programs, Images& images) {
  constructs::Device& device = *slot.device;
  if (slot.state == State::unstarted) {
    note_device_start();
    if (!std::exchange(has_sought_tool_, true)) connect_ompt_tool();
    if (auto started = device.start(); !started) return started;
    slot.state = State::started;
  }
  if (requires_unified_memory(programs)) {
    if (!device.info().reaches_pageable_memory) return lacks_unified_memory(device.info());
    device.share_host_memory();
  }
  for (const auto& program : programs) {
    auto image = device.load(program);
    if (!image) return image.error();
    if (*image) images.push_back(std::move(*image));
  }
  // After the back end's own exit handlers, so that it runs before them.
  watch_for_exit();
  return {};
}

Result<constructs::Device*> Runtime::device_for_construct(std::int64_t clause) {
  if (clause != protocol::no_device_clause) return device(protocol::stated_device(clause));
  if (device_count() > 0) return device(omp_get_default_device());
  if (settings_.offload != OffloadPolicy::mandatory) return nullptr;
  return allow_host_to_stand_in(absence(), false).error();
}

Status Runtime::excuse_missing_kernel(constructs::Device& device, const void* region) {
  const Programs all = programs().first;
  const auto owner = std::ranges::find_if(all, [&](const auto& program) {
    return std::ranges::count(program->symbols, static_cast<const std::byte*>(region),
                              &launch::Symbol::host) > 0;
  });
  const Error reason =
      owner != all.end() ? wrong_architecture(device.info(), {owner, 1})
                         : Error{Errc::bad_image, "this region's device code was not linked into the program",
                                 "link with the same wrapper and --offload-arch flags that compiled it"};
  return allow_host_to_stand_in(reason, device.has_been_used());
}

Status Runtime::allow_host_to_stand_in(const Error& reason, bool device_was_used) {
  const auto refusal = [&](std::string_view why) {
    return Error{reason.code, text::format("{}{}", reason.cause, why), reason.remedy};
  };
  if (reason.code == Errc::bad_setting || reason.code == Errc::kernel_fault ||
      reason.code == Errc::device_reset)
    return reason;
  if (settings_.offload == OffloadPolicy::mandatory)
    return refusal("; OMP_TARGET_OFFLOAD=mandatory forbids running on the host");
  if (device_was_used)
    return refusal("; the host cannot stand in, because the device already holds the program's data");
  if (!has_warned_.exchange(true))
    warn(text::format("target regions run on the host: {}{}{}", reason.cause,
                      reason.remedy.empty() ? "" : "; ", reason.remedy));
  return {};
}

}  // namespace slipway::abi
