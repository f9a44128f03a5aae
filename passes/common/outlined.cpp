#include "passes/common/outlined.h"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace slipway::passes {

using namespace llvm;

namespace {

// AMD code reaches each local through a cast to an ordinary pointer, which hides plain loads and stores.
void look_through_casts(AllocaInst& variable) {
  for (User* user : make_early_inc_range(variable.users())) {
    auto* cast = dyn_cast<AddrSpaceCastInst>(user);
    if (cast == nullptr) continue;
    for (Use& use : make_early_inc_range(cast->uses()))
      if (getLoadStorePointerOperand(use.getUser()) == cast &&
          use.getOperandNo() + 1 == use.getUser()->getNumOperands())
        use.set(&variable);
    if (cast->use_empty()) cast->eraseFromParent();
  }
}

}  // namespace

bool is_outlined(const Function& function) {
  const StringRef name = function.getName();
  return name.contains("_omp_outlined") || name.ends_with("_debug__") || name.contains("..omp_par");
}

void promote_variables(Function& function) {
  DominatorTree dominators(function);
  for (;;) {
    SmallVector<AllocaInst*> variables;
    for (Instruction& instruction : function.getEntryBlock())
      if (auto* variable = dyn_cast<AllocaInst>(&instruction)) variables.push_back(variable);
    for (AllocaInst* variable : variables) look_through_casts(*variable);
    erase_if(variables, [](const AllocaInst* variable) { return !isAllocaPromotable(variable); });
    if (variables.empty()) return;
    PromoteMemToReg(variables, dominators);
  }
}

void flatten(Function& function) {
  for (bool has_inlined = true; has_inlined;) {
    has_inlined = false;
    for (CallInst* call : calls_in(function, "")) {
      Function& callee = *call->getCalledFunction();
      InlineFunctionInfo inlining;
      if (!is_outlined(callee) || !callee.hasLocalLinkage() || !callee.hasOneUse() ||
          !InlineFunction(*call, inlining).isSuccess())
        continue;
      callee.eraseFromParent();
      has_inlined = true;
    }
  }
  promote_variables(function);
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if (Value* simpler = isa<BinaryOperator, CastInst>(instruction)
                             ? simplifyInstruction(&instruction, function.getDataLayout())
                             : nullptr) {
      instruction.replaceAllUsesWith(simpler);
      instruction.eraseFromParent();
    }
}

}  // namespace slipway::passes
