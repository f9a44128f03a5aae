// The host's side of what our plugin adds to Flang's code. See protocol/fortran.h.
#pragma once

#include "mapping/map_list.h"

namespace slipway::abi {

// For an item whose size may stand for strides, gives it those and its true size.
void find_strides(mapping::MapItem& item);

}  // namespace slipway::abi
