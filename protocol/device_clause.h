// Clang passes -1 for a construct with no device clause, and since OpenMP 5.2 that is also a number of the
// host. So the front-end plugin adds an offset to every number that a clause states.
#pragma once

#include <stdint.h>

namespace slipway::protocol {

inline constexpr int64_t no_device_clause = -1;
inline constexpr int64_t device_clause_offset = int64_t{1} << 40;

// Flang's numbers come with no offset.
constexpr int64_t stated_device(int64_t passed) {
  return passed > device_clause_offset / 2 ? passed - device_clause_offset : passed;
}

}  // namespace slipway::protocol
