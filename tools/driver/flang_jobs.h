// Flang 22 cannot keep device code as bitcode until the link, nor pass an option to the device's compilation
// alone. So it is given a folder in which this program has the names of the two tools that it runs.
#pragma once

#include "tools/driver/toolchain.h"

namespace slipway::driver {

// Returns the option for Flang.
std::string stand_in_for_flang_jobs(const Toolchain& tools, bool is_fast);
// Returns only if this program was not started as one of those tools.
void run_flang_job(const Toolchain& tools, std::span<char*> arguments);

}  // namespace slipway::driver
