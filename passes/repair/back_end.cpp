// Replaces what NVIDIA's back end cannot compile, after all optimisation.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "passes/common/calls.h"
#include "passes/common/inlining.h"
#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// NVIDIA has no atomics on the stack, and what is still there belongs to one thread.
void lower_stack_atomics(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (!isa<AtomicCmpXchgInst, AtomicRMWInst>(instruction) ||
        !isa<AllocaInst>(getUnderlyingObject(instruction.getOperand(0))))
      continue;
    if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
      lowerAtomicCmpXchgInst(exchange);
    else
      lowerAtomicRMWInst(cast<AtomicRMWInst>(&instruction));
  }
}

void suit(Module& module) {
  if (!is_nvptx(module)) return;
  for_each_definition(module, lower_stack_atomics);
  suit_nvptx_back_end(module);
}

}  // namespace

const Pass suit_back_end{"slipway-suit-back-end", suit};

}  // namespace slipway::passes
