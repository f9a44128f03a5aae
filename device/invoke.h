// Calls the outlined body of a parallel region, which has one pointer-sized parameter for each capture.
#pragma once

#include "device/state.h"

namespace slipway::device {

template <class T, T... Index>
struct Invoker {
  template <T>
  using Capture = void*;

  SLIPWAY_INLINE static void call(void* body, int32_t* thread, void** arguments, size_t count) {
    reinterpret_cast<void (*)(int32_t*, int32_t*, Capture<Index>...)>(body)(
        thread, thread, (Index < count ? arguments[Index] : nullptr)...);
  }
};

// Up to 16 captures, a call has exactly the body's parameters. Above that it has the next power of two: both
// vendors' calling conventions let a caller pass more arguments than the callee reads.
template <size_t Parameters = 0>
SLIPWAY_INLINE void invoke_with(void* body, int32_t* thread, void** arguments, size_t count) {
  constexpr size_t most_captures = 512;
  if (count <= Parameters) {
    __make_integer_seq<Invoker, size_t, Parameters>::call(body, thread, arguments,
                                                          Parameters <= 16 ? Parameters : count);
  } else if constexpr (Parameters < most_captures) {
    invoke_with<(Parameters < 16 ? Parameters + 1 : 2 * Parameters)>(body, thread, arguments, count);
  } else {
    fault(protocol::FaultKind::unsupported, "a parallel region that captures more than 512 variables");
  }
}

SLIPWAY_INLINE void invoke(void* body, void** arguments, size_t count) {
  int32_t thread = 0;
  invoke_with(body, &thread, arguments, count);
}

}  // namespace slipway::device
