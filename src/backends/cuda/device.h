// The back end for NVIDIA GPUs.
#pragma once

#include "backends/backend.h"
#include "backends/cuda/driver.h"

namespace slipway::cuda {

// Starts the driver, but no device.
Result<backend::Devices> find_devices(const Driver& driver);

}  // namespace slipway::cuda
