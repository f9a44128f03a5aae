#include "passes/speed/static_loop.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

#include "passes/common/calls.h"
#include "passes/common/runtime.h"
#include "passes/common/versions.h"
#include "protocol/schedule.h"

namespace slipway::passes {

using namespace llvm;
using protocol::Schedule;

namespace {

bool has_chunks_of_one(const CallInst& init) {
  const Schedule schedule =
      protocol::without_modifiers(constant_argument(init, loop_argument::schedule).value_or(0));
  return (schedule == Schedule::static_chunked || schedule == Schedule::whole_grid) &&
         constant_argument(init, loop_argument::chunk) == 1;
}

}  // namespace

bool has_default_chunk(const CallInst& distribute) {
  const Value* chunk = distribute.getArgOperand(loop_argument::chunk);
  if (const auto* widened = dyn_cast<CastInst>(chunk)) chunk = widened->getOperand(0);
  return constant_argument(distribute, loop_argument::schedule) ==
             std::to_underlying(Schedule::distribute_chunked) &&
         calls(*chunk, Runtime::hardware_threads);
}

void set_loop_option(Instruction& latch, StringRef option) {
  LLVMContext& context = latch.getContext();
  MDNode* rule = MDNode::get(context, MDString::get(context, option));
  latch.setMetadata(LLVMContext::MD_loop, makePostTransformationMetadata(
                                              context, latch.getMetadata(LLVMContext::MD_loop), {}, {rule}));
}

// The test is in the loop's header, and goes on with the loop when it holds.
std::optional<StaticLoop> StaticLoop::starting_at_lower_bound(PHINode& index, const CallInst& init) {
  const auto* test = dyn_cast<BranchInst>(index.getParent()->getTerminator());
  if (index.getNumIncomingValues() != 2 || test == nullptr || !test->isConditional()) return {};
  for (const unsigned latch : {0U, 1U}) {
    auto* increment = dyn_cast<BinaryOperator>(index.getIncomingValue(latch));
    if (increment != nullptr && increment->getOpcode() == Instruction::Add &&
        increment->getOperand(0) == &index && increment->getParent() == index.getIncomingBlock(latch) &&
        loads_argument(index.getIncomingValue(1 - latch), init, loop_argument::lower) &&
        DominatorTree(*index.getFunction()).dominates(test->getSuccessor(0), increment->getParent()))
      return StaticLoop(index, *increment);
  }
  return {};
}

std::optional<StaticLoop> StaticLoop::match(const CallInst& init) {
  if (!has_chunks_of_one(init)) return {};
  // `simd if` makes two copies of the loop.
  SmallVector<StaticLoop, 1> loops;
  for (const Instruction& instruction : instructions(*init.getFunction())) {
    if (!isa<BinaryOperator>(instruction) ||
        !loads_argument(instruction.getOperand(1), init, loop_argument::stride))
      continue;
    auto* index = dyn_cast<PHINode>(instruction.getOperand(0));
    const auto loop = index != nullptr ? starting_at_lower_bound(*index, init) : std::nullopt;
    if (!loop || loop->increment_ != &instruction) return {};
    loops.push_back(*loop);
  }
  return loops.size() == 1 ? std::optional(loops.front()) : std::nullopt;
}

std::optional<StaticLoop> StaticLoop::match_chunk_loop(const CallInst& init) {
  using namespace PatternMatch;
  if (!has_chunks_of_one(init)) return {};
  SmallVector<StaticLoop, 1> loops;
  SmallVector<StoreInst*, 1> next_lower;
  SmallVector<StoreInst*, 1> next_upper;
  for (Instruction& instruction : instructions(*const_cast<Function*>(init.getFunction()))) {
    Value* bound = nullptr;
    Value* stride = nullptr;
    if (PatternMatch::match(&instruction, m_Store(m_Add(m_Value(bound), m_Value(stride)), m_Value())) &&
        loads_argument(stride, init, loop_argument::stride))
      (loads_argument(bound, init, loop_argument::lower) ? next_lower : next_upper)
          .push_back(cast<StoreInst>(&instruction));
    auto* index = dyn_cast<PHINode>(&instruction);
    if (const auto loop = index != nullptr ? starting_at_lower_bound(*index, init) : std::nullopt;
        loop && PatternMatch::match(loop->increment_->getOperand(1), m_One()))
      loops.push_back(*loop);
  }
  if (loops.size() != 1 || next_lower.size() != 1 || next_upper.size() != 1) return {};
  loops.front().next_lower_ = next_lower.front();
  loops.front().next_upper_ = next_upper.front();
  return loops.front();
}

bool StaticLoop::divides_index() const {
  SetVector<const Value*> derived;
  derived.insert(index_);
  for (std::size_t next = 0; next < derived.size(); ++next)
    for (const User* user : derived[next]->users()) {
      const auto* operation = dyn_cast<Instruction>(user);
      if (operation == nullptr || !isa<BinaryOperator, CastInst>(operation)) continue;
      if (operation->isIntDivRem() && operation->getType()->isIntegerTy(64) &&
          !isa<Constant>(operation->getOperand(1)))
        return true;
      derived.insert(operation);
    }
  return false;
}

void StaticLoop::make_counted(Value* first, Value* step, Value* count, bool may_unroll) const {
  BasicBlock* header = index_->getParent();
  BasicBlock* latch = increment_->getParent();
  const unsigned entry = index_->getIncomingBlock(0) == latch ? 1 : 0;
  IRBuilder<> builder(index_);
  PHINode* round = builder.CreatePHI(index_type(), 2, "round");
  round->addIncoming(ConstantInt::get(index_type(), 0), index_->getIncomingBlock(entry));
  index_->setIncomingValue(entry, first);

  builder.SetInsertPoint(increment_);
  round->addIncoming(builder.CreateNUWAdd(round, ConstantInt::get(index_type(), 1)), latch);
  // The last sum may overflow, but nothing reads it now.
  increment_->setOperand(1, step);
  builder.SetInsertPoint(header->getTerminator());
  cast<BranchInst>(header->getTerminator())->setCondition(builder.CreateICmpULT(round, count));
  if (!may_unroll) set_loop_option(*latch->getTerminator(), "llvm.loop.unroll.disable");
  if (next_lower_ == nullptr) return;
  // The next chunk runs from 1 to 0, which ends the outer loop.
  next_lower_->setOperand(0, ConstantInt::get(index_type(), 1));
  next_upper_->setOperand(0, ConstantInt::get(index_type(), 0));
}

}  // namespace slipway::passes
