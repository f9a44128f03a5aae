// OMPT's target callbacks. libomp loads the tool, and tells us which callbacks it has registered.
#pragma once

#include <map>

#include "observe/ompt_trace.h"

namespace slipway::observe {

class Ompt final : public Listener {
 public:
  struct Host {
    int (*device_number)();
    double (*seconds)();
  };
  explicit Ompt(Host host) : host_(host) {}

  // Before the first device starts. Returns whether the tool wants to hear of devices.
  bool connect(ompt_function_lookup_t look_up);

  [[nodiscard]] bool wants_device_times() const override;
  void device_started(const DeviceEvent& event) override;
  void image_loaded(int device, const void* image, std::size_t bytes) override;
  void image_unloaded(int device, const void* image) override;
  void began(const Construct& construct) override;
  void mapping(const Construct& construct, const MappingEvent& event) override;
  void copy(const Construct& construct, const CopyEvent& event) override;
  void launch(const Construct& construct, const LaunchEvent& event) override;
  void launched(const Construct& construct) override;
  void timed(const Construct& construct, const Span& span) override;
  void ended(const Construct& construct) override;
  void finish() override;

 private:
  struct Region {
    ompt_data_t data = ompt_data_none;
    ompt_data_t* task = nullptr;
    ompt_data_t* target_task = nullptr;
    ompt_id_t launch_id = 0;
    unsigned requested_teams = 0;
    std::vector<ompt_record_ompt_t> records = {};
    std::vector<std::pair<std::size_t, Phase>> untimed = {};  // Indices of records.
  };
  struct Side {
    const void* address;
    int device;
  };

  Region& region_of(const Construct& construct);
  DeviceTrace& trace_of(int device);
  void report_region(const Construct& construct, ompt_scope_endpoint_t endpoint);
  void report_data(const Construct& construct, ompt_target_data_op_t operation, Side from, Side to,
                   std::size_t bytes, std::optional<Phase> phase);
  void record(const Construct& construct, ompt_record_ompt_t record, std::optional<Phase> phase);

  const Host host_;
  bool is_connected_ = false;
  ompt_data_t* (*task_data_)() = nullptr;
  ompt_data_t* (*target_task_data_)() = nullptr;
  ompt_callback_device_initialize_t on_initialize_ = nullptr;
  ompt_callback_device_finalize_t on_finalize_ = nullptr;
  ompt_callback_device_load_t on_load_ = nullptr;
  ompt_callback_device_unload_t on_unload_ = nullptr;
  ompt_callback_target_t on_target_ = nullptr;
  ompt_callback_target_emi_t on_target_emi_ = nullptr;
  ompt_callback_target_data_op_t on_data_ = nullptr;
  ompt_callback_target_data_op_emi_t on_data_emi_ = nullptr;
  ompt_callback_target_submit_t on_submit_ = nullptr;
  ompt_callback_target_submit_emi_t on_submit_emi_ = nullptr;

  std::atomic<ompt_id_t> last_operation_ = 0;
  mutable std::mutex mutex_;  // Guards the maps, but not their values.
  std::map<std::uint64_t, Region> regions_;
  std::map<int, DeviceTrace> traces_;
};

}  // namespace slipway::observe
