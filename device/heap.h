// The device heap.
#pragma once

#include "device/state.h"

extern "C" {
// Blocks are aligned to 16 bytes. Null when the heap is full.
void* malloc(size_t bytes);
void free(void* object);
}

namespace slipway::device {

// Never null. It waits while other threads free memory, and otherwise ends the kernel, naming `purpose`.
void* allocate_for_runtime(size_t bytes, const char* purpose);
void free_for_runtime(void* object);

}  // namespace slipway::device
