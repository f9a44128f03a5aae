// One executable or shared library that has device code, as it registered itself.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "backends/backend.h"

namespace slipway::launch {

struct Symbol {
  enum class Kind : std::uint8_t {
    kernel,
    variable,
    reference,  // A pointer to a `link` variable, or to any variable under unified shared memory.
    indirect_function,
  };
  Kind kind;
  HostAddress host;
  std::size_t bytes;
  std::string name;
  HostAddress referent = nullptr;  // What a reference points to on the host.
};

struct Program {
  const void* descriptor;
  std::vector<Symbol> symbols;
  bool requires_unified_memory = false;

  // The images lie in the library's own memory. They are cleared, under the mutex, as it is unloaded. Nobody
  // calls the dynamic loader with this mutex held, since the unloading thread holds the loader's lock.
  mutable std::mutex mutex = {};
  std::vector<backend::Image> images = {};
  bool is_registered = true;
};

}  // namespace slipway::launch
