#pragma once

#include "backends/backend.h"
#include "backends/cuda/context.h"

namespace slipway::cuda {

Result<std::unique_ptr<backend::Queue>> create_queue(BoundDriver cuda);

}  // namespace slipway::cuda
