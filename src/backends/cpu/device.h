// The back end for Clang's host offload target. Kernels are host functions, but their memory is their own.
#pragma once

#include "backends/backend.h"

namespace slipway::cpu {

backend::Devices find_devices();

}  // namespace slipway::cpu
