// The one owner of process state: settings, registered programs and devices.
#pragma once

#include <array>
#include <mutex>

#include "backends/image_format.h"
#include "constructs/device.h"
#include "observe/log.h"

namespace slipway::abi {

class Runtime {
 public:
  static constexpr int initial_device = -1;
  static constexpr int invalid_device = -2;

  // Never destroyed: programs offload from destructors and atexit handlers.
  static Runtime& get();

  // These run in static constructors and destructors, so they read no setting and start no driver.
  void add_program(std::shared_ptr<launch::Program> program);
  void remove_program(const void* descriptor);

  // Also the host's device number.
  int device_count();
  // The device, started and with every program loaded. Null for the host, and for a device that cannot run
  // the program as long as OpenMP allows the host to stand in.
  Result<constructs::Device*> device(std::int64_t number);
  // For the number that the compiler passes. Under OMP_TARGET_OFFLOAD=mandatory, the default device is never
  // the host for want of another.
  Result<constructs::Device*> device_for_construct(std::int64_t clause);
  // Decides whether the host may run a region that this device has no code for.
  Status excuse_missing_kernel(constructs::Device& device, const void* region);

  // Neither starts a device.
  [[nodiscard]] const constructs::Device& peek(int number) const { return *slots_.at(number)->device; }
  [[nodiscard]] std::vector<constructs::Device*> started_devices() const;
  // Why there is no device.
  Error absence();

  const Settings& settings();
  observe::Events& events();
  void set_info_mask(std::uint32_t mask);
  [[nodiscard]] const observe::Log& log() const { return *log_; }

 private:
  enum class State : std::uint8_t { unstarted, started, unusable };
  struct Slot {
    std::unique_ptr<constructs::Device> device;
    std::atomic<State> state = State::unstarted;
    std::atomic<std::uint64_t> loaded_generation = 0;
  };
  using Programs = std::vector<std::shared_ptr<launch::Program>>;
  using Images = std::vector<std::shared_ptr<launch::Image>>;
  static constexpr std::size_t most_devices = 256;

  void initialise();
  std::pair<Programs, std::uint64_t> programs();
  void discover();
  void add_devices(Result<backend::Devices> found, const Programs& programs);
  Status bring_up(Slot& slot);
  Status load_programs(Slot& slot, const Programs& programs, Images& images);
  Status allow_host_to_stand_in(const Error& reason, bool device_was_used);

  std::atomic<bool> is_initialised_ = false;
  Settings settings_;
  observe::Events events_;
  observe::Log* log_ = nullptr;
  std::unique_ptr<memory::CopyCrew> crew_;

  // Taken by library constructors and destructors, with the loader's lock held, so it guards only this list.
  std::mutex programs_mutex_;
  Programs programs_;
  std::atomic<std::uint64_t> generation_ = 1;

  // Held while devices are found, started or given images. Device numbers never change once given. Whoever
  // will call the loader takes its lock before this one.
  std::recursive_mutex start_mutex_;
  std::atomic<std::uint64_t> discovered_generation_ = 0;
  std::array<std::unique_ptr<Slot>, most_devices> slots_;
  std::atomic<int> device_count_ = 0;
  std::atomic<unsigned> kinds_tried_ = 0;  // A bit for each ImageKind.
  backend::Devices spare_devices_;         // Found, but no program so far can use them.
  std::optional<Error> absence_;
  bool has_sought_tool_ = false;
  std::atomic<bool> has_warned_ = false;
};

}  // namespace slipway::abi
