// A generic kernel's workers call each parallel region through a pointer, which costs registers and a stack.
// The link knows every region that a kernel can start, so they compare the pointer and call directly.
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "passes/common/calls.h"
#include "passes/common/inlining.h"
#include "passes/common/kernels.h"
#include "passes/common/regions.h"
#include "passes/speed/speed.h"

namespace slipway::passes {

using namespace llvm;
using protocol::ExecutionMode;

namespace {

struct Plan {
  CallInst* init;
  Functions entries = {};
};

// Workers serve only the outermost regions of generic kernels.
void drop_unused_entries(Module& module) {
  for (CallInst* fork : calls_in(module, Runtime::parallel))
    if (Function& function = *fork->getFunction();
        is_kernel(function) ? mode_of(function) != ExecutionMode::generic : is_region_body(function))
      fork->setArgOperand(fork_argument::worker_entry,
                          ConstantPointerNull::get(PointerType::getUnqual(module.getContext())));
}

Decision<Plan> decide(Function& kernel) {
  Plan plan{only_call_in(kernel, Runtime::target_init)};
  if (mode_of(kernel) != ExecutionMode::generic || plan.init == nullptr) return does_not_apply();
  for (Function* function : reachable_from(kernel)) {
    if (runtime_function(*function) != nullptr) continue;
    for (const CallInst* fork : calls_in(*function, Runtime::parallel)) {
      Value* entry = fork->getArgOperand(fork_argument::worker_entry);
      if (!isa<Function, ConstantPointerNull>(entry))
        return decline(*fork, "workers call this region through a pointer");
      if (isa<Function>(entry)) plan.entries.insert(cast<Function>(entry));
    }
  }
  return plan;
}

void rewrite(const Plan& plan) {
  Function& kernel = *plan.init->getFunction();
  if (plan.entries.empty()) Environment::of(kernel)->dismiss_workers();
  InlineFunctionInfo inlining;
  if (!InlineFunction(*plan.init, inlining).isSuccess()) return;
  for (CallInst* run : calls_in(kernel, Runtime::run_region)) {
    for (Function* entry : plan.entries) {
      IRBuilder<> builder(run);
      if (entry != plan.entries.back()) {
        Instruction* chosen = nullptr;
        Instruction* other = nullptr;
        SplitBlockAndInsertIfThenElse(builder.CreateICmpEQ(run->getArgOperand(0), entry), run, &chosen,
                                      &other);
        move_before(*run, *other);
        builder.SetInsertPoint(chosen);
      }
      builder.CreateCall(entry, {builder.getInt16(0), run->getArgOperand(1)})
          ->setDebugLoc(run->getDebugLoc());
      set_inlining(entry, true);
    }
    run->eraseFromParent();
  }
}

}  // namespace

const Pass call_regions_directly{"slipway-call-regions-directly", [](Module& module) {
                                   drop_unused_entries(module);
                                   transform_each(optimised_kernels(module), decide, rewrite);
                                 }};

}  // namespace slipway::passes
