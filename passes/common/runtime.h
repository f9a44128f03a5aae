// The one table of the runtime functions that passes recognise or call, and of what each may do.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Instructions.h>

#include <optional>

namespace slipway::passes {

// The functions that a pass needs to tell apart. The table has more, of which only the effects matter.
enum class Runtime : std::uint8_t {
  other,
  target_init,
  target_deinit,
  begin_bare_kernel,
  global_thread_num,
  hardware_thread,
  hardware_threads,
  parallel,
  get_shared_variables,
  run_region,
  block_barrier,
  barrier,
  flush,
  thread_number,
  copyprivate,
  set_lock,
  unset_lock,
  active_lanes,
  sync_lanes,
  alloc_shared,
  free_shared,
  slot,
  indirect_lookup,
  distribute_init,
  distribute_fini,
  for_init,
  for_fini,
  dispatch_next,
  flang_distribute_loop,
  flang_for_loop,
  flang_combined_loop,
  schedule_marker,
  sequential_marker,
  scheduled_loop,
  fold_array,
  allocate_automatic,
  enter_combined_loop,
  leave_combined_loop,
  loop_steps,
  parallel_reduce,
  teams_reduce,
  shuffle_32,
  shuffle_64,
  inline_results,
  signal_as_winner,
  group_lane,
  group_shift,
  group_sync,
  group_exchange,
  print,
  set_rare_setting,
  allocate,
  malloc,
  free,
};

// What a call may do, beyond reading memory.
using Effects = std::uint16_t;
namespace effect {
enum : Effects {
  none = 0,
  writes_arguments = 1 << 0,
  keeps_arguments = 1 << 1,  // A pointer that it is given may be used after it returns.
  acts = 1 << 2,             // Calling it twice differs from calling it once.
  changes_state = 1 << 3,    // Of the calling thread.
  tells_team = 1 << 4,       // It depends on which block the thread is in.
  tells_thread = 1 << 5,     // It depends on the thread's number in its parallel region.
  tells_team_size = 1 << 6,  // The program could learn, or choose, how many threads a team has.
  tells_hardware = 1 << 7,   // It depends on the thread's place in its block, even outside a parallel region.
  synchronises = 1 << 8,     // Afterwards the thread may rely on what another one wrote.
  forks = 1 << 9,
  unknown = (1 << 10) - 1,
};
}  // namespace effect

struct RuntimeFunction {
  llvm::StringLiteral name;
  // The result, then the parameters: v for void, b, s, i and l for 8 to 64 bits, x for the type of a loop's
  // index, d for double, and p for a pointer.
  llvm::StringLiteral signature;
  Effects effects;
  Runtime id = Runtime::other;

  // Whether it matters which threads make the call together.
  [[nodiscard]] bool is_convergent() const {
    return (effects & (effect::tells_thread | effect::tells_hardware | effect::synchronises)) != 0;
  }
};

// Null unless both name and signature are in the table.
const RuntimeFunction* runtime_function(const llvm::Function& function);
// Of the function that `value` calls.
std::optional<Runtime> runtime_call(const llvm::Value& value);
inline bool calls(const llvm::Value& value, Runtime id) { return runtime_call(value) == id; }
llvm::SmallVector<llvm::CallInst*> calls_in(llvm::Function& function, Runtime id);
llvm::SmallVector<llvm::CallInst*> calls_in(llvm::Module& module, Runtime id);
// Null unless there is exactly one.
llvm::CallInst* only_call_in(llvm::Function& function, Runtime id);
// Null if the module does not have it.
llvm::Function* find_runtime(llvm::Module& module, Runtime id);
llvm::CallInst* call_runtime(llvm::IRBuilderBase& builder, Runtime id,
                             llvm::ArrayRef<llvm::Value*> arguments = {});

std::optional<std::int64_t> constant_argument(const llvm::CallBase& call, unsigned index);

// The places of arguments.

namespace fork_argument {
// Clang 19 lacks the last.
enum : std::uint8_t { condition = 2, threads, body = 5, worker_entry, captures, count, is_strict };
}  // namespace fork_argument

namespace loop_argument {
// Of for_init and distribute_init.
enum : std::uint8_t { schedule = 2, has_last, lower, upper, stride, step, chunk };
}  // namespace loop_argument

}  // namespace slipway::passes
