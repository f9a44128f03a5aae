// Clang counts the rounds of a `scan` with ceil(log2(iterations)) in floating point, which NVIDIA's back end
// has no instruction or library call for. The same number comes from the iterations' leading zeros.
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "passes/common/calls.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

struct Plan {
  Instruction* rounds;
  Value* iterations;
};

// With no iterations the result is poison, so any value will do.
Decision<Plan> decide(Instruction& rounds) {
  using namespace PatternMatch;
  Value* real = nullptr;
  if (!match(&rounds, m_FPToUI(m_Intrinsic<Intrinsic::ceil>(m_Intrinsic<Intrinsic::log2>(m_Value(real))))) ||
      !real->getType()->isDoubleTy())
    return does_not_apply();
  Value* iterations = nullptr;
  const APFloat* constant = nullptr;
  if (match(real, m_APFloat(constant)) && constant->isInteger())
    iterations = Constant::getIntegerValue(Type::getInt64Ty(rounds.getContext()),
                                           APIntOps::RoundDoubleToAPInt(constant->convertToDouble(), 64));
  else if (!match(real, m_UIToFP(m_Value(iterations))))
    return does_not_apply();
  return Plan{&rounds, iterations};
}

// The partial results must be shared, and only `parallel for` declares them outside its region. They are the
// one array of run-time size that lives from the first loop into the rounds.
bool has_private_partial_results(Instruction& rounds) {
  Function& function = *rounds.getFunction();
  if (calls_in(function, Runtime::for_init).empty()) return false;
  const DominatorTree tree(function);
  return any_of(instructions(function), [&](const Instruction& each) {
    return isa<AllocaInst>(each) && cast<AllocaInst>(each).isArrayAllocation() &&
           tree.dominates(&each, &rounds) && any_of(each.users(), [&](const User* user) {
             const auto is_later = [&](const User* use) {
               return tree.dominates(&rounds, cast<Instruction>(use));
             };
             return is_later(user) || (isa<AddrSpaceCastInst>(user) && any_of(user->users(), is_later));
           });
  });
}

void rewrite(const Plan& plan) {
  if (has_private_partial_results(*plan.rounds))
    plan.rounds->getContext().diagnose(DiagnosticInfoUnsupported(
        *plan.rounds->getFunction(),
        "Clang gives each thread its own partial results in a 'for' with 'reduction(inscan, ...)'; "
        "end the parallel region before the loop, and write 'parallel for'",
        plan.rounds->getDebugLoc()));
  IRBuilder<> builder(plan.rounds);
  Value* last =
      builder.CreateSub(builder.CreateZExt(plan.iterations, builder.getInt64Ty()), builder.getInt64(1));
  Value* bits = builder.CreateSub(builder.getInt64(64),
                                  builder.CreateBinaryIntrinsic(Intrinsic::ctlz, last, builder.getFalse()));
  plan.rounds->replaceAllUsesWith(builder.CreateZExtOrTrunc(bits, plan.rounds->getType()));
  RecursivelyDeleteTriviallyDeadInstructions(plan.rounds);
}

void count_in_integers(Module& module) {
  SmallVector<Instruction*> conversions;
  for (Function& function : module)
    for (Instruction& instruction : instructions(function))
      if (isa<FPToUIInst>(instruction)) conversions.push_back(&instruction);
  transform_each(conversions, decide, rewrite);
}

}  // namespace

const Pass count_scan_rounds{"slipway-count-scan-rounds", count_in_integers};

}  // namespace slipway::passes
