// Messages to the host, which acts on each before the kernel's construct ends.
#pragma once

#include "device/state.h"

namespace slipway::device {

// Never zero.
uint64_t begin_message();
void send(uint64_t message, const void* contents, size_t bytes);
void end_message(uint64_t message);

}  // namespace slipway::device
