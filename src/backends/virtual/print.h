#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace slipway::virtual_gpu {

// printf, for arguments packed in a buffer, each aligned to its size up to `largest_alignment`.
// `check` is called before any device memory is read.
std::string format_output(const char* format, const std::byte* arguments, std::size_t largest_alignment,
                          const std::function<void(const void*, std::size_t)>& check);

}  // namespace slipway::virtual_gpu
