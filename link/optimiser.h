// The first half of the device link: chooses the inputs, and optimises their bitcode as one module.
#pragma once

#include "link/device_link.h"

namespace slipway::link {

struct Optimised {
  std::string code;  // Bitcode for the virtual GPU, PTX, or an AMD object.
  std::vector<llvm::MemoryBufferRef> machine_code = {};  // The chosen inputs that were not bitcode.
  std::vector<std::string> ptxas_options = {};           // Those that were given when compiling.
};

llvm::Expected<Optimised> optimise(const Job& job);

}  // namespace slipway::link
