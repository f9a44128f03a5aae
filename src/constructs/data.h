// The constructs that only move data.
#pragma once

#include "constructs/operation.h"

namespace slipway::constructs {

// The operation's map list must be filled. `strided` is for `target update`.
Status move_data(Operation& operation, std::span<const StridedSection> strided);

}  // namespace slipway::constructs
