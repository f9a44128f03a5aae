// The map items that our front-end plugin describes in Clang's place. See protocol/map_items.h.
#pragma once

#include "mapping/map_list.h"

namespace slipway::abi {

struct StridedSection {
  HostAddress first;
  mapping::Strides strides = {};
};

// Takes what the program's call of protocol::section_function made.
std::unique_ptr<StridedSection> take_section(HostAddress tagged);
// Adds the items for one capture of a closure.
void add_capture(const mapping::MapItem& described, mapping::MapList& maps);

}  // namespace slipway::abi
