// The routines of omp.h that ask about, or set, the execution environment.
#include "device/worksharing.h"

using namespace slipway;
using namespace slipway::device;

namespace {

SLIPWAY_INLINE bool is_a_level(int level) {
  return level >= 0 && static_cast<uint32_t>(level) <= context().level;
}

}  // namespace

extern "C" {

int omp_get_thread_num() { return context().thread_number(); }
int omp_get_num_threads() { return context().team_size(); }
int omp_get_thread_limit() { return context().thread_limit(); }
int omp_get_team_num() { return target::block_index(); }
int omp_get_num_teams() { return target::grid_size(); }

int omp_get_level() { return context().level; }
int omp_in_parallel() { return context().level > 0 && context().outer_size() > 1; }
int omp_get_active_level() { return omp_in_parallel(); }
int omp_get_ancestor_thread_num(int level) {
  return !is_a_level(level) ? -1 : level == 1 ? context().outer_thread_number() : 0;
}
int omp_get_team_size(int level) { return !is_a_level(level) ? -1 : level == 1 ? context().outer_size() : 1; }

void omp_set_num_threads(int threads) {
  if (threads > 0)
    change_context(
        [&](Context& task) { task.wanted_threads = min<uint32_t>(threads, protocol::most_team_threads); });
}
int omp_get_max_threads() {
  return context().wanted_threads > 0 ? context().wanted_threads : context().thread_limit();
}
void omp_set_dynamic(int is_dynamic) {
  change_context([&](Context& task) { task.is_dynamic = is_dynamic != 0; });
}
int omp_get_dynamic() { return context().is_dynamic; }

int omp_get_supported_active_levels() { return 1; }
int omp_get_max_active_levels() { return !context().forbids_parallelism; }
void omp_set_max_active_levels(int levels) {
  if (levels >= 0) change_context([&](Context& task) { task.forbids_parallelism = levels == 0; });
}
int omp_get_nested() { return 0; }
void omp_set_nested(int is_nested) {
  if (is_nested != 0) omp_set_max_active_levels(1);
}

void omp_set_schedule(uint32_t kind, int chunk) {
  const bool needs_chunk = (kind & 0xff) == 2 || (kind & 0xff) == 3;  // Dynamic or guided.
  const RuntimeSchedule schedule{kind, max<int>(chunk, needs_chunk)};
  change_rare_settings(
      [&](RareSettings& settings) { settings.schedule = __builtin_bit_cast(uint64_t, schedule); });
}
void omp_get_schedule(uint32_t* kind, int* chunk) {
  const auto schedule = __builtin_bit_cast(RuntimeSchedule, RareSettings::current(context()).schedule);
  *kind = schedule.kind != 0 ? schedule.kind : 1;
  *chunk = schedule.kind != 0 ? schedule.chunk : 1;
}

int omp_in_final() { return context().in_final_task; }
int omp_in_explicit_task() { return context().in_explicit_task; }
int omp_get_max_task_priority() { return 0; }
int omp_get_cancellation() { return 0; }

int omp_is_initial_device() { return 0; }
int omp_get_device_num() { return image_environment().device_number; }
int omp_get_default_device() { return image_environment().device_number; }
int omp_get_num_devices() { return image_environment().device_count; }
int omp_get_initial_device() { return image_environment().device_count; }
int omp_get_num_procs() { return image_environment().processors; }
int omp_get_max_teams() { return image_environment().max_teams; }
int omp_get_teams_thread_limit() { return image_environment().teams_thread_limit; }
// These govern constructs that cannot occur on the device.
void omp_set_default_device(int) {}
void omp_set_num_teams(int) {}
void omp_set_teams_thread_limit(int) {}

// GPU threads have no places.
int omp_get_proc_bind() { return 0; }
int omp_get_num_places() { return 0; }
int omp_get_place_num_procs(int) { return 0; }
void omp_get_place_proc_ids(int, int*) {}
int omp_get_place_num() { return -1; }
int omp_get_partition_num_places() { return 0; }
void omp_get_partition_place_nums(int*) {}

double omp_get_wtime() { return static_cast<double>(target::nanoseconds()) * 1e-9; }
double omp_get_wtick() { return target::timer_tick_seconds; }

}  // extern "C"
