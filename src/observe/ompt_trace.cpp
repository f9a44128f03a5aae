#include "observe/ompt_trace.h"

#include <array>
#include <utility>

namespace slipway::observe {
namespace {

using Record = ompt_record_ompt_t;

// Each kind of record has two names. A tool gets the one that it asked for.
constexpr std::array<std::pair<ompt_callbacks_t, ompt_callbacks_t>, 3> record_types{
    {{ompt_callback_target, ompt_callback_target_emi},
     {ompt_callback_target_data_op, ompt_callback_target_data_op_emi},
     {ompt_callback_target_submit, ompt_callback_target_submit_emi}}};

constexpr std::uint64_t bit_of(unsigned type) { return type < 64 ? std::uint64_t{1} << type : 0; }

DeviceTrace& trace_of(ompt_device_t* device) { return *static_cast<DeviceTrace*>(device); }

template <class Signature>
ompt_interface_fn_t entry(Signature function) {
  return reinterpret_cast<ompt_interface_fn_t>(function);
}

// A cursor is the address of a record.
int advance(ompt_device_t*, ompt_buffer_t* buffer, std::size_t bytes, ompt_buffer_cursor_t current,
            ompt_buffer_cursor_t* next) {
  const bool has_next = current + 2 * sizeof(Record) <= bits(buffer) + bytes;
  if (has_next) *next = current + sizeof(Record);
  return static_cast<int>(has_next);
}

}  // namespace

ompt_device_time_t device_time(Clock::time_point time) { return Duration(time.time_since_epoch()).count(); }

ompt_interface_fn_t DeviceTrace::look_up(const char* name) {
  using Device = ompt_device_t*;
  const std::initializer_list<std::pair<std::string_view, ompt_interface_fn_t>> entries{
      {"ompt_get_device_num_procs",
       entry<ompt_get_device_num_procs_t>([](Device device) -> int { return trace_of(device).processors_; })},
      {"ompt_get_device_time",
       entry<ompt_get_device_time_t>([](Device) { return device_time(Clock::now()); })},
      {"ompt_translate_time", entry<ompt_translate_time_t>([](Device device, ompt_device_time_t time) {
         return trace_of(device).host_seconds_() +
                1e-9 * static_cast<std::int64_t>(time - device_time(Clock::now()));
       })},
      {"ompt_set_trace_ompt", entry<ompt_set_trace_ompt_t>([](Device device, unsigned enable, unsigned type) {
         return trace_of(device).choose(enable != 0, type);
       })},
      {"ompt_set_trace_native",
       entry<ompt_set_trace_native_t>([](Device, int, int) { return ompt_set_never; })},
      {"ompt_start_trace", entry<ompt_start_trace_t>([](Device device, auto request, auto complete) -> int {
         return trace_of(device).start(request, complete);
       })},
      {"ompt_pause_trace", entry<ompt_pause_trace_t>([](Device device, int pauses) -> int {
         return trace_of(device).pause(pauses != 0);
       })},
      {"ompt_flush_trace",
       entry<ompt_flush_trace_t>([](Device device) { return trace_of(device).flush(), 1; })},
      {"ompt_stop_trace", entry<ompt_stop_trace_t>([](Device device) { return trace_of(device).stop(), 1; })},
      {"ompt_advance_buffer_cursor", entry<ompt_advance_buffer_cursor_t>(advance)},
      {"ompt_get_record_type", entry<ompt_get_record_type_t>([](ompt_buffer_t*, ompt_buffer_cursor_t cursor) {
         return cursor != 0 ? ompt_record_ompt : ompt_record_invalid;
       })},
      {"ompt_get_record_ompt", entry<ompt_get_record_ompt_t>([](ompt_buffer_t*, ompt_buffer_cursor_t cursor) {
         return reinterpret_cast<Record*>(cursor);
       })}};
  for (const auto& [known, function] : entries)
    if (known == name) return function;
  return nullptr;
}

// Type 0 stands for all.
ompt_set_result_t DeviceTrace::choose(bool is_wanted, unsigned type) {
  const std::scoped_lock lock(mutex_);
  std::uint64_t types = 0;
  for (const auto& [plain, emi] : record_types) {
    if (type == plain || type == emi) types |= bit_of(type);
    if (type == 0) types |= bit_of(plain) | (is_wanted ? 0 : bit_of(emi));
  }
  wanted_types_ = is_wanted ? wanted_types_ | types : wanted_types_ & ~types;
  return types != 0 ? ompt_set_always : ompt_set_never;
}

bool DeviceTrace::start(ompt_callback_buffer_request_t request, ompt_callback_buffer_complete_t complete) {
  const std::scoped_lock lock(mutex_);
  if (request == nullptr || complete == nullptr) return false;
  flush();
  request_ = request;
  complete_ = complete;
  return is_recording_ = true;
}

bool DeviceTrace::pause(bool pauses) {
  const std::scoped_lock lock(mutex_);
  is_recording_ = !pauses && request_ != nullptr;
  return request_ != nullptr;
}

void DeviceTrace::stop() {
  const std::scoped_lock lock(mutex_);
  is_recording_ = false;
  flush();
  request_ = nullptr;
}

void DeviceTrace::add(std::span<const Record> records) {
  const std::scoped_lock lock(mutex_);
  for (Record record : records) {
    for (const auto& [plain, emi] : record_types)
      if (record.type == plain && (wanted_types_ & bit_of(emi)) != 0) record.type = emi;
    if (!is_recording_ || (wanted_types_ & bit_of(record.type)) == 0) continue;
    if (buffer_.data() == nullptr) {
      ompt_buffer_t* start = nullptr;
      std::size_t bytes = 0;
      request_(number_, &start, &bytes);
      buffer_ = {static_cast<Record*>(start), start != nullptr ? bytes / sizeof(Record) : 0};
    }
    // OpenMP lets a tool decline a buffer, and the record is then lost.
    if (used_ < buffer_.size()) buffer_[used_++] = record;
    if (used_ == buffer_.size()) flush();
  }
}

void DeviceTrace::flush() {
  const std::scoped_lock lock(mutex_);
  const std::size_t bytes = std::exchange(used_, 0) * sizeof(Record);
  if (Record* start = std::exchange(buffer_, {}).data()) complete_(number_, start, bytes, bits(start), 1);
}

}  // namespace slipway::observe
