// OMPT's device tracing: records of one device's activity, in buffers that the tool provides.
#pragma once

#include <omp-tools.h>

#include <atomic>
#include <mutex>
#include <span>

#include "observe/events.h"

namespace slipway::observe {

// Nanoseconds on the host's steady clock, to which the device's own times are moved.
ompt_device_time_t device_time(Clock::time_point time);

// This is the tool's ompt_device_t.
class DeviceTrace {
 public:
  DeviceTrace(int number, std::uint32_t processors, double (*host_seconds)())
      : number_(number), processors_(processors), host_seconds_(host_seconds) {}

  // Gives the tool the entry points of OpenMP 5.2, section 19.6.2.
  static ompt_interface_fn_t look_up(const char* name);

  [[nodiscard]] bool is_recording() const { return is_recording_; }
  void add(std::span<const ompt_record_ompt_t> records);
  void flush();

 private:
  ompt_set_result_t choose(bool is_wanted, unsigned type);
  bool start(ompt_callback_buffer_request_t request, ompt_callback_buffer_complete_t complete);
  bool pause(bool pauses);
  void stop();

  const int number_;
  const std::uint32_t processors_;
  double (*const host_seconds_)();
  std::atomic<bool> is_recording_ = false;

  std::recursive_mutex mutex_;  // The tool may call back while it is given a buffer.
  std::uint64_t wanted_types_ = 0;
  ompt_callback_buffer_request_t request_ = nullptr;
  ompt_callback_buffer_complete_t complete_ = nullptr;
  std::span<ompt_record_ompt_t> buffer_;
  std::size_t used_ = 0;
};

}  // namespace slipway::observe
