#pragma once

#include "tools/driver/architectures.h"
#include "tools/driver/toolchain.h"

namespace slipway::driver {

// The options that make the compiler build for Slipway. With no targets, it builds only host code.
Words offload_flags(const Toolchain& tools, const Targets& targets, bool is_fast);
// For a link with no targets, so that device code in its objects is not passed over.
Words flags_to_find_device_code(const Toolchain& tools);
// -Xcuda-ptxas is given when compiling, or when linking, which is where ptxas runs.
Words ptxas_flags(const Toolchain& tools, const std::vector<Option>& options);

}  // namespace slipway::driver
