// The layout of the device heap, which the host allocates and the device runtime manages.
//
//   | PageHeader x page_count | padding to 4 KB | page x page_count |
//
// All-zero headers describe an empty heap.
#pragma once

#include <stdint.h>

namespace slipway::protocol {

inline constexpr uint64_t heap_page_bytes = 64 * 1024;
inline constexpr uint64_t heap_smallest_block = 16;

struct PageHeader {
  uint32_t state;      // The page's use in the top byte, its reservations below. Zero is a free page.
  uint32_t run_pages;  // On the first page of a large block, the block's length.
  uint32_t taken[heap_page_bytes / heap_smallest_block / 32];  // One bit for each block.
};

struct Heap {
  PageHeader* headers;
  char* pages;
  uint32_t page_count;
};

constexpr uint64_t heap_header_bytes(uint64_t page_count) {
  return (page_count * sizeof(PageHeader) + 4095) / 4096 * 4096;
}

}  // namespace slipway::protocol
