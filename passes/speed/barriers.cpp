// Two barriers with no access to memory between them order nothing that one does not.
#include "passes/common/kernels.h"
#include "passes/speed/speed.h"

namespace slipway::passes {

using namespace llvm;

namespace {

Decision<SmallVector<Instruction*>> decide(Function& function) {
  const Function* barrier = function.getParent()->getFunction(nvptx_aligned_barrier);
  SmallVector<Instruction*> needless;
  for (Instruction& instruction : instructions(function)) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    if (call == nullptr || call->getCalledOperand() != barrier) continue;
    const Instruction* before = call->getPrevNode();
    while (before != nullptr && !before->mayReadOrWriteMemory()) before = before->getPrevNode();
    if (before != nullptr && before->isIdenticalTo(call)) needless.push_back(&instruction);
  }
  return needless;
}

void erase(const SmallVector<Instruction*>& barriers) {
  for (Instruction* barrier : barriers) barrier->eraseFromParent();
}

}  // namespace

const Pass merge_adjacent_barriers{"slipway-merge-adjacent-barriers", [](Module& module) {
                                     transform_each(optimised_functions(module), decide, erase);
                                   }};

}  // namespace slipway::passes
