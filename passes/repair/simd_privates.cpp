// Each lane of a simd loop has its own copy of a private or reduction variable (OpenMP 5.2 section 10.4).
// Clang makes one copy, and still tells the vectoriser that the iterations' accesses are independent, so that
// `counts[bin[i]] += 1` loses additions. Such a loop gives up the claim, and is vectorised only if that can
// be proved right. On a GPU, where the speed passes have read the claim by now, every loop does.
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>

#include "passes/common/inlining.h"
#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr StringLiteral claim = "llvm.loop.parallel_accesses";

// A store that moves on by a fixed step is to an array that the iterations share.
bool may_store_to_private(Instruction& instruction, const Loop& loop, ScalarEvolution& evolution) {
  auto* store = dyn_cast<StoreInst>(&instruction);
  if (store == nullptr) return false;
  SmallVector<const Value*> objects;
  getUnderlyingObjects(store->getPointerOperand(), objects, nullptr, 0);
  if (none_of(objects, IsaPred<AllocaInst>)) return false;
  const auto* address = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(store->getPointerOperand()));
  return address == nullptr || address->getLoop() != &loop;
}

void withdraw_claims(Function& function) {
  if (none_of(function, [](const BasicBlock& block) {
        return findOptionMDForLoopID(block.getTerminator()->getMetadata(LLVMContext::MD_loop), claim) !=
               nullptr;
      }))
    return;
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  const TargetLibraryInfoImpl known_functions{Triple(function.getParent()->getTargetTriple())};
  TargetLibraryInfo library(known_functions);
  AssumptionCache assumptions(function);
  ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  for (Loop* loop : loops.getLoopsInPreorder()) {
    const auto has_private_store = [&](BasicBlock* block) {
      return any_of(*block, [&](Instruction& each) { return may_store_to_private(each, *loop, evolution); });
    };
    if (findOptionMDForLoop(loop, claim) != nullptr &&
        (is_gpu_module(*function.getParent()) || any_of(loop->blocks(), has_private_store)))
      loop->setLoopID(makePostTransformationMetadata(function.getContext(), loop->getLoopID(),
                                                     {claim, "llvm.loop.vectorize.enable"}, {}));
  }
}

}  // namespace

const Pass protect_simd_privates{"slipway-protect-simd-privates",
                                 [](Module& module) { for_each_definition(module, withdraw_claims); }};

}  // namespace slipway::passes
