// Clang runs a `simd` loop on one thread. Where a thread works alone, a group of lanes can
// stand in for it: all of them run its sequential code alike, and they share its simd loops.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "passes/speed/static_loop.h"
#include "passes/speed/transforms.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr std::int64_t shortest_shared_loop = 8;

// The host chooses the size of a group for each launch: 2^shift lanes.
struct Group {
  Value* lane;
  Value* shift;
};

//   for (index = 0; index < count; ++index) { ...; total = total op value; }
struct SimdLoop {
  Loop* loop;
  PHINode* index;
  Value* count;
  SmallVector<std::pair<PHINode*, Instruction::BinaryOps>> totals = {};
};

// How `step` folds its operand into a total, if it does.
std::optional<Instruction::BinaryOps> operator_of(const Use& operand) {
  const auto* step = cast<Instruction>(operand.getUser());
  if (callee_name(*step).starts_with("llvm.fmuladd") && operand.getOperandNo() == 2) return Instruction::FAdd;
  const auto* operation = dyn_cast<BinaryOperator>(step);
  if (operation == nullptr) return {};
  if (operation->isCommutative()) return operation->getOpcode();
  if (operand.getOperandNo() != 0) return {};
  if (operation->getOpcode() == Instruction::FSub) return Instruction::FAdd;
  return operation->getOpcode() == Instruction::Sub ? std::optional(Instruction::Add) : std::nullopt;
}

// The operator of a value that the loop only ever folds more into.
std::optional<Instruction::BinaryOps> reduction_of(PHINode& total, const Loop& loop) {
  if (const unsigned bits = total.getType()->getScalarSizeInBits();
      bits - 1 >= 64 || total.getType()->isVectorTy())
    return {};
  std::optional<Instruction::BinaryOps> found;
  SetVector<Value*> chain;
  chain.insert(&total);
  for (std::size_t next = 0; next < chain.size(); ++next)
    for (const Use& use : chain[next]->uses()) {
      if (!loop.contains(cast<Instruction>(use.getUser()))) continue;
      chain.insert(use.getUser());
      if (isa<PHINode>(use.getUser())) continue;
      const auto folds = operator_of(use);
      if (!folds || found.value_or(*folds) != *folds) return {};
      found = folds;
    }
  const auto is_link = [&](const Value* value) {
    const auto from_chain =
        count_if(cast<User>(value)->operands(), [&](Value* each) { return chain.contains(each); });
    return from_chain == (isa<PHINode>(value) && value != &total ? cast<User>(value)->getNumOperands() : 1);
  };
  const bool is_closed = chain.contains(total.getIncomingValueForBlock(loop.getLoopLatch()));
  if (!is_closed || !all_of(chain, is_link)) return {};
  // A part of a sum may overflow where the whole does not.
  for (Value* link : chain) cast<Instruction>(link)->dropPoisonGeneratingFlags();
  return found;
}

std::optional<SimdLoop> match_simd_loop(Loop& loop) {
  using namespace PatternMatch;
  BasicBlock* header = loop.getHeader();
  PHINode* index = loop.getCanonicalInductionVariable();
  Predicate predicate;
  Value* count = nullptr;
  BasicBlock* body = nullptr;
  BasicBlock* exit = nullptr;
  bool has_hoisted = false;
  if (findOptionMDForLoop(&loop, "llvm.loop.parallel_accesses") == nullptr || index == nullptr ||
      loop.getLoopPreheader() == nullptr || loop.getExitingBlock() != header ||
      !match(header->getTerminator(),
             m_Br(m_ICmp(predicate, m_Specific(index), m_Value(count)), body, exit)) ||
      !(ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate)) || exit->getSinglePredecessor() != header ||
      !loop.makeLoopInvariant(count, has_hoisted))
    return {};
  if (const auto* known = dyn_cast<ConstantInt>(count);
      known != nullptr && known->getSExtValue() < shortest_shared_loop)
    return {};
  // `y[i] += ...` with no reduction clause is a race, but a common one, and right on one thread.
  if (stores_to_one_place(loop, *index)) return {};
  SimdLoop simd{&loop, index, count};
  for (Instruction& instruction : *header) {
    auto* total = dyn_cast<PHINode>(&instruction);
    const auto folds = total != nullptr && total != index ? reduction_of(*total, loop) : std::nullopt;
    if (folds)
      simd.totals.emplace_back(total, *folds);
    else if ((total != nullptr && total != index) ||
             any_of(instruction.users(), [&](User* user) { return !loop.contains(cast<Instruction>(user)); }))
      return {};
  }
  return simd;
}

bool is_local(const Value* pointer) { return isa<AllocaInst>(getUnderlyingObject(pointer, 0)); }

// Whether every lane can run the instruction, with the effect of one running it.
bool can_be_repeated(Instruction& instruction) {
  if (instruction.isAtomic() || instruction.isVolatile()) return false;
  if (!instruction.mayHaveSideEffects() || isAssumeLikeIntrinsic(&instruction)) return true;
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) return is_local(store->getPointerOperand());
  Function* callee = isa<CallInst>(instruction) ? cast<CallInst>(instruction).getCalledFunction() : nullptr;
  return callee != nullptr && all_of(reachable_from(*callee, Follow::calls), [](Function* function) {
           const StringRef name = function->getName();
           if (is_vendor_math(name)) return true;
           if (function->isDeclaration())
             return is_runtime_function(name)
                        ? !name.contains("reduce") && !name.contains("_shared")
                        : function->onlyReadsMemory() || name.starts_with("llvm.lifetime");
           return all_of(instructions(*function),
                         [](Instruction& inner) { return isa<CallInst>(inner) || can_be_repeated(inner); });
         });
}

// Each lane has its own copy of a local, so none may be seen by a simd loop, which would fill each in part.
bool may_expose_local(const Instruction& instruction, bool is_in_simd_loop) {
  const auto is_local_pointer = [](const Value* value) {
    return value->getType()->isPointerTy() && is_local(value);
  };
  if (instruction.isLifetimeStartOrEnd() || isa<LoadInst>(instruction)) return false;
  if (is_in_simd_loop || isa<PHINode, SelectInst, PtrToIntInst>(instruction))
    return !isa<GetElementPtrInst>(instruction) && any_of(instruction.operands(), is_local_pointer);
  if (isa<CallInst>(instruction))
    return !is_runtime_function(callee_name(instruction)) && any_of(instruction.operands(), is_local_pointer);
  return isa<StoreInst>(instruction) && is_local_pointer(instruction.getOperand(0));
}

void synchronise(IRBuilder<>& builder) {
  call_runtime(builder, "__slipway_group_sync", builder.getVoidTy())->setConvergent();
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
        call_runtime(builder, "__slipway_group_exchange", builder.getInt64Ty(),
                     {builder.CreateZExt(builder.CreateBitCast(part, bits), builder.getInt64Ty()),
                      builder.getInt32(1U << step)});
    other->setConvergent();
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
  Value* lane = group.lane;
  BasicBlock* before = simd.loop->getLoopPreheader();
  IRBuilder<> builder(before->getTerminator());
  synchronise(builder);
  Type* type = simd.index->getType();
  Value* first = builder.CreateZExt(lane, type);
  Value* shift = builder.CreateZExt(group.shift, type);
  Value* step = builder.CreateShl(ConstantInt::get(type, 1), shift);
  const auto predicate =
      cast<ICmpInst>(simd.index->getParent()->getTerminator()->getOperand(0))->getPredicate();
  // `loop` compares with the last index instead.
  Value* beyond_first = builder.CreateSub(builder.CreateSub(simd.count, first),
                                          ConstantInt::get(type, ICmpInst::isLT(predicate) ? 1 : 0));
  Value* rounds = builder.CreateSelect(
      builder.CreateICmp(predicate, first, simd.count),
      builder.CreateAdd(builder.CreateLShr(beyond_first, shift), ConstantInt::get(type, 1)),
      ConstantInt::get(type, 0));
  for (const auto& [total, folds] : simd.totals)
    total->setIncomingValueForBlock(
        before, builder.CreateSelect(builder.CreateIsNull(lane), total->getIncomingValueForBlock(before),
                                     ConstantExpr::getBinOpIdentity(folds, total->getType())));
  StaticLoop(*simd.index,
             *cast<BinaryOperator>(simd.index->getIncomingValueForBlock(simd.loop->getLoopLatch())))
      .make_counted(first, step, rounds, true);

  builder.SetInsertPoint(simd.loop->getExitBlock()->getFirstInsertionPt());
  synchronise(builder);
  for (const auto& [total, folds] : simd.totals) {
    SmallVector<Use*> later;
    for (Use& use : total->uses())
      if (!simd.loop->contains(cast<Instruction>(use.getUser()))) later.push_back(&use);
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

bool spread_simd_over_lanes(Function& kernel, SimdTest pays) {
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  SmallVector<SimdLoop> found;
  const auto is_in_simd_loop = [&](const BasicBlock* block) {
    return any_of(found, [&](const SimdLoop& simd) { return simd.loop->contains(block); });
  };
  for (Loop* loop : loops.getLoopsInPreorder())
    if (loop->getParentLoop() != nullptr && !is_in_simd_loop(loop->getHeader()))
      if (auto simd = match_simd_loop(*loop); simd && (!pays || pays(*loop, *simd->index)))
        found.push_back(std::move(*simd));
  if (found.empty()) return false;

  SmallVector<Instruction*> stores;
  for (Instruction& instruction : instructions(kernel)) {
    const bool is_shared_out = is_in_simd_loop(instruction.getParent());
    // A call could hide a store to one place.
    const bool needs_one_lane =
        (!is_shared_out || isa<CallInst>(instruction)) && !can_be_repeated(instruction);
    if (may_expose_local(instruction, is_shared_out) || (needs_one_lane && !isa<StoreInst>(instruction))) {
      report_missed(instruction, "the simd loops stay on one thread, because only one lane could do this");
      return false;
    }
    if (needs_one_lane) stores.push_back(&instruction);
  }

  IRBuilder<> builder(calls_in(kernel, "__kmpc_target_init").front()->getNextNode());
  builder.SetCurrentDebugLocation(found.front().loop->getStartLoc());
  Value* lane = call_runtime(builder, "__slipway_group_lane", builder.getInt32Ty());
  const Group group{lane, call_runtime(builder, "__slipway_group_shift", builder.getInt32Ty())};
  describe_simd_loop(kernel, *found.front().count);
  for (const SimdLoop& simd : found) {
    report(*simd.index->getParent()->getTerminator(), "the simd loop runs on a group of lanes");
    share_among_lanes(simd, group);
  }
  for (Instruction* store : stores) leave_to_first_lane(*store, lane);
  return true;
}

}  // namespace slipway::passes
