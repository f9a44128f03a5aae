// The ends of a process: its exit, during which other threads may still offload, and fork.
#pragma once

#include <cstdint>

namespace slipway::abi {

// Lives for as long as a thread uses a device or libomp on our behalf. Once the process is about to shut
// those down, a thread other than the exiting one stops here for good.
class Visit {
 public:
  // Tasks that have started are let in for longer, since threads may be waiting for them inside libomp.
  enum class Purpose : std::uint8_t { new_work, started_task };

  explicit Visit(Purpose purpose = Purpose::new_work);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();
};

// Call this after a program has registered. Then its unregistering can tell exit from dlclose.
void watch_for_exit();
bool is_exiting();

// From now on, a forked child can use no device: it has neither the driver's state nor our threads.
void note_device_start();
bool has_lost_devices_to_fork();

}  // namespace slipway::abi
