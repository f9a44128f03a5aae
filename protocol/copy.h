// The kernel in every GPU image that moves many small pieces of memory in one launch.
#pragma once

#include <stdint.h>

namespace slipway::protocol {

// Parameters: an array of pieces, and its length. Each warp takes one piece at a time.
inline constexpr char copy_kernel_name[] = "__slipway_copy_pieces";

inline constexpr uint64_t largest_copy_piece = 2048;

// The two addresses are equal modulo 16. No piece overlaps the destination of another.
struct CopyPiece {
  uint64_t to;
  uint64_t from;
  uint64_t bytes;
};

}  // namespace slipway::protocol
