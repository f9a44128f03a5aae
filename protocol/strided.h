// Clang's description of a strided section in `target update`, which the pass plugin completes.
#pragma once

#include <stdint.h>

namespace slipway::protocol {

// One for each subscript, outermost first, and a last one for a single element.
struct StridedAxis {
  uint64_t offset;
  uint64_t count;
  uint64_t stride;
};

// Set in the last axis's offset when the rest of it is the address of the first element.
inline constexpr uint64_t exact_start_mark = uint64_t{1} << 63;

}  // namespace slipway::protocol
