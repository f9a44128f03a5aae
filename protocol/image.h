// What the host library and the device runtime in one image know of each other.
#pragma once

#include <stdint.h>

#include "protocol/kernel.h"

namespace slipway::protocol {

// Raise this with every change to a structure or name under protocol/.
inline constexpr uint32_t version = 4;

inline constexpr char version_symbol[] = "__slipway_protocol_version";
inline constexpr char environment_symbol[] = "__slipway_image_environment";
// Filled in before the first kernel that may allocate.
inline constexpr char heap_symbol[] = "__slipway_heap";
// A pointer to the function that prepares a thread for running constructors and destructors.
inline constexpr char prologue_symbol[] = "__slipway_serial_prologue";

enum class FaultKind : uint32_t {
  none,
  assertion,
  error_directive,
  abort,
  heap_exhausted,
  invalid_free,
  lock_step_deadlock,
  unsupported,
};

// Lives in pinned host memory, because device memory cannot be read after a trap.
struct FaultReport {
  FaultKind kind;
  uint32_t team;
  uint32_t thread;
  uint32_t line;
  uint64_t amount;
  uint64_t announced_kernel;  // The environment of the last kernel to start that nobody waits for.
  char text[512];
  char file[512];
};

// Sorted by host address.
struct IndirectFunction {
  uint64_t host;
  uint64_t device;
};

// Written once, when the image is loaded.
struct ImageEnvironment {
  int32_t device_number;
  int32_t device_count;
  int32_t processors;
  int32_t max_teams;
  int32_t teams_thread_limit;
  uint32_t indirect_function_count;
  const IndirectFunction* indirect_functions;
  FaultReport* fault_report;
  Mailbox* mailboxes;
};

}  // namespace slipway::protocol
