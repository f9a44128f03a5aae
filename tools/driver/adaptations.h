// Changes to command lines that were written for a host compiler, or for another offload runtime.
#pragma once

#include "tools/driver/command_line.h"

namespace slipway::driver {

struct Inputs {
  std::vector<std::string> sources;  // Those that may hold OpenMP directives.
  std::vector<std::string> headers;  // To be precompiled.
  bool has_preprocessed = false;
  bool has_any = false;
};
Inputs inputs_of(const CommandLine& line);

// Drops the options that choose another OpenMP library, or another kind of device link.
void drop_other_runtimes(CommandLine& line);
// Hardening, instrumentation and the like: a GPU has no support for them.
void keep_from_device(CommandLine& line);
// A system's `mpi` module is gfortran's, which Flang cannot read. Ours includes the same MPI's mpif.h.
// Open MPI's needs a kind that Flang lacks, so that has a stand-in too.
void replace_foreign_mpi_files(CommandLine& line, const std::string& library);
// The host's and the device's compilations each read the source.
void save_standard_input(CommandLine& line);

// The device cannot read the host's precompiled header, and the front-end plugin would not see its functions.
// So such a header is a line that includes the original, and is read as text.
void read_headers_as_text(CommandLine& line);
// Turns the line into a check of the header, and returns where the result goes.
std::string take_precompiled_output(CommandLine& line, const std::string& header);

}  // namespace slipway::driver
