// In a generic kernel a main thread runs the sequential code, and wakes workers for each parallel region. It
// is faster for every thread to run that code, each on its own copy of the private variables, which stay
// equal. OpenMP wants one initial thread for each team (5.2 section 10.2), so whatever could be seen from
// outside is left to thread 0:
//
//   barrier, if others may still be reading;  if (thread == 0) *shared = value;  barrier, before others read.
//
// Only the kernel's own code changes. A function that it calls is either repeated whole, or left whole to
// thread 0.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "passes/common/calls.h"
#include "passes/common/kernels.h"
#include "passes/common/pointers.h"
#include "passes/speed/speed.h"

namespace slipway::passes {

using namespace llvm;

namespace {

using Instructions = SetVector<Instruction*>;

struct Plan {
  Function* kernel;
  Instructions guarded = {};
  // From a reduction across teams to the kernel's end. Thread 0 runs it with no guards, and the others skip
  // it.
  Instructions tail = {};
};

Decision<Instructions> find_tail(Function& kernel) {
  const auto reductions = calls_in(kernel, Runtime::teams_reduce);
  Instructions tail;
  if (reductions.empty()) return tail;
  const CallInst* end = only_call_in(kernel, Runtime::target_deinit);
  const auto declined =
      decline(*reductions.front(), "the kernel stays generic: more than its end follows this reduction");
  const DominatorTree dominators(kernel);
  if (reductions.size() != 1 || end == nullptr || !dominators.dominates(reductions.front(), end))
    return declined;
  tail.insert(reductions.front());
  for (std::size_t next = 0; next < tail.size(); ++next) {
    Instruction* instruction = tail[next];
    if (isa<ReturnInst>(instruction) || (effects_through(*instruction, Regions::skip) & effect::forks) != 0)
      return declined;
    if (!instruction->isTerminator() && instruction->getNextNode() != end)
      tail.insert(instruction->getNextNode());
    if (instruction->isTerminator())
      for (BasicBlock* block : successors(instruction))
        if (&block->front() != end) tail.insert(&block->front());
  }
  const auto is_closed = [&](Instruction* instruction) {
    return (instruction == tail.front() || dominators.dominates(tail.front(), instruction->getParent()) ||
            (instruction->getParent() == tail.front()->getParent() &&
             tail.front()->comesBefore(instruction))) &&
           all_of(instruction->users(), [&](User* user) { return tail.contains(cast<Instruction>(user)); });
  };
  if (!all_of(tail, is_closed)) return declined;
  return tail;
}

bool can_all_run(const Instruction& instruction) {
  // Outside a parallel region, a barrier does nothing and each thread is told that it is alone.
  constexpr Effects same_for_all = effect::tells_team | effect::tells_thread | effect::tells_team_size;
  return calls(instruction, Runtime::parallel) || calls(instruction, Runtime::barrier) ||
         is_repeatable(instruction, same_for_all);
}

// Empty if thread 0 can run it on behalf of all.
StringRef obstacle_to_guarding(const Instruction& instruction) {
  const Effects effects = effects_through(instruction, Regions::skip);
  if ((effects & effect::forks) != 0) return "this call may start a parallel region";
  if ((effects & (effect::changes_state | effect::tells_hardware)) != 0)
    return "this depends on the thread that runs it";
  if (calls(instruction, Runtime::alloc_shared)) return "this variable does not fit in shared memory";
  if (any_of(instruction.operands(),
             [](const Use& operand) { return may_be_local(*operand) && may_write_through(operand); }))
    return "this may write both a private variable and shared data";
  return {};
}

// What only thread 0 needs, only it need load. That saves barriers.
void add_feeders(Plan& plan) {
  const auto is_for_first = [&](User* user) {
    return plan.guarded.contains(cast<Instruction>(user)) || plan.tail.contains(cast<Instruction>(user));
  };
  Instructions pending = plan.guarded;
  insert_all(pending, plan.tail);
  for (std::size_t next = 0; next < pending.size(); ++next)
    for (Value* operand : pending[next]->operands()) {
      auto* feeder = dyn_cast<Instruction>(operand);
      if (feeder == nullptr || isa<PHINode, AllocaInst, GetElementPtrInst, AddrSpaceCastInst>(feeder) ||
          feeder->mayHaveSideEffects() || is_for_first(feeder) || !all_of(feeder->users(), is_for_first))
        continue;
      plan.guarded.insert(feeder);
      pending.insert(feeder);
    }
}

Decision<Plan> decide(Function& kernel) {
  if (mode_of(kernel) != protocol::ExecutionMode::generic || calls_in(kernel, Runtime::parallel).empty())
    return does_not_apply();
  auto tail = find_tail(kernel);
  if (!tail) return std::unexpected(tail.error());
  Plan plan{.kernel = &kernel, .tail = std::move(*tail)};
  for (Instruction& instruction : instructions(kernel)) {
    if (const auto* variable = dyn_cast<AllocaInst>(&instruction);
        variable != nullptr && !variable->isStaticAlloca())
      return decline(instruction, "the kernel stays generic: this array's size is not constant");
    if (plan.tail.contains(&instruction) || can_all_run(instruction)) continue;
    if (const StringRef obstacle = obstacle_to_guarding(instruction); !obstacle.empty())
      return decline(instruction, "the kernel stays generic: " + obstacle);
    plan.guarded.insert(&instruction);
  }
  add_feeders(plan);
  return plan;
}

// Whether one thread's access may be to memory that another's is to.
bool may_meet(const Instruction& one, const Instruction& other) {
  const auto object_of = [](const Instruction& access) {
    const Value* address = access.isAtomic() ? nullptr : getLoadStorePointerOperand(&access);
    return address != nullptr ? getUnderlyingObject(address) : nullptr;
  };
  const Value* first = object_of(one);
  const Value* second = object_of(other);
  if (first == nullptr || second == nullptr || first == second) return true;
  // The host cannot pass a pointer into a team's memory.
  const auto is_team_variable = [](const Value* object) {
    return isa<GlobalVariable>(object) && object->getType()->getPointerAddressSpace() == shared_address_space;
  };
  return !(isa<GlobalVariable, Argument>(first) && isa<GlobalVariable, Argument>(second) &&
           (is_team_variable(first) || is_team_variable(second)));
}

class Converter {
 public:
  explicit Converter(Plan plan) : plan_(std::move(plan)) {}

  void convert() {
    IRBuilder<> builder(only_call_in(*plan_.kernel, Runtime::target_init)->getNextNode());
    is_first_ = builder.CreateIsNull(call_runtime(builder, Runtime::hardware_thread));
    for (Instruction* instruction : plan_.guarded.takeVector()) broadcast(*instruction);
    add_barriers();
    for (BasicBlock* block : to_vector(make_pointer_range(*plan_.kernel))) add_guards(*block);
    if (!plan_.tail.empty()) skip_tail();
  }

 private:
  [[nodiscard]] bool is_run_by_all(const Instruction& instruction) const {
    auto* key = const_cast<Instruction*>(&instruction);
    return !guarded_.contains(key) && !plan_.tail.contains(key);
  }

  [[nodiscard]] bool is_read_by_all(const Instruction& instruction) const {
    if (!is_run_by_all(instruction) || runtime_call(instruction) || isAssumeLikeIntrinsic(&instruction))
      return false;
    const Value* source = isa<MemTransferInst>(instruction) ? instruction.getOperand(1)
                                                            : getLoadStorePointerOperand(&instruction);
    return instruction.mayReadFromMemory() && (source == nullptr || !is_local(*source));
  }

  [[nodiscard]] bool is_written_by_first(const Instruction& instruction) const {
    return !is_run_by_all(instruction) && instruction.mayWriteToMemory();
  }

  void broadcast(Instruction& result) {
    const auto is_for_all = [&](const Use& use) { return is_run_by_all(*cast<Instruction>(use.getUser())); };
    if (none_of(result.uses(), is_for_all)) return;
    const DataLayout& layout = result.getDataLayout();
    Value* place = add_team_variable(*result.getModule(), result.getType(),
                                     layout.getPrefTypeAlign(result.getType()), "broadcast");
    IRBuilder<> builder(result.getNextNode());
    guarded_.insert(builder.CreateStore(&result, place));
    result.replaceUsesWithIf(builder.CreateLoad(result.getType(), place), is_for_all);
  }

  // Whether such an instruction may have run since the last barrier. A parallel region starts and ends with
  // one.
  static bool follows(const Instruction& place, function_ref<bool(const Instruction&)> matches) {
    SmallPtrSet<const BasicBlock*, 8> seen;
    SmallVector<const Instruction*> pending{&place};
    for (bool is_start = true; !pending.empty(); is_start = false) {
      const Instruction* last = pending.pop_back_val();
      const Instruction* earlier = is_start ? last->getPrevNode() : last;
      for (; earlier != nullptr && !calls(*earlier, Runtime::block_barrier) &&
             !calls(*earlier, Runtime::parallel);
           earlier = earlier->getPrevNode())
        if (matches(*earlier)) return true;
      if (earlier != nullptr) continue;
      for (const BasicBlock* block : predecessors(last->getParent()))
        if (seen.insert(block).second) pending.push_back(block->getTerminator());
    }
    return false;
  }

  void add_barriers() {
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(plan_.kernel))
      for (Instruction& access : *block) {
        if (plan_.tail.contains(&access) && &access != plan_.tail.front()) continue;
        const bool writes = is_written_by_first(access);
        if (!writes && !is_read_by_all(access)) continue;
        const auto conflicts = [&](const Instruction& earlier) {
          return (writes ? is_read_by_all(earlier) : is_written_by_first(earlier)) &&
                 may_meet(earlier, access);
        };
        if (!follows(access, conflicts)) continue;
        IRBuilder<> builder(&access);
        call_runtime(builder, Runtime::block_barrier,
                     {ConstantPointerNull::get(builder.getPtrTy()), builder.getInt32(0)});
      }
  }

  // Neighbours share one guard. Other threads get poison for the results, which only guarded code uses.
  void add_guards(BasicBlock& start) {
    const auto is_guarded = [&](Instruction& instruction) { return guarded_.contains(&instruction); };
    for (BasicBlock* block = &start;;) {
      const auto first = find_if(*block, is_guarded);
      if (first == block->end()) return;
      BasicBlock* after = block->splitBasicBlock(std::find_if_not(first, block->end(), is_guarded));
      BasicBlock* alone = block->splitBasicBlock(first);
      ReplaceInstWithInst(block->getTerminator(), BranchInst::Create(alone, after, is_first_));
      for (Instruction& result : *alone) {
        if (!result.isUsedOutsideOfBlock(alone)) continue;
        PHINode* merged = IRBuilder<>(after, after->begin()).CreatePHI(result.getType(), 2);
        result.replaceUsesOutsideBlock(merged, alone);
        merged->addIncoming(&result, alone);
        merged->addIncoming(PoisonValue::get(result.getType()), block);
      }
      block = after;
    }
  }

  void skip_tail() {
    CallInst* deinit = only_call_in(*plan_.kernel, Runtime::target_deinit);
    BasicBlock* end = deinit->getParent()->splitBasicBlock(deinit);
    BasicBlock* before = plan_.tail.front()->getParent();
    BasicBlock* tail = before->splitBasicBlock(plan_.tail.front());
    ReplaceInstWithInst(before->getTerminator(), BranchInst::Create(tail, end, is_first_));
  }

  Plan plan_;
  Instructions guarded_ = plan_.guarded;
  Value* is_first_ = nullptr;
};

void rewrite(const Plan& plan) {
  report(*only_call_in(*plan.kernel, Runtime::target_init), "every thread runs the kernel's sequential code");
  Converter(plan).convert();
  Environment::of(*plan.kernel)->set_mode(protocol::ExecutionMode::converted);
}

}  // namespace

const Pass convert_to_spmd{"slipway-convert-to-spmd", [](Module& module) {
                             transform_each(optimised_kernels(module), decide, rewrite);
                           }};

}  // namespace slipway::passes
