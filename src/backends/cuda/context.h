#pragma once

#include <memory>

#include "backends/cuda/driver.h"

namespace slipway::cuda {

// The driver, aimed at one device. Other libraries change a thread's current context at will, so every call
// through `->` sets it first.
struct BoundDriver {
  const Driver* driver = nullptr;  // Outlives everything made through it.
  Context context = nullptr;

  const Driver* operator->() const {
    driver->set_context(context);
    return driver;
  }
};

template <class Handle, Code (*Driver::*Destroy)(Handle*)>
struct Closer {
  BoundDriver cuda;
  void operator()(Handle* handle) const noexcept { (cuda.operator->()->*Destroy)(handle); }
};
using OwnedStream = std::unique_ptr<CUstream_st, Closer<CUstream_st, &Driver::destroy_stream>>;
using OwnedEvent = std::unique_ptr<CUevent_st, Closer<CUevent_st, &Driver::destroy_event>>;
using OwnedModule = std::unique_ptr<CUmod_st, Closer<CUmod_st, &Driver::unload_module>>;

}  // namespace slipway::cuda
