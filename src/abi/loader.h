// Our dealings with the dynamic loader, in a process that loads and unloads libraries as it pleases.
#pragma once

#include <functional>

namespace slipway::abi {

// A library's constructors and destructors run under the loader's lock, and may offload. So a thread that
// will call the loader while it holds one of our locks, or inside CUDA's, must take the loader's first.
void with_loader_lock(const std::function<void()>& work);

// Whether code that the wrappers did not link, and that can submit tasks with dependences, has been loaded.
bool has_foreign_tasks();

}  // namespace slipway::abi
