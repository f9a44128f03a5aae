// Alone in its file, so that it reaches the link as calls, which the pass plugin can recognise.
#include "device/state.h"

using namespace slipway;

// Slots are interleaved by thread, so a warp's accesses fall in different banks.
extern "C" uint64_t* __slipway_slot(protocol::Slot slot) {
  const uint32_t rows = target::block_size(1) * target::block_size(2);
  const uint32_t row = target::thread_index(2) * target::block_size(1) + target::thread_index(1);
  const uint32_t index =
      (static_cast<uint32_t>(slot) * rows + row) * target::block_size() + target::thread_index();
  return reinterpret_cast<uint64_t*>(target::dynamic_shared() +
                                     (target::dynamic_shared_bytes() - (index + 1) * 8));
}
