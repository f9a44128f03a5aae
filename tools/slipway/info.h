// `slipway info`.
#pragma once

#include "support/error.h"

namespace slipway::tool {

// `program` may be empty. Fails if offloading will not work.
Status print_info(const std::string& program);

}  // namespace slipway::tool
