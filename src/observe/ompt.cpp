#include "observe/ompt.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace slipway::observe {
namespace {

ompt_target_t kind_of(const Construct& construct) {
  constexpr int nowait_offset = ompt_target_nowait - ompt_target;
  constexpr std::array kinds{ompt_target, ompt_target_enter_data, ompt_target_exit_data, ompt_target_update};
  return static_cast<ompt_target_t>(kinds.at(std::to_underlying(construct.kind)) +
                                    (construct.nowait ? nowait_offset : 0));
}

}  // namespace

bool Ompt::connect(ompt_function_lookup_t look_up) {
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(look_up(name));
    return function != nullptr;
  };
  find(task_data_, "ompt_get_task_data");
  find(target_task_data_, "ompt_get_target_task_data");
  const std::array found{find(on_initialize_, "ompt_callback_device_initialize"),
                         find(on_finalize_, "ompt_callback_device_finalize"),
                         find(on_load_, "ompt_callback_device_load"),
                         find(on_unload_, "ompt_callback_device_unload"),
                         find(on_target_, "ompt_callback_target"),
                         find(on_target_emi_, "ompt_callback_target_emi"),
                         find(on_data_, "ompt_callback_target_data_op"),
                         find(on_data_emi_, "ompt_callback_target_data_op_emi"),
                         find(on_submit_, "ompt_callback_target_submit"),
                         find(on_submit_emi_, "ompt_callback_target_submit_emi")};
  return is_connected_ = std::ranges::count(found, true) > 0;
}

bool Ompt::wants_device_times() const {
  if (!is_connected_) return false;
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(traces_, [](const auto& trace) { return trace.second.is_recording(); });
}

Ompt::Region& Ompt::region_of(const Construct& construct) {
  const std::scoped_lock lock(mutex_);
  return regions_[construct.id];
}

DeviceTrace& Ompt::trace_of(int device) {
  const std::scoped_lock lock(mutex_);
  return traces_.at(device);
}

void Ompt::device_started(const DeviceEvent& event) {
  if (!is_connected_) return;
  {
    const std::scoped_lock lock(mutex_);
    traces_.try_emplace(event.number, event.number, event.processors, host_.seconds);
  }
  if (on_initialize_ != nullptr)
    on_initialize_(event.number, event.architecture, &trace_of(event.number), DeviceTrace::look_up,
                   event.name);
}

void Ompt::image_loaded(int device, const void* image, std::size_t bytes) {
  if (on_load_ != nullptr)
    on_load_(device, nullptr, -1, nullptr, bytes, as_host_address(image), nullptr, bits(image));
}

void Ompt::image_unloaded(int device, const void* image) {
  if (on_unload_ != nullptr) on_unload_(device, bits(image));
}

void Ompt::began(const Construct& construct) {
  if (!is_connected_ || construct.kind == ConstructKind::routine) return;
  Region& region = region_of(construct);
  region.task = task_data_();
  region.target_task = target_task_data_();
  report_region(construct, ompt_scope_begin);
}

void Ompt::ended(const Construct& construct) {
  if (!is_connected_) return;
  if (construct.kind != ConstructKind::routine) report_region(construct, ompt_scope_end);
  trace_of(construct.device).add(region_of(construct).records);
  const std::scoped_lock lock(mutex_);
  regions_.erase(construct.id);
}

void Ompt::report_region(const Construct& construct, ompt_scope_endpoint_t endpoint) {
  Region& region = region_of(construct);
  const ompt_target_t kind = kind_of(construct);
  if (on_target_emi_ != nullptr)
    on_target_emi_(kind, endpoint, construct.device, region.task, region.target_task, &region.data,
                   construct.return_address);
  else if (on_target_ != nullptr)
    on_target_(kind, endpoint, construct.device, region.task, region.data.value = construct.id,
               construct.return_address);
  ompt_record_ompt_t entry{};
  entry.type = ompt_callback_target;
  entry.record.target = {kind,
                         endpoint,
                         construct.device,
                         region.task != nullptr ? region.task->value : 0,
                         region.data.value != 0 ? region.data.value : construct.id,
                         construct.return_address};
  record(construct, entry, {});
}

void Ompt::mapping(const Construct& construct, const MappingEvent& event) {
  if (!is_connected_) return;
  using Action = MappingEvent::Action;
  const Side host{event.host, host_.device_number()};
  const Side device{as_pointer(event.device), construct.device};
  if (event.action == Action::created || event.action == Action::allocated)
    report_data(construct, ompt_target_data_alloc, host, device, event.bytes, {});
  else if (event.action == Action::removed || event.action == Action::freed)
    report_data(construct, ompt_target_data_delete, device, host, event.bytes, {});
  else if (event.action == Action::associated || event.action == Action::disassociated)
    report_data(
        construct,
        event.action == Action::associated ? ompt_target_data_associate : ompt_target_data_disassociate, host,
        device, event.bytes, {});
}

void Ompt::copy(const Construct& construct, const CopyEvent& event) {
  if (!is_connected_) return;
  const int host = host_.device_number();
  const bool is_upload = event.direction == Direction::to_device;
  report_data(construct,
              is_upload ? ompt_target_data_transfer_to_device : ompt_target_data_transfer_from_device,
              {event.from, is_upload ? host : event.source_device.value_or(construct.device)},
              {event.to, event.direction == Direction::to_host ? host : construct.device}, event.bytes,
              phase_of(event.direction));
}

// A construct's copies travel together, so both callbacks of one come as it is planned. Records have its
// times.
void Ompt::report_data(const Construct& construct, ompt_target_data_op_t operation, Side from, Side to,
                       std::size_t bytes, std::optional<Phase> phase) {
  ompt_id_t id = ++last_operation_;
  Region outside;
  Region& region = construct.kind != ConstructKind::routine ? region_of(construct) : outside;
  void* source = as_host_address(from.address);
  void* target = as_host_address(to.address);
  if (on_data_emi_ != nullptr)
    for (const auto endpoint : {ompt_scope_begin, ompt_scope_end})
      on_data_emi_(endpoint, region.target_task, &region.data, &id, operation, source, from.device, target,
                   to.device, bytes, construct.return_address);
  else if (on_data_ != nullptr)
    on_data_(region.data.value, id, operation, source, from.device, target, to.device, bytes,
             construct.return_address);
  ompt_record_ompt_t entry{};
  entry.type = ompt_callback_target_data_op;
  entry.record.target_data_op = {id,
                                 operation,
                                 source,
                                 from.device,
                                 target,
                                 to.device,
                                 bytes,
                                 device_time(Clock::now()),
                                 construct.return_address};
  record(construct, entry, phase);
}

void Ompt::launch(const Construct& construct, const LaunchEvent& event) {
  if (!is_connected_) return;
  Region& region = region_of(construct);
  region.launch_id = ++last_operation_;
  region.requested_teams = event.requested_teams;
  if (on_submit_emi_ != nullptr)
    on_submit_emi_(ompt_scope_begin, &region.data, &region.launch_id, event.requested_teams);
  else if (on_submit_ != nullptr)
    on_submit_(region.data.value, region.launch_id, event.requested_teams);
  ompt_record_ompt_t entry{};
  entry.type = ompt_callback_target_submit;
  entry.record.target_kernel = {region.launch_id, event.requested_teams, static_cast<unsigned>(event.teams),
                                device_time(Clock::now())};
  record(construct, entry, Phase::kernel);
}

void Ompt::launched(const Construct& construct) {
  if (on_submit_emi_ == nullptr) return;
  Region& region = region_of(construct);
  on_submit_emi_(ompt_scope_end, &region.data, &region.launch_id, region.requested_teams);
}

void Ompt::record(const Construct& construct, ompt_record_ompt_t record, std::optional<Phase> phase) {
  DeviceTrace& trace = trace_of(construct.device);
  if (!trace.is_recording()) return;
  thread_local const ompt_id_t thread = syscall(SYS_gettid);
  record.thread_id = thread;
  record.time = record.type == ompt_callback_target_data_op ? record.record.target_data_op.end_time
                                                            : device_time(Clock::now());
  if (construct.id == 0) return trace.add({&record, 1});
  Region& region = region_of(construct);
  record.target_id = region.data.value != 0 ? region.data.value : construct.id;
  if (phase) region.untimed.emplace_back(region.records.size(), *phase);
  region.records.push_back(record);
}

void Ompt::timed(const Construct& construct, const Span& span) {
  if (!is_connected_) return;
  Region& region = region_of(construct);
  std::erase_if(region.untimed, [&](const auto& untimed) {
    if (untimed.second != span.phase) return false;
    ompt_record_ompt_t& record = region.records[untimed.first];
    record.time = device_time(span.start);
    (span.phase == Phase::kernel ? record.record.target_kernel.end_time
                                 : record.record.target_data_op.end_time) =
        device_time(span.start + span.length);
    return true;
  });
}

void Ompt::finish() {
  std::vector<int> devices;
  for (const std::scoped_lock lock(mutex_); const auto& [number, trace] : traces_) devices.push_back(number);
  for (const int device : devices) {
    trace_of(device).flush();
    if (on_finalize_ != nullptr) on_finalize_(device);
  }
}

}  // namespace slipway::observe
