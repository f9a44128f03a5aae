// AMD's lanes run in lock step, so one that waits for a lock keeps the lane that holds it from going on.
// OpenMP lets threads take a lock in any order (5.2 section 18.9), so the lanes of a wave take turns at the
// code between setting and unsetting one, as they do at a critical construct.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>

#include "passes/common/calls.h"
#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

struct Plan {
  CallInst* set;
  CallInst* unset;
};

// From one to the other, inclusive.
SetVector<Instruction*> code_between(Instruction& first, Instruction& last) {
  SetVector<Instruction*> code;
  code.insert(&first);
  for (std::size_t next = 0; next < code.size(); ++next) {
    Instruction* instruction = code[next];
    if (instruction == &last) continue;
    if (!instruction->isTerminator()) code.insert(instruction->getNextNode());
    if (instruction->isTerminator())
      for (BasicBlock* block : successors(instruction)) code.insert(&block->front());
  }
  return code;
}

// At a barrier, the lane whose turn it is would wait for the others.
bool may_meet_others(Instruction* instruction) {
  const auto* call = dyn_cast<CallBase>(instruction);
  Function* callee = call != nullptr ? visible_callee(*call) : nullptr;
  const auto meets = [](const Instruction& each) {
    return (effects_of(each) & effect::synchronises) != 0 && (effects_of(each) & effect::tells_thread) != 0;
  };
  if (callee == nullptr) return meets(*instruction);
  return any_of(visible_from(*callee, Regions::skip),
                [&](const Function* function) { return any_of(instructions(*function), meets); });
}

Decision<Plan> decide(CallInst& set) {
  Function& function = *set.getFunction();
  const DominatorTree dominators(function);
  const PostDominatorTree post_dominators(function);
  const LoopInfo loops(dominators);
  for (CallInst* unset : calls_in(function, Runtime::unset_lock)) {
    if (!dominators.dominates(&set, unset) || !post_dominators.dominates(unset, &set) ||
        loops.getLoopFor(set.getParent()) != loops.getLoopFor(unset->getParent()))
      continue;
    const SetVector<Instruction*> code = code_between(set, *unset);
    const auto count_of = [&](Runtime id) {
      return count_if(code, [&](Value* each) { return calls(*each, id); });
    };
    const auto is_used_outside = [&](Instruction* value) {
      return any_of(value->users(), [&](User* user) { return !code.contains(cast<Instruction>(user)); });
    };
    if (count_of(Runtime::set_lock) == count_of(Runtime::unset_lock) && none_of(code, may_meet_others) &&
        none_of(code, is_used_outside))
      return Plan{&set, unset};
  }
  return decline(
      set, "the lanes of a wave must not contend for this lock, since no plain stretch of code holds it");
}

//   for (turn = 0; turn < lanes; ++turn) { if (turn == lane) code; sync_lanes(); }
void take_turns(const Plan& plan) {
  BasicBlock* before = plan.set->getParent();
  BasicBlock* header = before->splitBasicBlock(plan.set);
  BasicBlock* code = header->splitBasicBlock(plan.set);
  BasicBlock* latch = plan.unset->getParent()->splitBasicBlock(plan.unset->getNextNode());
  BasicBlock* after = latch->splitBasicBlock(latch->begin());

  IRBuilder<> builder(before->getTerminator());
  Value* lanes = builder.getInt32(lane_count(*before->getModule()));
  Value* active = call_runtime(builder, Runtime::active_lanes);
  Value* lane = builder.CreateURem(call_runtime(builder, Runtime::hardware_thread), lanes);
  header->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(header);
  PHINode* turn = builder.CreatePHI(lane->getType(), 2);
  builder.CreateCondBr(builder.CreateICmpEQ(turn, lane), code, latch);
  latch->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(latch);
  call_runtime(builder, Runtime::sync_lanes, {active});
  Value* next = builder.CreateAdd(turn, builder.getInt32(1));
  builder.CreateCondBr(builder.CreateICmpULT(next, lanes), header, after);
  turn->addIncoming(builder.getInt32(0), before);
  turn->addIncoming(next, latch);
}

// Clang has the lanes take turns at a critical construct, but counts through the whole block to do so.
void count_only_lanes(CallInst& active) {
  Instruction* thread = active.getNextNode();
  Instruction* threads = thread->getNextNode();
  if (threads == nullptr || !calls(*thread, Runtime::hardware_thread) ||
      !calls(*threads, Runtime::hardware_threads))
    return;
  IRBuilder<> builder(threads);
  Value* lanes = builder.getInt32(lane_count(*active.getModule()));
  Value* lane = builder.CreateURem(thread, lanes);
  thread->replaceUsesWithIf(lane, [&](const Use& use) { return use.getUser() != lane; });
  threads->replaceAllUsesWith(lanes);
  threads->eraseFromParent();
}

void serialise(Module& module) {
  for (CallInst* active : calls_in(module, Runtime::active_lanes)) count_only_lanes(*active);
  if (!is_nvptx(module)) transform_each(calls_in(module, Runtime::set_lock), decide, take_turns);
}

}  // namespace

const Pass serialise_locked_code{"slipway-serialise-locked-code", serialise};

}  // namespace slipway::passes
