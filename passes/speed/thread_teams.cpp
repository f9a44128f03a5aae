// A teams region with no parallel region in it uses one thread of each block, and so one lane in 32 of the
// card. OpenMP leaves the number of teams open, so if the code never asks which team it is, every thread can
// be one.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

#include "passes/speed/static_loop.h"
#include "passes/speed/transforms.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// Each thread gets its own copy of what was the team's.
constexpr std::int64_t most_local_bytes = 1024;

bool is_unaware_of_teams(const Function& declared) {
  const StringRef name = declared.getName();
  if (declared.isIntrinsic()) return !declared.isConvergent() && !reads_special_register(name);
  constexpr std::array prefixes{"__kmpc_target_",
                                "__kmpc_global_thread_num",
                                "__kmpc_distribute_static_",
                                "__kmpc_alloc_shared",
                                "__kmpc_free_shared",
                                "__kmpc_flush",
                                "__kmpc_for_static_fini",
                                "__slipway_enter_combined_loop",
                                "__slipway_leave_combined_loop",
                                "__slipway_loop_steps_",
                                "__kmpc_nvptx_teams_reduce",
                                "__kmpc_reduction_get_fixed_buffer",
                                "__kmpc_get_hardware_num_threads_in_block"};
  constexpr std::array names{"vprintf", "printf", "__assert_fail", "malloc", "free"};
  return is_vendor_math(name) || is_contained(names, name) ||
         any_of(prefixes, [&](StringRef prefix) { return name.starts_with(prefix); });
}

bool uses_shared_memory(const Value* value) {
  if (value->getType()->isPointerTy() && value->getType()->getPointerAddressSpace() == shared_address_space)
    return true;
  const auto* expression = dyn_cast<ConstantExpr>(value);
  return expression != nullptr && any_of(expression->operands(), uses_shared_memory);
}

// Empty if there is no obstacle.
std::string obstacle_in(Function& kernel) {
  std::int64_t local_bytes = 0;
  for (Function* function : reachable_from(kernel, Follow::references, is_reduction_callback)) {
    if (is_reduction_callback(*function)) continue;
    if (function->isDeclaration() && !is_unaware_of_teams(*function))
      return "it calls " + function->getName().str();
    for (const Instruction& instruction : instructions(*function)) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      if (call != nullptr && call->getCalledFunction() == nullptr)
        return "it has an indirect call or inline assembly";
      if (any_of(instruction.operands(), uses_shared_memory)) return "it uses the team's shared memory";
      if (callee_name(instruction) == "__kmpc_alloc_shared")
        local_bytes += constant_argument(*call, 0).value_or(most_local_bytes + 1);
    }
  }
  return local_bytes > most_local_bytes ? "its local arrays are large" : "";
}

}  // namespace

void spread_teams_over_threads(Function& kernel, Environment environment) {
  const auto distributes = calls_in(kernel, "__kmpc_distribute_static_init_");
  if (distributes.size() != 1 || !calls_in(kernel, "__kmpc_parallel_").empty() ||
      !calls_in(kernel, "__slipway_enter").empty())
    return;
  CallInst& distribute = *distributes.front();
  const auto schedule = constant_argument(distribute, schedule_argument);
  if (!schedule) return;
  if (const std::string obstacle = obstacle_in(kernel); !obstacle.empty())
    return report_missed(distribute, "each team of this loop keeps a block to itself, because " + obstacle);

  for (CallInst* local : calls_in(kernel, "__kmpc_alloc_shared"))
    move_to_stack(*local, constant_argument(*local, 0).value_or(0));
  promote_variables(kernel);
  const bool in_groups = spread_simd_over_lanes(kernel);
  if (has_default_chunk(distribute))
    distribute.setArgOperand(chunk_argument,
                             ConstantInt::get(distribute.getArgOperand(chunk_argument)->getType(), 1));
  distribute.setArgOperand(schedule_argument,
                           ConstantInt::get(Type::getInt32Ty(kernel.getContext()),
                                            *schedule | (in_groups ? protocol::each_group_is_a_team
                                                                   : protocol::each_thread_is_a_team)));
  environment.make_spmd();
  environment.set_max_threads(loop_team_threads);
  set_layout(kernel, in_groups ? protocol::Layout::group_is_team : protocol::Layout::thread_is_team);
  if (!in_groups) report(distribute, "each thread runs as a team of its own");
}

void spread_threads_over_lanes(Function& kernel, Environment environment) {
  constexpr unsigned groups_argument = 2;
  const auto starts = calls_in(kernel, "__slipway_enter_combined_loop");
  const auto schedules = calls_in(kernel, "__slipway_loop_steps_");
  if (schedules.size() != 1 || starts.size() != 1 || constant_argument(*starts.front(), 0) != 1 ||
      constant_argument(*starts.front(), 1) != -1 || !obstacle_in(kernel).empty() ||
      !spread_simd_over_lanes(kernel, runs_along_own_row))
    return;
  schedules.front()->setArgOperand(groups_argument,
                                   ConstantInt::get(Type::getInt32Ty(kernel.getContext()), 1));
  environment.set_max_threads(loop_team_threads);
  set_layout(kernel, protocol::Layout::group_is_thread);
}

}  // namespace slipway::passes
