// The start and end of a kernel, and its parallel regions.
//
// Passes add calls of the functions that are marked as used during the link, after archive members have been
// chosen. So they share a file with __kmpc_target_init, or are called from it.
#include "device/invoke.h"
#include "device/shared_stack.h"
#include "device/team.h"

using namespace slipway;
using namespace slipway::device;

namespace slipway::device {

SLIPWAY_SHARED(uint32_t, small_team_state);

// The state has arrivals in its low half, and completed barriers in its high half.
void software_barrier(uint32_t threads) {
  constexpr uint32_t one_round = 1 << 16;
  uint32_t& state = target::generic(small_team_state);
  target::fence<Scope::team>();
  const uint32_t before = target::fetch_add<Scope::team>(state, 1);
  if (before % one_round == threads - 1) target::fetch_add<Scope::team>(state, one_round - threads);
  while (target::load<Scope::team>(state) / one_round == before / one_round) target::pause();
  target::fence<Scope::team>();
}

namespace {

using Wrapper = void (*)(uint16_t level, uint32_t thread);

constexpr int32_t has_no_role = INT32_MAX;
constexpr size_t most_inline_arguments = 32;

// What a generic kernel's main thread hands its workers. It writes before the fork barrier, they read after
// it.
struct Work {
  void* wrapper;  // Null ends the workers.
  void** arguments;
  uint64_t context;
  uint64_t stack;
  uint64_t schedule;
  uint64_t allocator;
  void* inline_arguments[most_inline_arguments];
};
SLIPWAY_SHARED(Work, shared_work);

SLIPWAY_INLINE Context enter_region(Context outer) {
  Context inner = outer;
  ++inner.level;
  inner.in_explicit_task = inner.in_final_task = inner.runs_loop_alone = inner.loop_phase = 0;
  return inner;
}

SLIPWAY_INLINE void run_on_workers(Context inner, void* wrapper, void** arguments, size_t count) {
  Work& work = target::generic(shared_work);
  const bool is_inline = count <= most_inline_arguments;
  void** shared =
      is_inline ? work.inline_arguments : static_cast<void**>(__kmpc_alloc_shared(count * sizeof(void*)));
  for (size_t index = 0; index < count; ++index) shared[index] = arguments[index];
  const RareSettings settings = RareSettings::current(inner);
  work.wrapper = wrapper;
  work.arguments = shared;
  work.context = __builtin_bit_cast(uint64_t, inner);
  work.stack = read<uint64_t>(Slot::shared_stack);
  work.schedule = settings.schedule;
  work.allocator = settings.allocator;
  prepare_small_team();
  target::block_barrier();
  target::block_barrier();
  if (!is_inline) __kmpc_free_shared(static_cast<void*>(shared), count * sizeof(void*));
}

// Returns whether the calling worker is part of the next region.
SLIPWAY_INLINE bool join_region(const Work& work) {
  auto inner = __builtin_bit_cast(Context, work.context);
  // These hold already. Saying so lets the region's other paths fold away.
  inner.level = inner.is_worker = 1;
  inner.is_whole_block = inner.runs_loop_alone = 0;
  inner.mode = ExecutionMode::generic;
  if (target::thread_index() >= inner.outer_team_size) {
    sit_out_region(inner.outer_team_size);
    return false;
  }
  set_context(inner);
  RareSettings{work.schedule, work.allocator}.restore(inner);
  write(Slot::shared_stack, __builtin_bit_cast(SharedStack, work.stack)
                                .slice(target::thread_index(), inner.outer_team_size, false));
  return true;
}

}  // namespace
}  // namespace slipway::device

extern "C" {

// The speed passes replace each call of this by direct ones.
[[gnu::noinline]] void __slipway_run_region(void* wrapper, uint32_t thread) {
  reinterpret_cast<Wrapper>(wrapper)(0, thread);
}

void __kmpc_get_shared_variables(void*** arguments) { *arguments = target::generic(shared_work).arguments; }

[[gnu::used]] void __kmpc_barrier_simple_spmd(Ident*, int32_t) { target::aligned_barrier(); }
[[gnu::used]] uint32_t __kmpc_get_hardware_thread_id_in_block() { return target::thread_index(); }
uint32_t __kmpc_get_hardware_num_threads_in_block() { return target::block_size(); }
uint32_t __kmpc_get_warp_size() { return lane_count; }
// Generated code only passes this number back to us, and we have no use for it.
int32_t __kmpc_global_thread_num(Ident*) { return 0; }

int32_t __kmpc_target_init(const protocol::KernelEnvironment& environment, void* launch_parameter) {
  const protocol::LaunchWord launch(reinterpret_cast<uint64_t>(launch_parameter));
  const uint32_t thread = target::thread_index();
  const SharedStack stack = SharedStack::of_team(launch);
  const bool is_generic = environment.mode == ExecutionMode::generic;
  if (launch.is_announced() && (thread | target::block_index()) == 0) [[unlikely]]
    target::store<Scope::system>(image_environment().fault_report->announced_kernel,
                                 reinterpret_cast<uint64_t>(&environment));
  set_context({.has_workers = environment.has_workers, .mode = environment.mode});
  write(Slot::launch, launch);
  write<int32_t*>(Slot::last_iteration_flag, nullptr);
  write(Slot::shared_stack, is_generic ? stack : stack.slice(thread, target::block_size(), true));
  if (!is_generic || thread == protocol::main_thread(target::block_size(), lane_count))
    return protocol::runs_own_code;

  if (environment.has_workers == 0 || thread + lane_count >= target::block_size()) return has_no_role;
  for (const Work& work = target::generic(shared_work);;) {
    target::block_barrier();
    void* wrapper = work.wrapper;
    if (wrapper == nullptr) return has_no_role;
    if (join_region(work)) {
      __slipway_run_region(wrapper, thread);
      end_small_team(context());
    }
    target::block_barrier();
  }
}

void __kmpc_target_deinit() {
  const bool is_generic = context().mode == ExecutionMode::generic;
  if (context().has_workers) {
    target::generic(shared_work).wrapper = nullptr;
    target::block_barrier();
  }
  const auto launch = read<protocol::LaunchWord>(Slot::launch);
  if (launch.mailbox() == 0) return;
  if (is_generic) return signal_host(launch, target::block_index());
  const uint32_t warp = target::thread_index() / lane_count;
  target::sync_lanes(first_lanes(min(target::block_size() - warp * lane_count, lane_count)));
  if (target::thread_index() % lane_count == 0)
    signal_host(launch, target::block_index() * divide_up(target::block_size(), lane_count) + warp);
}

// Inlined, so that `body` and `count` become constants and the call a direct one.
[[gnu::always_inline]] void __kmpc_parallel_60(Ident*, int32_t, int32_t condition, int32_t num_threads,
                                               int32_t /*bind*/, void* body, void* wrapper, void** arguments,
                                               int64_t count, int32_t is_strict) {
  const Context outer = context();
  const uint32_t size = outer.level > 0 ? 1 : team_size_for(outer, condition != 0, num_threads);
  if (is_strict != 0 && condition != 0 && size != static_cast<uint32_t>(num_threads))
    fault(protocol::FaultKind::abort,
          "num_threads(strict: ...) asks for more threads than the team can give");

  Context inner = enter_region(outer);
  const bool forks_in_step = outer.level == 0 && outer.mode != ExecutionMode::generic;
  if (outer.level == 0) {
    inner.is_worker = forks_in_step || size > 1;
    inner.is_whole_block = forks_in_step && size == target::block_size();
    inner.outer_team_size = size;
    if (inner.is_worker && !forks_in_step) return run_on_workers(inner, wrapper, arguments, count);
  }

  if (forks_in_step) {
    if (!inner.is_whole_block && target::thread_index() == 0) prepare_small_team();
    target::aligned_barrier();
  }
  if (!forks_in_step || inner.is_whole_block || target::thread_index() < size) {
    run_in(inner, outer, [&] [[gnu::always_inline]] { invoke(body, arguments, count); });
    if (forks_in_step) end_small_team(inner);
  } else {
    sit_out_region(size);
  }
  if (forks_in_step) target::aligned_barrier();
}

}  // extern "C"
