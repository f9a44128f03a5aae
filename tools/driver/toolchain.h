// Where Slipway's files and the compiler are.
#pragma once

#include "tools/driver/command_line.h"

namespace slipway::driver {

struct Toolchain {
  Language language;
  std::string library;  // The prefix's lib/slipway.
  int version;
  Words compiler;

  [[nodiscard]] std::string folder() const { return library + "/clang-" + std::to_string(version); }
};

// The language is that of the file that is running, whatever link led to it.
Toolchain find_toolchain();

}  // namespace slipway::driver
