// A teams region with no parallel region in it uses one thread of each block, and so one lane in 32 of the
// card. OpenMP leaves the number of teams open, and how they map to hardware (5.2 section 10.2). So if the
// code cannot tell which team or thread runs it, every thread can be a team. Likewise a group of lanes can be
// a team, or a thread.
#include "passes/common/calls.h"
#include "passes/common/kernels.h"
#include "passes/speed/analyses.h"
#include "passes/speed/lane_groups.h"
#include "passes/speed/speed.h"
#include "passes/speed/static_loop.h"
#include "protocol/schedule.h"

namespace slipway::passes {

using namespace llvm;
using protocol::Layout;

namespace {

struct Plan {
  CallInst* schedule;  // The call that shares out the loop.
  Decision<LaneGroups> groups;
};

bool uses_shared_memory(const Value* value) {
  if (value->getType()->isPointerTy() && value->getType()->getPointerAddressSpace() == shared_address_space)
    return true;
  const auto* expression = dyn_cast<ConstantExpr>(value);
  return expression != nullptr && any_of(expression->operands(), uses_shared_memory);
}

bool is_unaware(const Instruction& instruction, ArrayRef<Runtime> schedule_calls) {
  if (any_of(instruction.operands(), uses_shared_memory)) return false;
  const auto id = runtime_call(instruction);
  if (id == Runtime::alloc_shared) return false;  // It would take that much for every thread.
  if (instruction.isAtomic() || id == Runtime::flush) return true;
  if (is_kernel(*instruction.getFunction()) && id && is_contained(schedule_calls, *id)) return true;
  return (effects_of(instruction) & ~(effect::writes_arguments | effect::acts)) == 0;
}

// Null if there is none. The kernel itself, but no function that it calls, may have the `schedule_calls`.
const Instruction* first_obstacle(Function& kernel, ArrayRef<Runtime> schedule_calls) {
  for (const Function* function : visible_from(kernel, Regions::skip))
    for (const Instruction& instruction : instructions(*function))
      if (!is_unaware(instruction, schedule_calls)) return &instruction;
  return nullptr;
}

std::string describe(const Instruction& obstacle) {
  const auto* call = dyn_cast<CallBase>(&obstacle);
  if (call == nullptr || any_of(obstacle.operands(), uses_shared_memory))
    return "it uses the team's shared memory";
  return call->getCalledFunction() != nullptr ? "it calls " + call->getCalledFunction()->getName().str()
                                              : "it has an indirect call or inline assembly";
}

void set_layout(Function& kernel, Layout layout) {
  auto environment = Environment::of(kernel);
  environment->set_mode(protocol::ExecutionMode::spmd);
  environment->set_max_threads(protocol::loop_team_threads);
  kernel.addFnAttr(own_iterations_attribute);
  change_traits(kernel, [&](auto& traits) { traits.layout = layout; });
}

Decision<Plan> decide_teams(Function& kernel) {
  CallInst* distribute = only_call_in(kernel, Runtime::distribute_init);
  if (distribute == nullptr || !constant_argument(*distribute, loop_argument::schedule) ||
      !calls_in(kernel, Runtime::parallel).empty() || !calls_in(kernel, Runtime::enter_combined_loop).empty())
    return does_not_apply();
  if (const Instruction* obstacle = first_obstacle(
          kernel, {Runtime::distribute_init, Runtime::hardware_threads, Runtime::teams_reduce}))
    return decline(*distribute,
                   "each team of this loop keeps a block to itself, because " + describe(*obstacle));
  return Plan{distribute, plan_lane_groups(kernel)};
}

void spread_teams(const Plan& plan) {
  CallInst& distribute = *plan.schedule;
  const auto set = [&](unsigned argument, std::int64_t value) {
    distribute.setArgOperand(argument,
                             ConstantInt::get(distribute.getArgOperand(argument)->getType(), value));
  };
  if (has_default_chunk(distribute)) set(loop_argument::chunk, 1);
  set(loop_argument::schedule,
      *constant_argument(distribute, loop_argument::schedule) |
          (plan.groups ? protocol::each_group_is_a_team : protocol::each_thread_is_a_team));
  set_layout(*distribute.getFunction(), plan.groups ? Layout::group_is_team : Layout::thread_is_team);
  if (plan.groups) return form_lane_groups(*distribute.getFunction(), *plan.groups);
  report(plan.groups.error());
  report(distribute, "each thread runs as a team of its own");
}

// In a combined loop whose inner simd loops run along rows, and which asks for no number of threads.
Decision<Plan> decide_threads(Function& kernel) {
  const CallInst* start = only_call_in(kernel, Runtime::enter_combined_loop);
  CallInst* steps = only_call_in(kernel, Runtime::loop_steps);
  if (start == nullptr || steps == nullptr || constant_argument(*start, 0) != 1 ||
      constant_argument(*start, 1) != -1 ||
      first_obstacle(kernel, {Runtime::enter_combined_loop, Runtime::leave_combined_loop, Runtime::loop_steps,
                              Runtime::hardware_threads}) != nullptr)
    return does_not_apply();
  auto groups = plan_lane_groups(kernel, runs_along_own_row);
  if (!groups) return std::unexpected(groups.error());
  return Plan{steps, std::move(groups)};
}

void spread_threads(const Plan& plan) {
  constexpr unsigned in_groups_argument = 2;
  Function& kernel = *plan.schedule->getFunction();
  plan.schedule->setArgOperand(in_groups_argument,
                               ConstantInt::get(Type::getInt32Ty(kernel.getContext()), 1));
  set_layout(kernel, Layout::group_is_thread);
  form_lane_groups(kernel, *plan.groups);
}

}  // namespace

const Pass spread_teams_over_threads{"slipway-spread-teams-over-threads", [](Module& module) {
                                       transform_each(optimised_kernels(module), decide_teams, spread_teams);
                                     }};
const Pass spread_threads_over_lanes{
    "slipway-spread-threads-over-lanes",
    [](Module& module) { transform_each(optimised_kernels(module), decide_threads, spread_threads); }};

}  // namespace slipway::passes
