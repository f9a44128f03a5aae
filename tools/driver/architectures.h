// What to build device code for.
#pragma once

#include <map>
#include <set>

#include "tools/driver/command_line.h"

namespace slipway::driver {

inline constexpr std::string_view nvidia_triple = "nvptx64-nvidia-cuda";
inline constexpr std::string_view amd_triple = "amdgcn-amd-amdhsa";

struct Target {
  std::set<std::string> chips;  // Empty for the host's processor.
  bool is_virtual = false;
};
using Targets = std::map<std::string, Target, std::less<>>;  // By triple.

extern const char* const architecture_help;

// Removes every spelling of the choice from the command line. Empty if it falls to this machine's GPUs by
// default, and there are none.
Targets take_targets(CommandLine& line);

}  // namespace slipway::driver
