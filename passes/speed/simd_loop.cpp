// The iterations of a simd loop may run together, but a lexically forward dependence between them must be
// kept (OpenMP 5.2 section 10.4). Lanes are not in step, so they wait for each other wherever there may be
// one.
#include "passes/speed/simd_loop.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include "passes/common/calls.h"
#include "passes/common/pointers.h"
#include "passes/common/versions.h"
#include "passes/speed/analyses.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr std::int64_t shortest_shared_loop = 8;

// How `step` folds its operand into a total, if it does.
std::optional<Instruction::BinaryOps> operator_of(const Use& operand) {
  const auto* step = cast<Instruction>(operand.getUser());
  if (PatternMatch::match(step, PatternMatch::m_Intrinsic<Intrinsic::fmuladd>()) &&
      operand.getOperandNo() == 2)
    return Instruction::FAdd;
  const auto* operation = dyn_cast<BinaryOperator>(step);
  if (operation == nullptr) return {};
  if (operation->isCommutative()) return operation->getOpcode();
  if (operand.getOperandNo() != 0) return {};
  if (operation->getOpcode() == Instruction::FSub) return Instruction::FAdd;
  return operation->getOpcode() == Instruction::Sub ? std::optional(Instruction::Add) : std::nullopt;
}

// A value that the loop only ever folds more into.
std::optional<SimdLoop::Total> reduction_of(PHINode& total, const Loop& loop) {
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
  if (!found || !is_closed || !all_of(chain, is_link)) return {};
  return SimdLoop::Total{&total, *found,
                         map_to_vector(chain, [](Value* link) { return cast<Instruction>(link); })};
}

// Adds what must move for the value to be computed before the loop.
bool can_leave(Value& value, const Loop& loop, SmallVectorImpl<Instruction*>& moved) {
  if (loop.isLoopInvariant(&value)) return true;
  auto& instruction = cast<Instruction>(value);
  if (!isa<BinaryOperator, CastInst>(instruction) || !isSafeToSpeculativelyExecute(&instruction) ||
      !all_of(instruction.operands(), [&](Value* operand) { return can_leave(*operand, loop, moved); }))
    return false;
  if (!is_contained(moved, &instruction)) moved.push_back(&instruction);
  return true;
}

bool are_equal(const Value* a, const Value* b) {
  const auto* first = dyn_cast<Instruction>(a);
  const auto* second = dyn_cast<Instruction>(b);
  return a == b ||
         (first != nullptr && second != nullptr && isa<GetElementPtrInst, BinaryOperator, CastInst>(first) &&
          first->isSameOperationAs(second) && all_of_zip(first->operands(), second->operands(), are_equal));
}

bool touches_common_memory(const Instruction& instruction) {
  if (const Value* address = getLoadStorePointerOperand(&instruction)) return !is_local(*address);
  const auto* call = dyn_cast<CallInst>(&instruction);
  const bool is_math =
      call != nullptr && call->getCalledFunction() != nullptr && is_vendor_math(*call->getCalledFunction());
  return instruction.mayReadOrWriteMemory() && !isAssumeLikeIntrinsic(&instruction) && !is_math;
}

// Whether `later` may depend on what `earlier` did in another iteration. Calls here only read.
bool may_depend(const Instruction* earlier, const Instruction* later) {
  const auto writes = [](const Instruction* access) {
    return !isa<CallInst>(access) && access->mayWriteToMemory();
  };
  if (!writes(earlier) && !writes(later)) return false;
  const Value* first = getLoadStorePointerOperand(earlier);
  const Value* second = getLoadStorePointerOperand(later);
  if (first == nullptr || second == nullptr) return true;
  // If two iterations met at one and the same expression, the dependence would run backwards too.
  if (are_equal(first, second)) return false;
  const Value* one = getUnderlyingObject(first);
  const Value* other = getUnderlyingObject(second);
  return one == other || !isa<GlobalVariable>(one) || !isa<GlobalVariable>(other);
}

// Lanes can wait only in the blocks that every iteration passes once. Between two of those lies conditional
// code.
Decision<SmallVector<Instruction*>> find_waits(Loop& loop, const LoopInfo& loops,
                                               const DominatorTree& dominators) {
  SmallVector<Instruction*> waits;
  SmallVector<const Instruction*> before_wait;
  SmallVector<const Instruction*> conditional;
  Instruction* last_common = nullptr;
  const auto depends_on = [](ArrayRef<const Instruction*> earlier, const Instruction& access) {
    return any_of(earlier, [&](const Instruction* each) { return may_depend(each, &access); });
  };
  LoopBlocksRPO order(&loop);
  order.perform(&loops);
  for (BasicBlock* block : order) {
    const bool is_common =
        loops.getLoopFor(block) == &loop && dominators.dominates(block, loop.getLoopLatch());
    if (is_common) before_wait.append(std::exchange(conditional, {}));
    for (Instruction& access : make_filter_range(*block, touches_common_memory)) {
      if (depends_on(conditional, access))
        return decline(access,
                       "the simd loop stays on one thread, because this may depend on another iteration");
      if (depends_on(before_wait, access)) {
        waits.push_back(is_common ? &access : last_common);
        before_wait.clear();
      }
      (is_common ? before_wait : conditional).push_back(&access);
    }
    if (is_common) last_common = block->getTerminator();
  }
  // In the header, lanes that are past the end would wait too.
  if (any_of(waits, [&](const Instruction* wait) { return wait->getParent() == loop.getHeader(); }))
    return does_not_apply();
  return waits;
}

}  // namespace

Decision<SimdLoop> match_simd_loop(Loop& loop, const LoopInfo& loops, const DominatorTree& dominators) {
  using namespace PatternMatch;
  BasicBlock* header = loop.getHeader();
  PHINode* index = loop.getCanonicalInductionVariable();
  Predicate predicate;
  Value* count = nullptr;
  BasicBlock* body = nullptr;
  BasicBlock* exit = nullptr;
  if (findOptionMDForLoop(&loop, "llvm.loop.parallel_accesses") == nullptr || index == nullptr ||
      loop.getLoopPreheader() == nullptr || loop.getExitingBlock() != header ||
      !match(header->getTerminator(),
             m_Br(m_ICmp(predicate, m_Specific(index), m_Value(count)), body, exit)) ||
      !(ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate)) || loop.contains(exit) ||
      exit->getSinglePredecessor() != header)
    return does_not_apply();
  if (const auto* known = dyn_cast<ConstantInt>(count);
      known != nullptr && known->getSExtValue() < shortest_shared_loop)
    return does_not_apply();
  // `y[i] += ...` with no reduction clause is a race, but a common one, and right on one thread.
  if (stores_to_one_place(loop, *index)) return does_not_apply();

  SimdLoop simd{{loop.block_begin(), loop.block_end()},
                exit,
                index,
                cast<BinaryOperator>(index->getIncomingValueForBlock(loop.getLoopLatch())),
                cast<ICmpInst>(cast<BranchInst>(header->getTerminator())->getCondition())};
  if (!can_leave(*count, loop, simd.makes_count) || simd.increment->getParent() != loop.getLoopLatch())
    return does_not_apply();
  for (Instruction& instruction : *header) {
    auto* carried = &instruction != index ? dyn_cast<PHINode>(&instruction) : nullptr;
    if (auto total = carried != nullptr ? reduction_of(*carried, loop) : std::nullopt)
      simd.totals.push_back(std::move(*total));
    else if (carried != nullptr ||
             any_of(instruction.users(), [&](User* user) { return !loop.contains(cast<Instruction>(user)); }))
      return does_not_apply();
  }
  auto waits = find_waits(loop, loops, dominators);
  if (!waits) return std::unexpected(waits.error());
  simd.waits = std::move(*waits);
  return simd;
}

}  // namespace slipway::passes
