// A team reduces its threads' values, and then the teams reduce theirs. OpenMP leaves open the order in which
// values are combined (5.2 section 5.5.6). So where both fold the same variables with the same operators,
// each thread can keep its own result until the second reduction. In an SPMD kernel, that one takes a value
// from every thread.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/FunctionComparator.h>

#include "passes/common/calls.h"
#include "passes/common/kernels.h"
#include "passes/common/pointers.h"
#include "passes/common/regions.h"
#include "passes/speed/speed.h"

namespace slipway::passes {

using namespace llvm;

namespace {

using Variables = SmallSetVector<const Value*, 4>;

std::optional<Variables> variables_of(const Reduction& reduction) {
  const auto stores = stores_filling(*reduction.call, reduction.list_argument);
  if (!stores) return {};
  Variables variables;
  for (const StoreInst* store : *stores) variables.insert(getUnderlyingObject(store->getValueOperand(), 0));
  return variables;
}

// What the thread with the team's total writes it to, in the order of the list.
Variables destinations_of(const Reduction& reduction, const Variables& own, const std::optional<Fork>& fork) {
  const DominatorTree dominators(*reduction.call->getFunction());
  Variables destinations;
  for (const Instruction& instruction : instructions(*reduction.call->getFunction())) {
    if (!dominators.dominates(reduction.result_block(), instruction.getParent())) continue;
    for (const Use& operand : instruction.operands())
      if (operand->getType()->isPointerTy() && may_write_through(operand))
        for (const Value* object : objects_behind(*operand))
          if (!own.contains(object))
            destinations.insert(getUnderlyingObject(fork ? fork->passed_for(object) : object, 0));
  }
  return destinations;
}

// Flang's kernels hold both reductions by now. In Clang's, the first is in the parallel region.
Decision<CallInst*> decide(Function& kernel) {
  const CallInst* across_teams = only_call_in(kernel, Runtime::teams_reduce);
  const auto forks = calls_in(kernel, Runtime::parallel);
  if (mode_of(kernel) != protocol::ExecutionMode::spmd || across_teams == nullptr || forks.size() > 1)
    return does_not_apply();
  const auto fork = forks.empty() ? std::nullopt : Fork::of(*forks.front());
  if (!forks.empty() && (!fork || !fork->body->hasOneUse())) return does_not_apply();
  CallInst* in_team = only_call_in(fork ? *fork->body : kernel, Runtime::parallel_reduce);
  if (in_team == nullptr) return does_not_apply();

  const Reduction first = *Reduction::of(*in_team);
  const Reduction second = *Reduction::of(*across_teams);
  const auto own = variables_of(first);
  const auto teams = variables_of(second);
  if (first.result_block() == nullptr || !own || !teams || !all_of(*teams, IsaPred<AllocaInst>) ||
      destinations_of(first, *own, fork) != *teams)
    return decline(*in_team, "the team reduces on its own: the teams do not reduce the same variables");
  GlobalNumberState globals;
  if (first.combiner() == nullptr || second.combiner() == nullptr ||
      FunctionComparator(first.combiner(), second.combiner(), &globals).compare() != 0)
    return decline(*in_team, "the team reduces on its own: the teams use another operator");
  return in_team;
}

void rewrite(CallInst* const& reduction) {
  report(*reduction, "each thread keeps its own partial result until the reduction across teams");
  reduction->replaceAllUsesWith(ConstantInt::get(reduction->getType(), 1));
  reduction->eraseFromParent();
}

}  // namespace

const Pass merge_reductions{"slipway-merge-reductions", [](Module& module) {
                              transform_each(optimised_kernels(module), decide, rewrite);
                            }};

}  // namespace slipway::passes
