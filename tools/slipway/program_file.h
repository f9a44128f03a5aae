// The device code in an executable or shared library, read without running it.
#pragma once

#include <memory>

#include "launch/program.h"

namespace slipway::tool {

// The file stays mapped for good.
Result<std::shared_ptr<launch::Program>> read_program(const std::string& name);

}  // namespace slipway::tool
