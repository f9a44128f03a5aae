#include "passes/speed/transforms.h"

namespace slipway::passes {

using namespace llvm;

void merge_adjacent_barriers(Module& module) {
  for (CallInst* barrier : calls_to(module, nvptx_aligned_barrier)) {
    const Instruction* before = barrier->getPrevNode();
    while (before != nullptr && !before->mayReadOrWriteMemory()) before = before->getPrevNode();
    if (before != nullptr && before->isIdenticalTo(barrier)) barrier->eraseFromParent();
  }
}

}  // namespace slipway::passes
