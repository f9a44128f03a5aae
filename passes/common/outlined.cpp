#include "passes/common/outlined.h"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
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

// Follows the pointer through the local variables that unoptimised code keeps it in.
bool may_be_written_through(const Value& pointer, SmallPtrSetImpl<const Value*>& seen) {
  if (!seen.insert(&pointer).second) return false;
  return any_of(pointer.uses(), [&](const Use& use) {
    const User* user = use.getUser();
    if (isa<LoadInst, ICmpInst>(user) || (isa<MemTransferInst>(user) && use.getOperandNo() == 1))
      return false;
    if (isa<GetElementPtrInst, AddrSpaceCastInst, PHINode>(user)) return may_be_written_through(*user, seen);
    if (const auto* call = dyn_cast<CallInst>(user);
        call != nullptr && callee_name(*call).contains("_debug__"))
      return may_be_written_through(*call->getCalledFunction()->getArg(use.getOperandNo()), seen);
    const auto* store = dyn_cast<StoreInst>(user);
    if (store == nullptr || store->getValueOperand() != &pointer ||
        isa<GetElementPtrInst>(store->getPointerOperand()) ||
        !isa<AllocaInst>(store->getPointerOperand()->stripPointerCasts()))
      return true;
    return any_of(store->getPointerOperand()->users(), [&](const User* other) {
      return other != store && (!isa<LoadInst>(other) || may_be_written_through(*other, seen));
    });
  });
}

}  // namespace

bool may_be_written(const Argument& capture) {
  SmallPtrSet<const Value*, 16> seen;
  return may_be_written_through(capture, seen);
}

bool escapes(const Value& pointer, function_ref<bool(const Use&)> is_harmless) {
  constexpr unsigned most_uses = 1000;
  EscapeTracker tracker;
  tracker.is_harmless = is_harmless;
  PointerMayBeCaptured(&pointer, &tracker, most_uses);
  return tracker.escapes;
}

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
