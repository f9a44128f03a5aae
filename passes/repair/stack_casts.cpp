// The OpenMP optimiser casts the pointer of each access to a local variable into NVPTX's stack address space.
// If the variable is a copy of a constant, InstCombine then puts the constant in its place under the cast,
// and the GPU reads it as if it were on the stack. The back end finds stack accesses by itself.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

bool drop_stack_casts(Function& function) {
  constexpr unsigned stack_address_space = 5;
  if (!is_nvptx(*function.getParent())) return false;
  bool has_changed = false;
  for (Instruction& access : instructions(function)) {
    if (!isa<LoadInst, StoreInst>(access)) continue;
    Use& pointer = access.getOperandUse(isa<LoadInst>(access) ? LoadInst::getPointerOperandIndex()
                                                              : StoreInst::getPointerOperandIndex());
    auto* cast = dyn_cast<AddrSpaceCastOperator>(pointer.get());
    if (cast == nullptr || cast->getDestAddressSpace() != stack_address_space) continue;
    pointer.set(cast->getPointerOperand());
    has_changed = true;
  }
  return has_changed;
}

}  // namespace slipway::passes
