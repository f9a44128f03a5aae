// What a launch's parameters tell about the work ahead, for kernels whose traits ask.
#pragma once

#include "mapping/map_list.h"
#include "protocol/kernel.h"

namespace slipway::constructs {

// Roughly how many iterations a team's threads will share at a time. Zero if that is unknown.
std::uint64_t inner_iterations(const protocol::KernelTraits& traits, const mapping::MapList& maps);
// Whether the kernel's second body may run. The maps must have been entered.
bool has_disjoint_arrays(const protocol::KernelTraits& traits, const mapping::MapList& maps);

}  // namespace slipway::constructs
