// A private array stays in registers only if every index is a constant. That is worth far more code than
// LLVM's unroller allows. This only advises it, so it changes no result.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "passes/speed/speed.h"
#include "passes/speed/static_loop.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr std::uint64_t largest_array_bytes = 512;
constexpr std::uint64_t most_unrolled_instructions = 3000;

// Whether unrolling this loop and those around it makes the address a fixed place in a small array.
bool steps_through_private_array(Value& address, const Loop& loop, ScalarEvolution& evolution) {
  const auto* array = dyn_cast<AllocaInst>(getUnderlyingObject(&address));
  const auto bytes = array != nullptr ? array->getAllocationSize(array->getDataLayout()) : std::nullopt;
  if (!bytes || *bytes > largest_array_bytes) return false;
  const SCEV* offset = evolution.removePointerBase(evolution.getSCEV(&address));
  return !evolution.isLoopInvariant(offset, &loop) && !SCEVExprContains(offset, [&](const SCEV* part) {
    const auto* steps = dyn_cast<SCEVAddRecExpr>(part);
    return isa<SCEVUnknown>(part) ||
           (steps != nullptr && evolution.getSmallConstantTripCount(steps->getLoop()) == 0);
  });
}

}  // namespace

void unroll_over_private_arrays(Loop& loop, ScalarEvolution& evolution) {
  const std::uint64_t rounds = evolution.getSmallConstantTripCount(&loop);
  if (rounds == 0 || !loop.isInnermost() || hasUnrollTransformation(&loop) != TM_Unspecified) return;
  std::uint64_t size = 0;
  bool frees_array = false;
  for (BasicBlock* block : loop.blocks())
    for (Instruction& instruction : *block) {
      size += instruction.isDebugOrPseudoInst() ? 0 : 1;
      if (Value* address = getLoadStorePointerOperand(&instruction))
        frees_array |= steps_through_private_array(*address, loop, evolution);
    }
  if (!frees_array || rounds * size > most_unrolled_instructions) return;
  report(*loop.getHeader()->getTerminator(),
         "unrolled the loop, so that a private array can stay in registers");
  set_loop_option(*loop.getLoopLatch()->getTerminator(), "llvm.loop.unroll.full");
}

}  // namespace slipway::passes
