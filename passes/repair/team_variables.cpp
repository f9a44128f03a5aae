// Clang compiles a teams region with nothing in it but a parallel one as SPMD, and leaves the region's
// private variables on each thread's stack. The threads should share them.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// Every thread will initialise the one copy alike, which is harmless unless a constructor does it. The
// private copies in the list of a reduction across teams stay with their threads, since it folds them all.
bool can_be_shared(const Instruction& variable, Function& region) {
  constexpr unsigned list_argument = 4;
  SmallPtrSet<const Value*, 2> lists;
  for (const CallInst* reduction : calls_in(region, "__kmpc_nvptx_teams_reduce"))
    lists.insert(getUnderlyingObject(reduction->getArgOperand(list_argument)));
  const auto is_variable = [&](const Value* value) {
    return value->getType()->isPointerTy() && getUnderlyingObject(value) == &variable;
  };
  return all_of(instructions(region), [&](const Instruction& instruction) {
    if (const auto* store = dyn_cast<StoreInst>(&instruction))
      return !is_variable(store->getValueOperand()) ||
             !lists.contains(getUnderlyingObject(store->getPointerOperand()));
    return !isa<CallBase>(instruction) || isa<IntrinsicInst>(instruction) ||
           none_of(instruction.operands(), is_variable);
  });
}

SetVector<AllocaInst*> variables_to_share(CallInst& parallel) {
  SetVector<AllocaInst*> variables;
  const auto* body = dyn_cast<Function>(parallel.getArgOperand(body_argument));
  const SmallVector<Value*> captures = captures_of(parallel);
  if (body == nullptr || body->arg_size() != parameters_before_captures + captures.size()) return variables;
  for (const auto& [index, capture] : enumerate(captures)) {
    auto* variable = capture != nullptr ? dyn_cast<AllocaInst>(getUnderlyingObject(capture)) : nullptr;
    if (variable != nullptr && variable->isStaticAlloca() &&
        can_be_shared(*variable, *parallel.getFunction()) &&
        may_be_written(*body->getArg(parameters_before_captures + index)))
      variables.insert(variable);
  }
  return variables;
}

void share(CallInst& parallel) {
  Module& module = *parallel.getModule();
  std::int64_t total = 0;
  for (AllocaInst* variable : variables_to_share(parallel)) {
    Type* type = variable->getAllocatedType();
    total += static_cast<std::int64_t>(module.getDataLayout().getTypeAllocSize(type).getFixedValue());
    if (total > static_shared_budget)
      return module.getContext().emitError(&parallel,
                                           "the team's private variables need more than 40 KB of shared "
                                           "memory; declare them inside the teams region instead");
    auto* shared =
        new GlobalVariable(module, type, false, GlobalValue::InternalLinkage, PoisonValue::get(type),
                           "team_variable", nullptr, GlobalValue::NotThreadLocal, shared_address_space);
    shared->setAlignment(variable->getAlign());
    replace_variable(*variable,
                     *ConstantExpr::getAddrSpaceCast(shared, PointerType::getUnqual(module.getContext())));
  }
}

}  // namespace

void share_team_variables(Module& module) {
  for (Function* kernel : kernels_of(module)) {
    const auto environment = Environment::of(*kernel);
    if (!environment || environment->mode() != protocol::ExecutionMode::spmd) continue;
    for (Function* region : reachable_from(*kernel, Follow::calls))
      // Around a combined loop, such variables are only the sources and targets of the loop's own private
      // copies.
      if (region->getName().starts_with("__omp_offloading_") &&
          calls_in(*region, "__kmpc_distribute_static_init").empty())
        for (CallInst* parallel : calls_in(*region, parallel_entry)) share(*parallel);
  }
}

}  // namespace slipway::passes
