// What every image holds for the host, whether or not it has kernels.
#include "device/shared_stack.h"
#include "protocol/copy.h"

using namespace slipway;
using namespace slipway::device;

namespace {

struct alignas(16) Vector {
  uint64_t low, high;
};

void begin_serial_code() {
  set_context({});
  write(Slot::shared_stack, SharedStack{});
}

}  // namespace

extern "C" {

SLIPWAY_VISIBLE_TO_HOST uint32_t __slipway_protocol_version = protocol::version;
SLIPWAY_VISIBLE_TO_HOST protocol::ImageEnvironment SLIPWAY_CONSTANT __slipway_image_environment = {};
SLIPWAY_VISIBLE_TO_HOST void (*__slipway_serial_prologue)() = begin_serial_code;

// The repair pass calls this first in each ompx_bare kernel, so that the functions it calls find their state.
[[gnu::always_inline]] void __slipway_begin_bare_kernel() {
  set_context(Context{.mode = ExecutionMode::bare}.as_whole_block());
  write(Slot::shared_stack, SharedStack{});
}

// Translates a pointer that the host took to a `declare target indirect` function. Any other stays as it is.
void* __llvm_omp_indirect_call_lookup(void* function) {
  const protocol::IndirectFunction* table = image_environment().indirect_functions;
  const auto host = reinterpret_cast<uint64_t>(function);
  for (uint32_t low = 0, high = image_environment().indirect_function_count; low < high;) {
    const uint32_t middle = (low + high) / 2;
    if (table[middle].host == host) return reinterpret_cast<void*>(table[middle].device);
    if (table[middle].host < host)
      low = middle + 1;
    else
      high = middle;
  }
  return function;
}

SLIPWAY_VISIBLE_TO_HOST SLIPWAY_KERNEL void __slipway_copy_pieces(const protocol::CopyPiece* pieces,
                                                                  uint64_t count) {
  const uint32_t warps_per_block = target::block_size() / lane_count;
  const uint32_t lane = target::lane();
  for (uint64_t index = target::block_index() * warps_per_block + target::thread_index() / lane_count;
       index < count; index += target::grid_size() * warps_per_block) {
    const protocol::CopyPiece piece = pieces[index];
    auto* to = reinterpret_cast<char*>(piece.to);
    const auto* from = reinterpret_cast<const char*>(piece.from);
    const uint32_t head = min<uint64_t>(-piece.to % sizeof(Vector), piece.bytes);
    const uint32_t vectors = (piece.bytes - head) / sizeof(Vector);
    const uint32_t tail = head + vectors * sizeof(Vector);

    // Each read may cross the link to the host, so a lane starts all of its own before it waits for any.
    constexpr uint32_t per_lane = protocol::largest_copy_piece / sizeof(Vector) / lane_count;
    const uint32_t edge = lane < head ? lane : tail + lane - head;
    const char edge_byte = edge < piece.bytes ? from[edge] : 0;
    Vector values[per_lane];
    for (uint32_t step = 0; step < per_lane; ++step)
      if (const uint32_t at = step * lane_count + lane; at < vectors)
        values[step] = reinterpret_cast<const Vector*>(from + head)[at];
    for (uint32_t step = 0; step < per_lane; ++step)
      if (const uint32_t at = step * lane_count + lane; at < vectors)
        reinterpret_cast<Vector*>(to + head)[at] = values[step];
    if (edge < piece.bytes) to[edge] = edge_byte;
  }
}

}  // extern "C"
