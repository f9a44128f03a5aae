// A small reduction spends more time in its two copies and its wait than in its kernel. The thread that has
// the total can take the variables' first values from the kernel's parameters, put the results in pinned
// memory, and say so.
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "passes/speed/transforms.h"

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
    const StringRef callee = callee_name(instruction);
    return !instruction.mayHaveSideEffects() || instruction.isLifetimeStartOrEnd() ||
           callee == "__kmpc_target_deinit" || callee.ends_with("free_shared") ||
           callee == "__slipway_leave_combined_loop";
  };
  const BasicBlock* next = block.getSingleSuccessor();
  return all_of(block, is_harmless) &&
         (succ_empty(&block) || (next != nullptr && next != &block && only_winds_down(*next)));
}

// The result block then works on a copy of the scalar.
void redirect(Argument& parameter, unsigned index, CallInst& results, Instruction& end) {
  const auto [bytes, alignment] = extent_behind(parameter);
  IRBuilder<> builder(&parameter.getParent()->getEntryBlock().front());
  Value* copy = builder.CreateAlloca(builder.getInt64Ty());
  builder.SetInsertPoint(results.getNextNode());
  copy = builder.CreateAddrSpaceCast(copy, parameter.getType());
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

}  // namespace

void hand_results_to_host(Function& kernel) {
  const auto reductions = calls_in(kernel, "__kmpc_nvptx_teams_reduce_nowait_v2");
  BasicBlock* result = reductions.size() == 1 ? result_block(*reductions.front()) : nullptr;
  if (result == nullptr) return;
  BasicBlock* after = reductions.front()->getParent()->getTerminator()->getSuccessor(1);
  const DominatorTree dominators(kernel);
  SmallVector<BasicBlock*> exits;
  copy_if(predecessors(after), std::back_inserter(exits),
          [&](const BasicBlock* block) { return dominators.dominates(result, block); });
  if (exits.size() != 1 || !only_winds_down(*after)) return;

  SmallVector<Argument*> scalars;
  std::uint64_t mask = 0;
  for (Argument& parameter : kernel.args()) {
    const bool is_scalar =
        parameter.getType()->isPointerTy() && extent_behind(parameter).bytes - 1 < sizeof(std::uint64_t);
    if (!is_scalar || parameter.use_empty() || parameter_bit(parameter) == 0 ||
        scalars.size() == protocol::Mailbox::most_results ||
        !is_only_touched_within(parameter, *result, dominators))
      continue;
    scalars.push_back(&parameter);
    mask |= parameter_bit(parameter);
  }

  Module& module = *kernel.getParent();
  BasicBlock* finale = SplitBlockPredecessors(after, exits, ".signal");
  IRBuilder<> builder(finale->getTerminator());
  CallInst* signal =
      builder.CreateCall(runtime_function(module, "__slipway_signal_as_winner", builder.getVoidTy(), {}));
  builder.SetInsertPoint(result->getFirstInsertionPt());
  CallInst* results =
      builder.CreateCall(runtime_function(module, "__slipway_inline_results", builder.getPtrTy(), {}));
  for (const auto& [index, parameter] : enumerate(scalars)) redirect(*parameter, index, *results, *signal);
  // In an SPMD kernel, all that it does is to signal for each warp.
  for (CallInst* deinit : calls_in(kernel, "__kmpc_target_deinit")) deinit->eraseFromParent();
  kernel.addFnAttr(winner_signals_attribute, "1");
  kernel.addFnAttr(inline_results_attribute, std::to_string(mask));
  if (mask != 0) report(*reductions.front(), "the reduction's scalars can reach the host with no copy");
}

}  // namespace slipway::passes
