// What differs between LLVM 19, 20, 21 and 22, in their interfaces and their back ends.
#pragma once

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace slipway::passes {

template <class Set, class Range>
void insert_all(Set& set, const Range& range) {
  set.insert(range.begin(), range.end());
}

inline void move_before(llvm::Instruction& moved, llvm::Instruction& place) {
  moved.moveBefore(*place.getParent(), place.getIterator());
}

#if LLVM_VERSION_MAJOR >= 20

using Predicate = llvm::CmpPredicate;

inline llvm::Function* declare_intrinsic(llvm::Module& module, llvm::Intrinsic::ID id,
                                         llvm::ArrayRef<llvm::Type*> types) {
  return llvm::Intrinsic::getOrInsertDeclaration(&module, id, types);
}

inline void suit_nvptx_back_end(llvm::Module&) {}

#else

using Predicate = llvm::CmpInst::Predicate;

inline llvm::Function* declare_intrinsic(llvm::Module& module, llvm::Intrinsic::ID id,
                                         llvm::ArrayRef<llvm::Type*> types) {
  return llvm::Intrinsic::getDeclaration(&module, id, types);
}

// This back end accepts constructors only in OpenMP modules, and has no ordered loads, stores or fences.
// Where a null pointer meets one to shared memory or the stack, it turns null into that memory's first
// address.
inline void suit_nvptx_back_end(llvm::Module& module) {
  using namespace llvm;
  if (module.getModuleFlag("openmp") == nullptr) module.addModuleFlag(Module::Max, "openmp", 51);
  const auto fence_before = [](Instruction* place) {
    IRBuilder<> builder(place);
    builder.CreateCall(
        InlineAsm::get(FunctionType::get(builder.getVoidTy(), false), "fence.sc.sys;", "~{memory}", true));
  };
  const auto relax = [&](auto* access) {
    if (access == nullptr || !isStrongerThanMonotonic(access->getOrdering())) return;
    if (access->getOrdering() != AtomicOrdering::Acquire) fence_before(access);
    if (access->getOrdering() != AtomicOrdering::Release) fence_before(access->getNextNode());
    access->setOrdering(AtomicOrdering::Monotonic);
  };
  for (Function& function : module) {
    Value* opaque_null = nullptr;
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
      if (isa<SelectInst, PHINode>(instruction))
        for (Use& choice : instruction.operands()) {
          if (choice != ConstantPointerNull::get(PointerType::getUnqual(module.getContext()))) continue;
          if (opaque_null == nullptr)
            opaque_null = new FreezeInst(choice, "", function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
          choice = opaque_null;
        }
      relax(dyn_cast<LoadInst>(&instruction));
      relax(dyn_cast<StoreInst>(&instruction));
      if (!isa<FenceInst>(instruction)) continue;
      fence_before(&instruction);
      instruction.eraseFromParent();
    }
  }
}

#endif

#if LLVM_VERSION_MAJOR >= 21

inline constexpr auto no_capture_attribute = llvm::Attribute::Captures;
inline constexpr llvm::StringLiteral nvptx_aligned_barrier = "llvm.nvvm.barrier.cta.sync.aligned.all";

// Zero removes the bound.
inline void set_nvptx_launch_bound(llvm::Function& kernel, unsigned threads) {
  kernel.removeFnAttr("nvvm.maxntid");
  if (threads > 0) kernel.addFnAttr("nvvm.maxntid", std::to_string(threads));
}

#else

inline constexpr auto no_capture_attribute = llvm::Attribute::NoCapture;
inline constexpr llvm::StringLiteral nvptx_aligned_barrier = "llvm.nvvm.barrier0";

inline void set_nvptx_launch_bound(llvm::Function& kernel, unsigned threads) {
  using namespace llvm;
  LLVMContext& context = kernel.getContext();
  NamedMDNode* annotations = kernel.getParent()->getOrInsertNamedMetadata("nvvm.annotations");
  Metadata* subject = ConstantAsMetadata::get(&kernel);
  Metadata* key = MDString::get(context, "maxntidx");
  SmallVector<MDNode*> kept(annotations->operands());
  erase_if(kept, [&](const MDNode* note) {
    return note->getNumOperands() == 3 && note->getOperand(0) == subject && note->getOperand(1) == key;
  });
  if (threads > 0)
    kept.push_back(MDNode::get(
        context,
        {subject, key, ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), threads))}));
  annotations->clearOperands();
  for (MDNode* note : kept) annotations->addOperand(note);
}

#endif

}  // namespace slipway::passes
