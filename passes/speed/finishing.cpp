#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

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

void drop_unused_atomic_results(Module& module) {
  constexpr unsigned global_address_space = 1;
  if (!is_nvptx(module)) return;
  for (Function* kernel : kernels_of(module))
    for (Instruction& instruction : make_early_inc_range(instructions(*kernel))) {
      auto* update = dyn_cast<AtomicRMWInst>(&instruction);
      if (update == nullptr || !update->use_empty() || update->getOrdering() != AtomicOrdering::Monotonic ||
          (update->getOperation() != AtomicRMWInst::Add && update->getOperation() != AtomicRMWInst::FAdd) ||
          !isa<Argument>(getUnderlyingObject(update->getPointerOperand())))
        continue;
      Type* type = update->getType();
      const std::array forms{
          std::tuple(type->isIntegerTy(32), "u32", "l,r"), std::tuple(type->isIntegerTy(64), "u64", "l,l"),
          std::tuple(type->isFloatTy(), "f32", "l,f"), std::tuple(type->isDoubleTy(), "f64", "l,d")};
      const auto* form = find_if(forms, [](const auto& each) { return std::get<bool>(each); });
      if (form == forms.end()) continue;
      const auto [fits, suffix, constraint] = *form;
      IRBuilder<> builder(update);
      Value* address =
          builder.CreateAddrSpaceCast(update->getPointerOperand(), builder.getPtrTy(global_address_space));
      auto* signature = FunctionType::get(builder.getVoidTy(), {address->getType(), type}, false);
      builder.CreateCall(InlineAsm::get(signature, std::string("red.global.add.") + suffix + " [$0], $1;",
                                        std::string(constraint) + ",~{memory}", true),
                         {address, update->getValOperand()});
      update->eraseFromParent();
    }
}

}  // namespace slipway::passes
