#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

#include "passes/speed/transforms.h"

namespace slipway::passes {

using namespace llvm;

void merge_adjacent_barriers(Module& module) {
  for (CallInst* barrier : calls_to(module, "llvm.nvvm.barrier.cta.sync.aligned.all")) {
    const Instruction* before = barrier->getPrevNode();
    while (before != nullptr && !before->mayReadOrWriteMemory()) before = before->getPrevNode();
    if (before != nullptr && before->isIdenticalTo(barrier)) barrier->eraseFromParent();
  }
}

void drop_unused_atomic_results(Module& module) {
  constexpr unsigned global_address_space = 1;
  if (!module.getTargetTriple().isNVPTX()) return;
  for (Function* kernel : kernels_of(module))
    for (Instruction& instruction : make_early_inc_range(instructions(*kernel))) {
      auto* update = dyn_cast<AtomicRMWInst>(&instruction);
      if (update == nullptr || !update->use_empty() || update->getOrdering() != AtomicOrdering::Monotonic ||
          (update->getOperation() != AtomicRMWInst::Add && update->getOperation() != AtomicRMWInst::FAdd) ||
          !isa<Argument>(getUnderlyingObject(update->getPointerOperand())))
        continue;
      Type* type = update->getType();
      const auto [suffix, constraint] = type->isIntegerTy(32)   ? std::pair("u32", "l,r")
                                        : type->isIntegerTy(64) ? std::pair("u64", "l,l")
                                        : type->isFloatTy()     ? std::pair("f32", "l,f")
                                                                : std::pair("f64", "l,d");
      if (!type->isIntegerTy(32) && !type->isIntegerTy(64) && !type->isFloatTy() && !type->isDoubleTy())
        continue;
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
