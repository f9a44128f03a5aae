// A local variable is shared in the parallel regions that its thread starts, and any thread may use a pointer
// to it (OpenMP 5.2 sections 1.4.1 and 5.1.1). Clang's own way of finding such variables misses some, and
// gives others' private copies the original's storage, so the front-end plugin turns it off. The link sees
// where every address goes.
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "passes/common/calls.h"
#include "passes/common/kernels.h"
#include "passes/common/pointers.h"
#include "passes/common/regions.h"
#include "passes/repair/relocation.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;
using protocol::ExecutionMode;

namespace {

// The driver reserves a kernel's stack for every thread that the card can hold.
constexpr std::uint64_t largest_stack_local = 64 * 1024;

struct Plan {
  Function* function;
  SmallVector<AllocaInst*> variables = {};
  SmallVector<Argument*> parameters = {};
};

Functions functions_with(Module& module, function_ref<bool(const Instruction&)> holds) {
  Functions found;
  for (Function& function : module)
    if (is_program(function) && any_of(instructions(function), holds)) found.insert(&function);
  return found;
}

// Those that a main thread may run, and wake its workers from. A region inside another runs on one thread.
Functions waking_workers(Module& module) {
  Functions sequential;
  for (Function* kernel : kernels_of(module))
    if (mode_of(*kernel) == ExecutionMode::generic)
      insert_all(sequential, reachable_from(*kernel, is_region_body));
  const Functions forking = reaching(
      module, functions_with(module, [](const Instruction& each) { return calls(each, Runtime::parallel); }));
  sequential.remove_if(
      [&](Function* function) { return !forking.contains(function) || is_region_body(*function); });
  return sequential;
}

Plan decide(Function& function, bool wakes_workers) {
  const auto must_move = [&](const Value& pointer) {
    const PointerUses uses = uses_of(pointer);
    return wakes_workers ? uses.escapes() : uses.is_published;
  };
  Plan plan{&function};
  for (Instruction& instruction : instructions(function))
    if (isa<AllocaInst>(instruction) && must_move(instruction))
      plan.variables.push_back(cast<AllocaInst>(&instruction));
  for (Argument& parameter : function.args())
    if (is_on_stack(parameter) && must_move(parameter)) plan.parameters.push_back(&parameter);
  return plan;
}

// It is freed as the function ends, so it must have been allocated exactly once by then.
void check_lifetime(AllocaInst& variable) {
  if (variable.isStaticAlloca()) return;
  Function& function = *variable.getFunction();
  BasicBlock* block = variable.getParent();
  const DominatorTree dominators(function);
  const bool repeats =
      any_of(successors(block), [&](BasicBlock* next) { return isPotentiallyReachable(next, block); });
  const bool may_be_skipped = any_of(instructions(function), [&](const Instruction& end) {
    return (is_kernel(function) ? calls(end, Runtime::target_deinit) : isa<ReturnInst>(end)) &&
           !dominators.dominates(&variable, &end);
  });
  if (repeats || may_be_skipped)
    report_fatal_error(
        "in " + function.getName() +
            ", threads may share an array of run-time size that is declared inside a loop or branch; "
            "declare it at the start of the function, or give it a constant size",
        /*gen_crash_diag=*/false);
}

// Clang 19's back end for NVIDIA stops at these, and they serve only arrays of run-time size on the stack.
void drop_idle_stack_marks(Function& function) {
  using namespace PatternMatch;
  if (any_of(instructions(function), [](const Instruction& each) {
        return isa<AllocaInst>(each) && !cast<AllocaInst>(each).isStaticAlloca();
      }))
    return;
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    const bool saves = match(&instruction, m_Intrinsic<Intrinsic::stacksave>());
    if (saves) instruction.replaceAllUsesWith(Constant::getNullValue(instruction.getType()));
    if (saves || match(&instruction, m_Intrinsic<Intrinsic::stackrestore>())) instruction.eraseFromParent();
  }
}

void share(Module& module) {
  // With only bare kernels, the link has not taken the allocator.
  if (calls_in(module, Runtime::target_init).empty()) return;
  const Functions waking = waking_workers(module);
  const Functions synchronising = reaching(module, functions_with(module, [](const Instruction& each) {
                                             return (effects_of(each) & effect::synchronises) != 0;
                                           }));
  SmallVector<Plan, 0> plans;
  for (Function& function : module)
    if (is_program(function) && (waking.contains(&function) || synchronising.contains(&function)))
      plans.push_back(decide(function, waking.contains(&function)));
  for (Plan& plan : plans) {
    for (Argument* parameter : plan.parameters) plan.variables.push_back(copy_to_local(*parameter));
    for (AllocaInst* variable : plan.variables) check_lifetime(*variable);
    if (plan.variables.empty()) continue;
    move_off_stack(*plan.function, plan.variables);
    drop_idle_stack_marks(*plan.function);
  }
}

// The heap takes memory only for the teams that run.
void move_large(Module& module) {
  for (Function& function : module) {
    if (function.isDeclaration() || is_region_body(function) ||
        (is_kernel(function) && mode_of(function) != ExecutionMode::generic))
      continue;
    SmallVector<AllocaInst*> large;
    for (Instruction& instruction : function.getEntryBlock())
      if (auto* variable = dyn_cast<AllocaInst>(&instruction);
          variable != nullptr && variable->isStaticAlloca() &&
          variable->getAllocationSize(module.getDataLayout())->getFixedValue() > largest_stack_local)
        large.push_back(variable);
    if (!large.empty()) move_off_stack(function, large);
  }
}

}  // namespace

const Pass share_locals{"slipway-share-locals", share};
const Pass move_large_locals{"slipway-move-large-locals", move_large};

}  // namespace slipway::passes
