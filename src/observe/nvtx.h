// Marks each construct as an NVTX range, for NVIDIA's profilers.
#pragma once

#include "observe/events.h"

namespace slipway::observe {

// Null unless a profiler has asked for ranges.
std::unique_ptr<Listener> open_nvtx();

}  // namespace slipway::observe
