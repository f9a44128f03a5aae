#include "passes/speed/lane_groups.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "passes/common/kernels.h"
#include "passes/common/pointers.h"
#include "passes/speed/analyses.h"
#include "passes/speed/static_loop.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// The host chooses the size of a group for each launch: 2^shift lanes.
struct Group {
  Value* lane;
  Value* shift;
};

// Each lane has its own copy of a local, so none may be seen by a simd loop, which would fill each in part.
bool may_expose_local(const Instruction& instruction, bool is_in_simd_loop) {
  const bool has_local =
      any_of(instruction.operands(), [](const Value* operand) { return may_be_local(*operand); });
  if (!has_local || instruction.isLifetimeStartOrEnd() ||
      isa<LoadInst, GetElementPtrInst, AddrSpaceCastInst>(instruction))
    return false;
  if (is_in_simd_loop) return true;
  return isa<StoreInst>(instruction) ? may_be_local(*instruction.getOperand(0)) : !runtime_call(instruction);
}

// The group's first `lanes` lanes wait for each other, and then see each other's writes.
void synchronise(IRBuilder<>& builder, Value* lanes = nullptr) {
  call_runtime(builder, Runtime::group_sync,
               {lanes != nullptr ? lanes : builder.getInt32(protocol::most_lanes_in_group)});
}

// Every lane ends with the same bits, since each step's two operands only change places.
Value* fold_group(IRBuilder<>& builder, Value* part, Instruction::BinaryOps folds, Value* shift) {
  Type* type = part->getType();
  Type* bits = builder.getIntNTy(type->getScalarSizeInBits());
  Instruction* resume = &*builder.GetInsertPoint();
  for (unsigned step = 0; 1U << step < protocol::most_lanes_in_group; ++step) {
    BasicBlock* skipped = resume->getParent();
    builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(builder.CreateICmpUGT(shift, builder.getInt32(step)), resume, false));
    CallInst* other =
        call_runtime(builder, Runtime::group_exchange,
                     {builder.CreateZExt(builder.CreateBitCast(part, bits), builder.getInt64Ty()),
                      builder.getInt32(1U << step)});
    Value* folded =
        builder.CreateBinOp(folds, part, builder.CreateBitCast(builder.CreateTrunc(other, bits), type));
    builder.SetInsertPoint(resume);
    PHINode* merged = builder.CreatePHI(type, 2);
    merged->addIncoming(part, skipped);
    merged->addIncoming(folded, other->getParent());
    part = merged;
  }
  return part;
}

void share_among_lanes(const SimdLoop& simd, Group group) {
  // It may be the exit of the loop before, whose rewriting split it.
  BasicBlock* preheader =
      *find_if(simd.index->blocks(), [&](BasicBlock* block) { return !simd.blocks.contains(block); });
  IRBuilder<> builder(preheader->getTerminator());
  for (Instruction* instruction : simd.makes_count) move_before(*instruction, *preheader->getTerminator());
  synchronise(builder);
  Type* type = simd.index->getType();
  Constant* one = ConstantInt::get(type, 1);
  Value* first = builder.CreateZExt(group.lane, type);
  Value* shift = builder.CreateZExt(group.shift, type);
  const ICmpInst::Predicate predicate = simd.test->getPredicate();
  Value* bound = simd.test->getOperand(1);
  Value* last = ICmpInst::isLT(predicate) ? builder.CreateSub(bound, one) : bound;
  Value* rounds =
      builder.CreateSelect(builder.CreateICmp(predicate, first, bound),
                           builder.CreateAdd(builder.CreateLShr(builder.CreateSub(last, first), shift), one),
                           ConstantInt::get(type, 0));
  for (const auto& [total, folds, steps] : simd.totals) {
    total->setIncomingValueForBlock(
        preheader,
        builder.CreateSelect(builder.CreateIsNull(group.lane), total->getIncomingValueForBlock(preheader),
                             ConstantExpr::getBinOpIdentity(folds, total->getType())));
    // A part of a sum may overflow where the whole does not.
    for (Instruction* step : steps) step->dropPoisonGeneratingFlags();
  }
  StaticLoop(*simd.index, *simd.increment).make_counted(first, builder.CreateShl(one, shift), rounds, true);

  // The last round may lack some lanes.
  for (Instruction* wait : simd.waits) {
    builder.SetInsertPoint(wait);
    Value* left = builder.CreateAdd(builder.CreateSub(last, builder.CreateSub(simd.index, first)), one);
    Value* lanes = builder.CreateBinaryIntrinsic(Intrinsic::umin, left,
                                                 ConstantInt::get(type, protocol::most_lanes_in_group));
    synchronise(builder, builder.CreateZExtOrTrunc(lanes, builder.getInt32Ty()));
  }

  builder.SetInsertPoint(simd.exit->getFirstInsertionPt());
  synchronise(builder);
  for (const auto& [total, folds, steps] : simd.totals) {
    SmallVector<Use*> later;
    for (Use& use : total->uses())
      if (!simd.blocks.contains(cast<Instruction>(use.getUser())->getParent())) later.push_back(&use);
    Value* whole = fold_group(builder, total, folds, group.shift);
    for (Use* use : later) use->set(whole);
  }
}

void leave_to_first_lane(Instruction& store, Value* lane) {
  IRBuilder<> builder(&store);
  synchronise(builder);
  Instruction* after = store.getNextNode();
  move_before(store, *SplitBlockAndInsertIfThen(builder.CreateIsNull(lane), &store, false));
  builder.SetInsertPoint(after);
  synchronise(builder);
}

}  // namespace

Decision<LaneGroups> plan_lane_groups(Function& kernel, SimdTest pays) {
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  LaneGroups plan;
  Declined why_none;
  const auto is_in_simd_loop = [&](const BasicBlock* block) {
    return any_of(plan.loops, [&](const SimdLoop& simd) { return simd.blocks.contains(block); });
  };
  for (Loop* loop : loops.getLoopsInPreorder()) {
    if (loop->isOutermost() || is_in_simd_loop(loop->getHeader())) continue;
    auto simd = match_simd_loop(*loop, loops, dominators);
    if (!simd && simd.error().place != nullptr) why_none = simd.error();
    if (simd && (!pays || pays(*loop, *simd->index))) plan.loops.push_back(std::move(*simd));
  }
  if (plan.loops.empty()) return std::unexpected(why_none);

  // The calls that share out the outer loop give all lanes of a group the same answer.
  constexpr Effects allowed = effect::tells_team | effect::tells_thread | effect::changes_state;
  for (Instruction& instruction : instructions(kernel)) {
    const bool is_shared_out = is_in_simd_loop(instruction.getParent());
    // A call could hide a store to one place.
    const bool needs_one_lane =
        (!is_shared_out || isa<CallInst>(instruction)) && !is_repeatable(instruction, allowed);
    if (may_expose_local(instruction, is_shared_out) || (needs_one_lane && !isa<StoreInst>(instruction)) ||
        (needs_one_lane && may_be_local(*instruction.getOperand(1))))
      return decline(instruction, "the simd loops stay on one thread, because only one lane could do this");
    if (needs_one_lane) plan.stores.push_back(&instruction);
  }
  return plan;
}

void form_lane_groups(Function& kernel, const LaneGroups& plan) {
  IRBuilder<> builder(only_call_in(kernel, Runtime::target_init)->getNextNode());
  Value* lane = call_runtime(builder, Runtime::group_lane);
  const Group group{lane, call_runtime(builder, Runtime::group_shift)};
  describe_inner_loop(kernel, *plan.loops.front().test->getOperand(1));
  for (const SimdLoop& simd : plan.loops) {
    report(*simd.index->getParent()->getTerminator(), "the simd loop runs on a group of lanes");
    share_among_lanes(simd, group);
  }
  for (Instruction* store : plan.stores) leave_to_first_lane(*store, lane);
}

}  // namespace slipway::passes
