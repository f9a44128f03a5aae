#include "passes/common/inlining.h"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "passes/common/compilers.h"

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

CallInst* first_call_of_outlined(Function& function) {
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<CallInst>(&instruction))
      if (const Function* callee = call->getCalledFunction();
          callee != nullptr && is_outlined(*callee) && callee->hasOneUse())
        return call;
  return nullptr;
}

}  // namespace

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

void inline_outlined_regions(Function& function) {
  while (CallInst* call = first_call_of_outlined(function)) {
    Function& callee = *call->getCalledFunction();
    InlineFunctionInfo inlining;
    if (&callee == &function || !InlineFunction(*call, inlining).isSuccess()) break;
    callee.eraseFromParent();
  }
}

void flatten(Function& function) {
  inline_outlined_regions(function);
  promote_variables(function);
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if (Value* simpler = isa<BinaryOperator, CastInst>(instruction)
                             ? simplifyInstruction(&instruction, function.getDataLayout())
                             : nullptr) {
      instruction.replaceAllUsesWith(simpler);
      instruction.eraseFromParent();
    }
}

void set_inlining(Function* function, bool inlines) {
  if (function == nullptr || function->isDeclaration() || function->hasOptNone()) return;
  function->removeFnAttr(inlines ? Attribute::NoInline : Attribute::AlwaysInline);
  function->addFnAttr(inlines ? Attribute::AlwaysInline : Attribute::NoInline);
}

void for_each_definition(Module& module, function_ref<void(Function&)> work) {
  for (const WeakVH& function : SmallVector<WeakVH>(make_pointer_range(module)))
    if (function != nullptr && !cast<Function>(function)->isDeclaration()) work(*cast<Function>(function));
}

}  // namespace slipway::passes
