// A small reduction spends more time in its two copies and its wait than in its kernel. The thread that has
// the total can take the variables' first values from the kernel's parameters, put the results in pinned
// memory, and say so. The host passes them that way only if nothing else can see the variables before the
// construct ends, which is when OpenMP has the originals updated (5.2 section 5.5.8).
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "passes/common/compilers.h"
#include "passes/common/kernels.h"
#include "passes/common/regions.h"
#include "passes/speed/speed.h"

namespace slipway::passes {

using namespace llvm;

namespace {

bool is_only_touched_within(const Value& pointer, const BasicBlock& result, const DominatorTree& dominators) {
  return all_of(pointer.users(), [&](const User* user) {
    if (!dominators.dominates(&result, cast<Instruction>(user)->getParent())) return false;
    if (isa<GetElementPtrInst>(user)) return is_only_touched_within(*user, result, dominators);
    return getLoadStorePointerOperand(user) == &pointer;
  });
}

struct Extent {
  std::uint64_t bytes = 0;
  MaybeAlign alignment;
};

// Clang says how large a variable is. Flang does not, but then only loads and stores it whole.
Extent extent_behind(const Argument& parameter) {
  if (!is_from_flang(*parameter.getParent()->getParent()))
    return {parameter.getDereferenceableBytes(), parameter.getParamAlign()};
  const auto* load = dyn_cast_or_null<LoadInst>(find_singleton<const User>(
      parameter.users(), [](const User* user, bool) { return isa<StoreInst>(user) ? nullptr : user; }));
  if (load == nullptr) return {};
  return {parameter.getParent()->getDataLayout().getTypeStoreSize(load->getType()), load->getAlign()};
}

// Other teams may still be running this code when the winner signals.
bool only_winds_down(const BasicBlock& block) {
  const auto is_harmless = [](const Instruction& instruction) {
    return !instruction.mayHaveSideEffects() || instruction.isLifetimeStartOrEnd() ||
           calls(instruction, Runtime::target_deinit) || calls(instruction, Runtime::leave_combined_loop);
  };
  const BasicBlock* next = block.getSingleSuccessor();
  return all_of(block, is_harmless) &&
         (succ_empty(&block) || (next != nullptr && next != &block && only_winds_down(*next)));
}

// The result block then works on a copy of the scalar.
void redirect(Argument& parameter, unsigned index, CallInst& results, Instruction& end) {
  const auto [bytes, alignment] = extent_behind(parameter);
  IRBuilder<> builder(results.getNextNode());
  Value* copy = builder.CreateAddrSpaceCast(add_local(*parameter.getParent(), builder.getInt64Ty()),
                                            parameter.getType());
  parameter.replaceAllUsesWith(copy);
  for (const auto promise : {Attribute::Dereferenceable, Attribute::NonNull, Attribute::Alignment})
    parameter.removeAttr(promise);

  builder.CreateStore(builder.CreatePtrToInt(&parameter, builder.getInt64Ty()), copy);
  Value* is_pointer = builder.CreateIsNull(&results);
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(is_pointer, builder.GetInsertPoint(), false));
  builder.CreateMemCpy(copy, alignment, &parameter, alignment, bytes);
  builder.SetInsertPoint(&end);
  Value* destination = builder.CreateSelect(
      is_pointer, &parameter, builder.CreateConstGEP1_32(builder.getInt64Ty(), &results, index));
  builder.CreateMemCpy(destination, alignment, copy, alignment, bytes);
}

struct Plan {
  CallInst* reduction;
  BasicBlock* result;
  BasicBlock* last;  // Of those that only the winner runs.
  BasicBlock* after;
  SmallVector<Argument*> scalars = {};
};

Decision<Plan> decide(Function& kernel) {
  CallInst* reduction = only_call_in(kernel, Runtime::teams_reduce);
  BasicBlock* result = reduction != nullptr ? Reduction::of(*reduction)->result_block() : nullptr;
  if (result == nullptr || mode_of(kernel) != protocol::ExecutionMode::spmd) return does_not_apply();
  BasicBlock* after = reduction->getParent()->getTerminator()->getSuccessor(1);
  const DominatorTree dominators(kernel);
  SmallVector<BasicBlock*> exits;
  copy_if(predecessors(after), std::back_inserter(exits),
          [&](const BasicBlock* block) { return dominators.dominates(result, block); });
  if (exits.size() != 1 || !only_winds_down(*after))
    return decline(*reduction, "the host waits for the whole kernel, which has work after its reduction");

  Plan plan{reduction, result, exits.front(), after};
  for (Argument& parameter : kernel.args())
    if (parameter.getType()->isPointerTy() && extent_behind(parameter).bytes - 1 < sizeof(std::uint64_t) &&
        !parameter.use_empty() && parameter_bit(parameter) != 0 &&
        plan.scalars.size() < protocol::Mailbox::most_results &&
        is_only_touched_within(parameter, *result, dominators))
      plan.scalars.push_back(&parameter);
  return plan;
}

void rewrite(const Plan& plan) {
  Function& kernel = *plan.reduction->getFunction();
  IRBuilder<> builder(SplitBlockPredecessors(plan.after, plan.last, ".signal")->getTerminator());
  CallInst* signal = call_runtime(builder, Runtime::signal_as_winner);
  builder.SetInsertPoint(plan.result->getFirstInsertionPt());
  CallInst* results = call_runtime(builder, Runtime::inline_results);
  for (const auto& [index, parameter] : enumerate(plan.scalars)) {
    redirect(*parameter, index, *results, *signal);
    change_traits(kernel, [&](auto& traits) { traits.inline_results |= parameter_bit(*parameter); });
  }
  // In an SPMD kernel, all that it does is to signal for each warp.
  for (CallInst* deinit : calls_in(kernel, Runtime::target_deinit)) deinit->eraseFromParent();
  kernel.addFnAttr(winner_signals_attribute);
  if (!plan.scalars.empty())
    report(*plan.reduction, "the reduction's scalars can reach the host with no copy");
}

}  // namespace

const Pass hand_results_to_host{"slipway-hand-results-to-host", [](Module& module) {
                                  transform_each(optimised_kernels(module), decide, rewrite);
                                }};

}  // namespace slipway::passes
