// Turns an image's GPU bitcode into host code.
#pragma once

#include "backends/virtual/code.h"
#include "backends/virtual/memory.h"

namespace slipway::virtual_gpu {

// Owns the host code, and the device memory of the image's variables.
struct CompiledImage {
  virtual ~CompiledImage() = default;
  Code code;
};

Result<std::unique_ptr<CompiledImage>> compile(backend::Image image, Arena& memory);

}  // namespace slipway::virtual_gpu
