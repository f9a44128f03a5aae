// What Open MPI, MPICH and Slurm tell a process about its job.
#pragma once

#include <optional>

namespace slipway {

std::optional<unsigned> mpi_rank();
unsigned ranks_on_this_node();

}  // namespace slipway
