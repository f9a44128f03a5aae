#pragma once

#include "backends/image_format.h"
#include "support/settings.h"

namespace slipway::backend {

// Opens the back end that runs images of this kind.
Result<Devices> find_devices(ImageKind kind, const Settings& settings);

// For a device that can run none of these images.
Error wrong_architecture(const DeviceInfo& device, std::span<const ImageFormat> formats);

}  // namespace slipway::backend
