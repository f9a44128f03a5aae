#include "passes/speed/static_loop.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "passes/speed/transforms.h"

namespace slipway::passes {

using namespace llvm;

namespace {

bool loads_argument(const Value* value, const CallInst& call, unsigned argument) {
  const auto* load = dyn_cast<LoadInst>(value);
  return load != nullptr &&
         getUnderlyingObject(load->getPointerOperand()) == getUnderlyingObject(call.getArgOperand(argument));
}

bool has_chunks_of_one(const CallInst& init) {
  const auto schedule = constant_argument(init, schedule_argument);
  return schedule && ((*schedule & 0xffff) == static_chunked || *schedule == whole_grid) &&
         constant_argument(init, chunk_argument) == 1;
}

}  // namespace

bool has_default_chunk(const CallInst& distribute) {
  const Value* chunk = distribute.getArgOperand(chunk_argument);
  if (const auto* widened = dyn_cast<CastInst>(chunk)) chunk = widened->getOperand(0);
  return constant_argument(distribute, schedule_argument) == distribute_chunked &&
         callee_name(*chunk) == "__kmpc_get_hardware_num_threads_in_block";
}

std::optional<StaticLoop> StaticLoop::match(CallInst& init) {
  if (!has_chunks_of_one(init)) return {};
  // `simd if` makes two copies of the loop.
  SmallVector<StaticLoop, 1> loops;
  for (Instruction& instruction : instructions(*init.getFunction())) {
    auto* increment = dyn_cast<BinaryOperator>(&instruction);
    if (increment == nullptr || !loads_argument(increment->getOperand(1), init, stride_argument)) continue;
    auto* index = dyn_cast<PHINode>(increment->getOperand(0));
    if (index == nullptr || index->getNumIncomingValues() != 2 ||
        !is_contained(index->blocks(), increment->getParent()))
      return {};
    const auto* test = dyn_cast<BranchInst>(index->getParent()->getTerminator());
    const Value* start = index->getIncomingValue(index->getIncomingValue(0) == increment ? 1 : 0);
    if (test == nullptr || !test->isConditional() || !loads_argument(start, init, lower_argument)) return {};
    loops.push_back({*index, *increment});
  }
  return loops.size() == 1 ? std::optional(loops.front()) : std::nullopt;
}

std::optional<StaticLoop> StaticLoop::take_from_chunk_loop(CallInst& init) {
  using namespace PatternMatch;
  if (!has_chunks_of_one(init)) return {};
  SmallVector<StaticLoop, 1> loops;
  SmallVector<StoreInst*, 2> advances;
  for (Instruction& instruction : instructions(*init.getFunction())) {
    Value* left = nullptr;
    Value* right = nullptr;
    if (PatternMatch::match(&instruction, m_Store(m_Add(m_Value(left), m_Value(right)), m_Value())) &&
        loads_argument(right, init, stride_argument))
      advances.push_back(cast<StoreInst>(&instruction));
    auto* index = dyn_cast<PHINode>(&instruction);
    if (index == nullptr || index->getNumIncomingValues() != 2) continue;
    for (const unsigned latch : {0U, 1U}) {
      auto* increment = dyn_cast<BinaryOperator>(index->getIncomingValue(latch));
      const auto* test = dyn_cast<BranchInst>(index->getParent()->getTerminator());
      if (increment != nullptr && increment->getParent() == index->getIncomingBlock(latch) &&
          PatternMatch::match(increment, m_Add(m_Specific(index), m_One())) && test != nullptr &&
          test->isConditional() && loads_argument(index->getIncomingValue(1 - latch), init, lower_argument))
        loops.push_back({*index, *increment});
    }
  }
  if (loops.size() != 1 || advances.size() != 2) return {};
  // The next chunk runs from 1 to 0, which ends the outer loop.
  for (StoreInst* advance : advances) {
    const bool is_lower =
        loads_argument(cast<Instruction>(advance->getValueOperand())->getOperand(0), init, lower_argument);
    advance->setOperand(0, ConstantInt::get(loops.front().index_type(), is_lower ? 1 : 0));
  }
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

void StaticLoop::make_counted(Value* first, Value* step, Value* count, bool may_unroll) {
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
}

void count_worksharing_loops(Module& module) {
  for (Function& function : module) {
    if (function.hasOptNone() || calls_in(function, "__kmpc_for_static_init_").empty()) continue;
    promote_variables(function);
    for (CallInst* init : calls_in(function, "__kmpc_for_static_init_")) {
      auto loop = StaticLoop::match(*init);
      if (!loop) loop = StaticLoop::take_from_chunk_loop(*init);
      if (!loop) continue;
      IRBuilder<> builder(init);
      const auto load = [&](unsigned argument) {
        return builder.CreateLoad(loop->index_type(), init->getArgOperand(argument));
      };
      Value* lower = load(lower_argument);
      Value* last = load(upper_argument);
      init->setArgOperand(step_argument,
                          ConstantInt::get(loop->index_type(), protocol::step_of_counted_loop));
      builder.SetInsertPoint(init->getNextNode());
      Value* first = load(lower_argument);
      Value* step = load(stride_argument);
      Value* rounds = builder.CreateAdd(builder.CreateUDiv(builder.CreateSub(last, first), step),
                                        ConstantInt::get(last->getType(), 1));
      Value* has_work = builder.CreateICmpULT(
          builder.CreateSub(first, lower),
          builder.CreateSub(builder.CreateAdd(last, ConstantInt::get(last->getType(), 1)), lower));
      loop->make_counted(first, step,
                         builder.CreateSelect(has_work, rounds, ConstantInt::get(last->getType(), 0)), true);
      report(*init, "gave the worksharing loop a trip count");
    }
  }
}

}  // namespace slipway::passes
