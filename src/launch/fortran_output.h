// Carries out kernels' output statements with the program's own Fortran runtime, so that formats, units and
// order are the host's.
#pragma once

#include <string_view>

#include "protocol/fortran.h"

namespace slipway::launch {

// As protocol::fortran::output_functions lists them.
struct FortranOutput {
  using Descriptor = protocol::fortran::Descriptor;

  void* (*begin_list)(int unit, const char* file, int line);
  void* (*begin_formatted)(const char* format, std::size_t length, const Descriptor*, int unit,
                           const char* file, int line);
  void* (*begin_flush)(int unit, const char* file, int line);
  bool (*set_advance)(void* statement, const char* text, std::size_t length);
  bool (*add_items)(void* statement, const Descriptor& items);
  int (*end)(void* statement);
};

// The first call counts, and its library stays loaded.
void print_with(const FortranOutput& functions);
// Returns the unit.
int print(std::string_view statement);
void flush(int unit);

}  // namespace slipway::launch
