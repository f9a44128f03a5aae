// A GPU has no divider: a 64-bit division is about a hundred instructions. `collapse` puts several in each
// iteration. Where the divisor does not change in a loop, a multiplication gives the same result.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "passes/common/calls.h"
#include "passes/common/versions.h"
#include "passes/speed/speed.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// For 0 < d < 2^32 and n < 2^32, with m = (2^32 - 1) / d, the high half of n * m is n / d or one less.
void replace(BinaryOperator& division, Instruction& before_loop) {
  Value* dividend = division.getOperand(0);
  IRBuilder<> builder(&before_loop);
  Type* narrow = builder.getInt32Ty();
  Type* wide = builder.getInt64Ty();
  const auto high_half = [&](Value* value) {
    return builder.CreateTrunc(builder.CreateLShr(value, 32), narrow);
  };
  // The loop may never reach the division, so the divisor can be anything here.
  Value* wide_divisor = builder.CreateFreeze(division.getOperand(1));
  Value* divisor = builder.CreateTrunc(wide_divisor, narrow);
  Value* reciprocal =
      builder.CreateUDiv(builder.getInt32(UINT32_MAX),
                         builder.CreateBinaryIntrinsic(Intrinsic::umax, divisor, builder.getInt32(1)));
  Value* divisor_high = high_half(wide_divisor);

  builder.SetInsertPoint(&division);
  Value* number = builder.CreateTrunc(dividend, narrow);
  Value* estimate =
      high_half(builder.CreateNUWMul(builder.CreateZExt(number, wide), builder.CreateZExt(reciprocal, wide)));
  Value* left = builder.CreateSub(number, builder.CreateMul(estimate, divisor));
  Value* is_short = builder.CreateICmpUGE(left, divisor);
  const bool wants_quotient =
      division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::UDiv;
  Value* fast = builder.CreateZExt(
      wants_quotient ? builder.CreateAdd(estimate, builder.CreateZExt(is_short, narrow))
                     : builder.CreateSelect(is_short, builder.CreateSub(left, divisor), left),
      wide);
  Value* is_wide =
      builder.CreateIsNotNull(builder.CreateOr(high_half(builder.CreateFreeze(dividend)), divisor_high));

  BasicBlock* head = division.getParent();
  Instruction* slow = SplitBlockAndInsertIfThen(
      is_wide, &division, false, MDBuilder(division.getContext()).createUnlikelyBranchWeights());
  builder.SetInsertPoint(&division);
  PHINode* result = builder.CreatePHI(wide, 2);
  division.replaceAllUsesWith(result);
  move_before(division, *slow);
  result->addIncoming(fast, head);
  result->addIncoming(&division, slow->getParent());
}

// Each with the end of the block before the outermost loop that its divisor does not change in.
using Divisions = SmallVector<std::pair<BinaryOperator*, Instruction*>>;

Decision<Divisions> decide(Function& function) {
  if (!is_program(function)) return does_not_apply();
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  Divisions divisions;
  for (Instruction& instruction : instructions(function)) {
    if (!instruction.isIntDivRem() || !instruction.getType()->isIntegerTy(64) ||
        isa<Constant>(instruction.getOperand(1)))
      continue;
    BasicBlock* before_loop = nullptr;
    for (const Loop* loop = loops.getLoopFor(instruction.getParent());
         loop != nullptr && loop->isLoopInvariant(instruction.getOperand(1)); loop = loop->getParentLoop())
      before_loop = dominators.getNode(loop->getHeader())->getIDom()->getBlock();
    if (before_loop != nullptr)
      divisions.emplace_back(cast<BinaryOperator>(&instruction), before_loop->getTerminator());
  }
  return divisions;
}

void rewrite(const Divisions& divisions) {
  for (const auto& [division, before_loop] : divisions) {
    report(*division, "a 64-bit division became a multiplication, for values below 2^32");
    replace(*division, *before_loop);
  }
}

}  // namespace

const Pass speed_up_divisions{"slipway-speed-up-divisions", [](Module& module) {
                                transform_each(optimised_functions(module), decide, rewrite);
                              }};

}  // namespace slipway::passes
