#include "support/ranks.h"

#include <algorithm>
#include <cstdlib>

namespace slipway {
namespace {

std::optional<unsigned> first_number(std::initializer_list<const char*> names) {
  for (const char* name : names)
    if (const char* value = std::getenv(name)) return std::strtoul(value, nullptr, 10);
  return {};
}

}  // namespace

std::optional<unsigned> mpi_rank() {
  return first_number({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"});
}

unsigned ranks_on_this_node() {
  return std::max(first_number({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"})
                      .value_or(1),
                  1U);
}

}  // namespace slipway
