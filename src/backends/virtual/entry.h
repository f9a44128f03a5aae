// How the core library reaches the virtual GPU. The two are built together, so C++ types may cross.
#pragma once

#include "backends/backend.h"
#include "support/settings.h"

namespace slipway::virtual_gpu {

inline constexpr const char* library_name = "libslipway-virtual.so";
inline constexpr const char* entry_name = "slipway_add_virtual_devices";
using Entry = void (*)(const Settings& settings, backend::Devices& devices);

}  // namespace slipway::virtual_gpu
