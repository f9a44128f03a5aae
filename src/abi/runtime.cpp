#include "abi/runtime.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "abi/libomp.h"
#include "abi/tools.h"
#include "backends/discovery.h"
#include "constructs/target.h"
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
  std::call_once(initialised_, [&] {
    auto parsed = parse_settings(environ);
    if (!parsed) fail(parsed.error());
    settings_ = *parsed;
    crew_ = std::make_unique<memory::CopyCrew>(
        settings_.copy_threads.value_or(std::min(unshared_core_count(), most_copy_threads)));
    log_ = &attach_listeners(settings_, events_);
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

void Runtime::remove_program(const void* descriptor) {
  std::shared_ptr<launch::Program> program;
  {
    const std::scoped_lock lock(programs_mutex_);
    const auto found = std::ranges::find(programs_, descriptor, &launch::Program::descriptor);
    if (found == programs_.end()) return;
    program = std::move(*found);
    programs_.erase(found);
  }
  {
    const std::scoped_lock lock(program->mutex);
    program->is_registered = false;
    program->images.clear();
  }
  for (constructs::Device* device : started_devices()) {
    if (auto settled = constructs::settle(*device); !settled && settled.error().code != Errc::no_device)
      fail(settled.error());
    if (auto unloaded = device->unload(*program); !unloaded && unloaded.error().code != Errc::no_device)
      fail({unloaded.error().code, "running the device destructors: " + unloaded.error().cause,
            unloaded.error().remedy});
  }
}

std::pair<Runtime::Programs, std::uint64_t> Runtime::programs() {
  const std::scoped_lock lock(programs_mutex_);
  return {programs_, generation_};
}

std::vector<constructs::Device*> Runtime::started_devices() const {
  std::vector<constructs::Device*> devices;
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
  using backend::ImageKind;
  const std::scoped_lock lock(start_mutex_);
  const auto [programs, generation] = this->programs();
  if (settings().offload != OffloadPolicy::disabled) {
    std::set<ImageKind> kinds;
    for_each_image_set(programs, [&](std::span<const backend::Image> images) {
      for (const backend::Image image : images) kinds.insert(backend::identify(image).kind);
    });
    add_devices(std::exchange(spare_devices_, {}), programs);
    for (const ImageKind kind : kinds) {
      if (std::ranges::count(kinds_tried_, kind) > 0) continue;
      kinds_tried_.push_back(kind);
      add_devices(backend::find_devices(kind, settings_), programs);
    }
  }
  discovered_generation_ = generation;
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
  if (number == initial_device || number == count || (count == 0 && number > 0)) return nullptr;
  if (number < 0 || number > count)
    return Error{
        Errc::bad_argument, text::format("there is no device {}", number),
        text::format(
            "use a number below {0}, or {0} for the host; check device clauses and OMP_DEFAULT_DEVICE",
            count)};

  Slot& slot = *slots_.at(number);
  if (slot.loaded_generation != generation_) [[unlikely]] {
    const std::scoped_lock lock(start_mutex_);
    if (const Status up = bring_up(slot); !up) {
      if (auto allowed = allow_host_to_stand_in(up.error(), slot.device->has_been_used()); !allowed)
        return allowed.error();
      slot.state = State::unusable;
    }
  }
  return slot.state == State::started ? slot.device.get() : nullptr;
}

Status Runtime::bring_up(Slot& slot) {
  if (slot.state == State::unusable) return {};
  constructs::Device& device = *slot.device;
  if (slot.state == State::unstarted) {
    if (!std::exchange(has_sought_tool_, true)) connect_ompt_tool();
    if (auto started = device.start(); !started) return started;
    slot.state = State::started;
  }
  const auto [programs, generation] = this->programs();
  const launch::Surroundings surroundings{device_count_, omp_get_max_teams(), omp_get_teams_thread_limit(),
                                          requires_unified_memory(programs)};
  if (surroundings.shares_host_memory && !device.info().reaches_pageable_memory)
    return lacks_unified_memory(device.info());
  for (const auto& program : programs)
    if (auto loaded = device.load(program, surroundings); !loaded) return loaded;
  slot.loaded_generation = generation;
  return {};
}

Result<constructs::Device*> Runtime::device_for_construct(std::int64_t number) {
  if (number != protocol::no_device_clause) return device(protocol::stated_device(number));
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
  if (reason.code == Errc::bad_setting || reason.code == Errc::kernel_fault) return reason;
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
