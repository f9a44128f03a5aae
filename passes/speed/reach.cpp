// Once a device address has left the runtime, deferred mode may leave a kernel on its queue only if it knows
// all that the kernel can touch.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "passes/common/kernels.h"
#include "passes/speed/analyses.h"
#include "protocol/image.h"

namespace slipway::passes {

using namespace llvm;

namespace {

bool is_the_runtimes(const Value& object) {
  if (const auto* load = dyn_cast<LoadInst>(&object))
    return is_the_runtimes(*getUnderlyingObject(load->getPointerOperand()));
  return (isa<GlobalVariable>(object) &&
          (object.getName() == protocol::environment_symbol || object.getName() == protocol::heap_symbol)) ||
         calls(object, Runtime::slot);
}

// Arithmetic on parameters and hardware registers, such as the address of a reduction's scratch.
bool comes_from_parameters(const Value& number, SmallPtrSetImpl<const Value*>& seen) {
  if (isa<Argument, ConstantData, IntrinsicInst>(number) || !seen.insert(&number).second) return true;
  return isa<BinaryOperator, CastInst, PHINode, SelectInst, CmpInst, FreezeInst>(number) &&
         all_of(cast<User>(number).operands(),
                [&](const Value* operand) { return comes_from_parameters(*operand, seen); });
}

bool is_accounted_for(const Value* object) {
  SmallPtrSet<const Value*, 8> seen;
  if (isa<IntToPtrInst>(object)) return comes_from_parameters(*object, seen);
  if (const auto* global = dyn_cast<GlobalVariable>(object);
      global != nullptr && (global->isConstant() || global->getAddressSpace() == shared_address_space))
    return true;
  return isa<Argument, AllocaInst, ConstantData, Function>(object) || is_the_runtimes(*object);
}

}  // namespace

// A callee's parameters are accounted for where it is called.
bool follows_pointers(Function& function) {
  for (const Instruction& instruction : instructions(function)) {
    if (!instruction.mayReadOrWriteMemory()) continue;
    const Value* accessed = getLoadStorePointerOperand(&instruction);
    for (const Value* operand : instruction.operands()) {
      SmallVector<const Value*> objects;
      if (accessed != nullptr ? operand == accessed
                              : operand->getType()->isPointerTy() && !isa<InlineAsm>(operand))
        getUnderlyingObjects(operand, objects, nullptr, 0);
      if (!all_of(objects, is_accounted_for)) return true;
    }
  }
  return false;
}

}  // namespace slipway::passes
