#pragma once

#include <memory>

#include "backends/cuda/driver.h"

namespace slipway::cuda {

// The driver, aimed at one device. Other libraries share the calling thread, so each call leaves its CUDA
// state as it was.
struct BoundDriver {
  const Driver* driver = nullptr;  // Outlives everything made through it.
  Context context = nullptr;
  unsigned long long context_id = 0;

  // cudaDeviceReset destroys the context and all that we made in it. Its handle may then be another's.
  [[nodiscard]] Code check_context() const {
    unsigned long long id = 0;
    const Code code = driver->context_id(context, &id);
    return code == Code::success && id != context_id ? Code::context_destroyed : code;
  }

  // In the default mode, asking about a stream or allocating would end a graph capture on any thread.
  template <class Function, class... Arguments>
  Code operator()(Function Driver::* function, Arguments... arguments) const {
    if (const Code code = check_context(); code != Code::success) return code;
    Context current = nullptr;
    CaptureMode mode = CaptureMode::relaxed;
    driver->get_context(&current);
    if (current != context) driver->set_context(context);
    driver->exchange_capture_mode(&mode);
    const Code code = (driver->*function)(arguments...);
    driver->exchange_capture_mode(&mode);
    if (current != context) driver->set_context(current);
    return code;
  }
};

template <class Handle, Code (*Driver::*Destroy)(Handle*)>
struct Closer {
  BoundDriver cuda;
  void operator()(Handle* handle) const noexcept { cuda(Destroy, handle); }
};
using OwnedStream = std::unique_ptr<CUstream_st, Closer<CUstream_st, &Driver::destroy_stream>>;
using OwnedEvent = std::unique_ptr<CUevent_st, Closer<CUevent_st, &Driver::destroy_event>>;
using OwnedModule = std::unique_ptr<CUmod_st, Closer<CUmod_st, &Driver::unload_module>>;

}  // namespace slipway::cuda
