// An image after it has been compiled for the host, as the scheduler sees it. No LLVM type appears here.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "protocol/teams.h"

namespace slipway::virtual_gpu {

// A place in the code. Within a function, sites are numbered in the order in which a lock-step machine runs
// them.
using SiteNumber = std::uint32_t;
struct Site {
  std::string source;   // "app.cpp:12", or empty.
  std::string message;  // For a site that ends the kernel.
};

// Offsets in a team's shared memory.
struct SharedRange {
  std::uint32_t start;
  std::uint32_t bytes;
};

struct KernelCode {
  void (*entry)(const std::uint64_t* parameters) = nullptr;
  std::size_t parameter_count = 0;
  std::uint32_t max_threads = protocol::most_team_threads;
  std::size_t frame_bytes = 0;  // Of all the functions that it can reach.
  std::vector<SharedRange> shared_variables;
};

struct Code {
  std::uint32_t lanes = protocol::nvptx_lanes;
  bool is_lock_step = false;
  std::uint32_t dynamic_shared_start = 0;  // Above every static variable.
  std::vector<Site> sites;
  std::map<std::string, KernelCode> kernels;
  std::map<std::string, backend::Global> globals;
  std::vector<void*> function_addresses;  // Sorted. The only valid targets of an indirect call.
};

inline constexpr const char* constructors_kernel = "slipway.constructors";
inline constexpr const char* destructors_kernel = "slipway.destructors";

}  // namespace slipway::virtual_gpu
