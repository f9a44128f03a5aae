#pragma once

#include "backends/image_format.h"
#include "support/settings.h"

namespace slipway::backend {

// Opens the back end that runs images of this kind.
Result<Devices> find_devices(ImageKind kind, const Settings& settings);

}  // namespace slipway::backend
