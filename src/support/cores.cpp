#include "support/cores.h"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "support/ranks.h"

namespace slipway {
namespace {

// Read as the library loads, before libomp can bind the main thread.
const cpu_set_t process_cores = []() noexcept {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}();

}  // namespace

unsigned process_core_count() { return std::max(CPU_COUNT(&process_cores), 1); }

unsigned unshared_core_count() {
  return std::clamp(std::thread::hardware_concurrency() / ranks_on_this_node(), 1U, process_core_count());
}

void use_all_process_cores() { sched_setaffinity(0, sizeof process_cores, &process_cores); }

}  // namespace slipway
