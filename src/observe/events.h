// One stream of events from the runtime, and the interface of those who listen to it.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/kernel.h"
#include "support/address.h"

namespace slipway::observe {

// Clang describes a place or a variable as ";first;second;line;column;;". It says "unknown" without -g.
struct Place {
  std::string_view file;
  std::string_view function;
  unsigned line = 0;

  [[nodiscard]] std::string text() const;  // "app.cpp:12", or empty if unknown.
};
Place parse_place(const char* source);
std::string place_of_kernel(std::string_view kernel);
std::string_view variable_name(const char* description);  // Empty if unknown.

enum class ConstructKind : std::uint8_t { target, enter_data, exit_data, update, routine };

using SiteKey = std::pair<const void*, const void*>;

struct Construct {
  ConstructKind kind = ConstructKind::routine;
  const char* source = nullptr;   // For parse_place.
  const char* routine = nullptr;  // The name of a routine.
  const void* return_address = nullptr;
  const char* kernel = nullptr;
  bool is_internal = false;  // The runtime's own, of which listeners hear nothing.
  bool nowait = false;
  int device = 0;
  std::uint64_t id = 0;  // Counts from 1 while anyone listens.
  unsigned queue = 0;

  [[nodiscard]] std::string_view title() const;  // "target update", "omp_target_memcpy".
  // "app.cpp:12". Without debug information a region has "main:12", and other constructs "app+0x11a4".
  [[nodiscard]] std::string place() const;
  [[nodiscard]] std::string label() const;  // The title and the place.
  [[nodiscard]] SiteKey site() const { return {return_address, source}; }
};

struct MappingEvent {
  enum class Action : std::uint8_t {
    created,
    found,
    removed,
    absent,
    associated,
    disassociated,
    allocated,
    freed
  };
  Action action;
  const void* host;
  DeviceAddress device;
  std::size_t bytes;
  const char* name;
  std::uint64_t references = 0;
};

enum class Direction : std::uint8_t { to_device, to_host, between_devices };

struct CopyEvent {
  Direction direction;
  const void* to;
  const void* from;
  std::size_t bytes;
  const char* name = nullptr;
  std::optional<int> source_device = {};  // Where it is not the construct's.
};

struct ArgumentEvent {
  std::uint32_t map_type;
  std::size_t bytes;
  const char* name;
};

struct LaunchEvent {
  std::string_view kernel;
  protocol::ExecutionMode mode;
  std::uint64_t teams;
  std::uint32_t threads;
  std::uint32_t requested_teams;
  std::uint32_t registers;
  std::uint32_t shared_bytes;
  std::uint32_t multiprocessors;
  bool is_on_gpu;
};

struct DeviceEvent {
  int number;
  const char* name;
  const char* architecture;
  std::uint32_t processors;
};

using Duration = std::chrono::nanoseconds;

using Clock = std::chrono::steady_clock;

// The first three are in the order of Direction.
enum class Phase : std::uint8_t { upload, download, device_copy, kernel };
inline constexpr std::size_t phase_count = 4;
constexpr Phase phase_of(Direction direction) { return static_cast<Phase>(direction); }

// Its length is from the device's own clock. It covers the construct's copies of that direction so far.
struct Span {
  Phase phase;
  Clock::time_point start;
  Duration length;
};

// Calls come from any thread. Those for one construct are in order, but a nowait construct may end on a
// thread other than the one it began on.
class Listener {
 public:
  virtual ~Listener() = default;
  [[nodiscard]] virtual bool wants_device_times() const { return false; }
  virtual void device_started(const DeviceEvent&) {}
  virtual void image_loaded(int /*device*/, const void* /*image*/, std::size_t /*bytes*/) {}
  virtual void image_unloaded(int /*device*/, const void* /*image*/) {}
  virtual void note(int /*device*/, std::string_view /*text*/) {}
  virtual void began(const Construct&) {}
  virtual void argument(const Construct&, const ArgumentEvent&) {}
  virtual void mapping(const Construct&, const MappingEvent&) {}
  virtual void copy(const Construct&, const CopyEvent&) {}
  virtual void launch(const Construct&, const LaunchEvent&) {}
  virtual void launched(const Construct&) {}
  virtual void timed(const Construct&, const Span&) {}
  virtual void ended(const Construct&) {}
  // The program is about to exit, in good order or not.
  virtual void finish() {}
};

// Listeners are added before the first event, and stay.
class Events {
 public:
  template <class Kind>
  Kind& add(std::unique_ptr<Kind> listener) {
    return static_cast<Kind&>(*listeners_.emplace_back(std::move(listener)));
  }
  void turn_on() { is_on_ = true; }
  [[nodiscard]] bool is_on() const { return is_on_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool wants_device_times() const;
  std::uint64_t next_id() { return ++last_id_; }

  template <class... Parameters, class... Arguments>
  void emit(void (Listener::*event)(Parameters...), const Arguments&... arguments) const {
    if (is_on()) [[unlikely]]
      for (const auto& listener : listeners_) ((*listener).*event)(arguments...);
  }

 private:
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::atomic<bool> is_on_ = false;
  std::atomic<std::uint64_t> last_id_ = 0;
};

std::string_view mode_name(protocol::ExecutionMode mode);

}  // namespace slipway::observe
