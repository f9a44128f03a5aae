#include "support/cores.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

namespace slipway {
namespace {

// Read as the library loads, before libomp can bind the main thread.
const cpu_set_t process_cores = []() noexcept {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}();

unsigned ranks_on_this_node() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"})
    if (const char* value = std::getenv(name)) return std::max<long>(std::strtol(value, nullptr, 10), 1);
  return 1;
}

}  // namespace

unsigned process_core_count() { return std::max(CPU_COUNT(&process_cores), 1); }

unsigned unshared_core_count() {
  return std::clamp(std::thread::hardware_concurrency() / ranks_on_this_node(), 1U, process_core_count());
}

void use_all_process_cores() { sched_setaffinity(0, sizeof process_cores, &process_cores); }

}  // namespace slipway
