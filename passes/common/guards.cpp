#include "passes/common/guards.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/PatternMatch.h>

#include "passes/common/kernels.h"

namespace slipway::passes {

using namespace llvm;

namespace {

bool is_guard_barrier(const Instruction& instruction) {
  return callee_name(instruction).starts_with("__kmpc_barrier_simple_spmd");
}

bool ends_with_barrier(const Instruction& instruction) {
  return is_guard_barrier(instruction) || callee_name(instruction).starts_with("__kmpc_parallel_");
}

bool may_load_team_data(const Instruction& instruction) {
  if (const auto* load = dyn_cast<LoadInst>(&instruction))
    return !isa<AllocaInst>(getUnderlyingObject(load->getPointerOperand()));
  return instruction.mayReadFromMemory() && !instruction.isLifetimeStartOrEnd() &&
         !callee_name(instruction).starts_with("__kmpc_");
}

bool ends_with_pending_load(const BasicBlock& start) {
  SmallSetVector<const BasicBlock*, 8> blocks;
  blocks.insert(&start);
  for (std::size_t next = 0; next < blocks.size(); ++next) {
    const BasicBlock& block = *blocks[next];
    const auto last = std::find_if(block.rbegin(), block.rend(), [](const Instruction& instruction) {
      return ends_with_barrier(instruction) || may_load_team_data(instruction);
    });
    if (last != block.rend()) {
      if (!ends_with_barrier(*last)) return true;
    } else if (block.isEntryBlock() && !is_kernel(*block.getParent())) {
      return true;
    } else {
      insert_all(blocks, predecessors(&block));
    }
  }
  return false;
}

bool is_guarded(const BasicBlock& block) {
  using namespace PatternMatch;
  const BasicBlock* guard = block.getSinglePredecessor();
  Value* thread = nullptr;
  BasicBlock* first = nullptr;
  BasicBlock* others = nullptr;
  return guard != nullptr &&
         match(guard->getTerminator(),
               m_Br(m_SpecificICmp(ICmpInst::ICMP_EQ, m_Value(thread), m_Zero()), first, others)) &&
         first == &block && callee_name(*thread).starts_with("__kmpc_get_hardware_thread_id_in_block");
}

}  // namespace

bool finish_loads_before_guards(Function& function) {
  bool has_changed = false;
  for (BasicBlock& block : make_filter_range(function, is_guarded)) {
    Instruction* guard = block.getSinglePredecessor()->getTerminator();
    BasicBlock* join = guard->getSuccessor(1);
    const auto closing = find_if(*join, is_guard_barrier);
    if (closing == join->end() || !ends_with_pending_load(*guard->getParent())) continue;
    // The runtime ignores the barrier's arguments, which may not be available here.
    auto* opening = cast<CallInst>(closing->clone());
    for (Use& argument : opening->args()) argument = Constant::getNullValue(argument->getType());
    opening->dropUBImplyingAttrsAndMetadata();
    opening->insertBefore(guard->getIterator());
    has_changed = true;
  }
  return has_changed;
}

}  // namespace slipway::passes
