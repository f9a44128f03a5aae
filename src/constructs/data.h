// The constructs that only move data.
#pragma once

#include "constructs/operation.h"

namespace slipway::constructs {

// The operation's map list must be filled.
Status move_data(Operation& operation);

}  // namespace slipway::constructs
