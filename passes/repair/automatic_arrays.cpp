// A Fortran procedure may have automatic arrays of any size, and a GPU thread's stack is a few kilobytes.
// Large ones go on the heap. Those that begin together share a block, since threads that each held some, and
// waited for the rest, would wait for ever.
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "passes/common/calls.h"
#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr std::uint64_t most_stack_bytes = 1024;
constexpr Align block_alignment = Align::Constant<16>();

using Group = SmallVector<AllocaInst*>;

// No array of a group is used before the last has its size.
SmallVector<Group> groups_in(Function& function) {
  SmallVector<Group> groups;
  for (BasicBlock& block : function) {
    SmallPtrSet<const Value*, 8> open;
    for (Instruction& instruction : block) {
      if (!isa<AddrSpaceCastInst>(instruction) && any_of(instruction.operands(), [&](const Value* operand) {
            return open.contains(operand->stripPointerCasts());
          }))
        open.clear();
      auto* array = dyn_cast<AllocaInst>(&instruction);
      if (array == nullptr || isa<Constant>(array->getArraySize())) continue;
      if (open.empty()) groups.emplace_back();
      groups.back().push_back(array);
      open.insert(array);
    }
  }
  return groups;
}

// When the group is reached again, as in a loop, its last arrays have ended. `held` is its block on the heap.
void place(const Group& group, Value* held) {
  Function& function = *group.back()->getFunction();
  IRBuilder<> builder(group.back());
  SmallVector<Value*> offsets;
  Value* bytes = builder.getInt64(0);
  for (AllocaInst* array : group) {
    offsets.push_back(bytes);
    Value* own = builder.CreateMul(
        builder.CreateZExt(array->getArraySize(), builder.getInt64Ty()),
        builder.getInt64(function.getDataLayout().getTypeAllocSize(array->getAllocatedType())));
    bytes = builder.CreateAnd(
        builder.CreateAdd(builder.CreateAdd(bytes, own), builder.getInt64(block_alignment.value() - 1)),
        -block_alignment.value());
  }
  AllocaInst* small = add_local(function, ArrayType::get(builder.getInt8Ty(), most_stack_bytes));
  small->setAlignment(block_alignment);
  Value* on_stack = builder.CreateAddrSpaceCast(small, builder.getPtrTy());
  BasicBlock* before = builder.GetInsertBlock();
  Instruction* large = SplitBlockAndInsertIfThen(
      builder.CreateICmpUGT(bytes, builder.getInt64(most_stack_bytes)), group.back(), false);
  builder.SetInsertPoint(large);
  call_runtime(builder, Runtime::free, {builder.CreateLoad(builder.getPtrTy(), held)});
  Value* on_heap = call_runtime(builder, Runtime::allocate_automatic, {bytes});
  builder.CreateStore(on_heap, held);

  builder.SetInsertPoint(group.back());
  PHINode* block = builder.CreatePHI(builder.getPtrTy(), 2);
  block->addIncoming(on_stack, before);
  block->addIncoming(on_heap, large->getParent());
  for (const auto [array, offset] : zip_equal(group, offsets)) {
    Value* address = builder.CreatePtrAdd(block, offset);
    // AMD's code reaches each through a cast from its stack's address space.
    for (User* user : make_early_inc_range(array->users()))
      if (isa<AddrSpaceCastInst>(user) || isa<LifetimeIntrinsic>(user)) {
        if (!user->use_empty()) user->replaceAllUsesWith(address);
        cast<Instruction>(user)->eraseFromParent();
      }
    array->replaceAllUsesWith(builder.CreateAddrSpaceCast(address, array->getType()));
  }
  for (AllocaInst* array : group) array->eraseFromParent();
}

void move_automatic(Function& function) {
  const SmallVector<Group> groups = groups_in(function);
  if (groups.empty()) return;
  SmallVector<Instruction*> ends;
  for (Instruction& each : make_early_inc_range(instructions(function))) {
    using namespace PatternMatch;
    if (is_kernel(function) ? calls(each, Runtime::target_deinit) : isa<ReturnInst>(each))
      ends.push_back(&each);
    const bool saves = match(&each, m_Intrinsic<Intrinsic::stacksave>());
    if (saves) each.replaceAllUsesWith(Constant::getNullValue(each.getType()));
    if (saves || match(&each, m_Intrinsic<Intrinsic::stackrestore>())) each.eraseFromParent();
  }
  SmallVector<AllocaInst*> blocks;
  for (const Group& group : groups) {
    IRBuilder<> builder(function.getContext());
    AllocaInst* held = blocks.emplace_back(add_local(function, builder.getPtrTy()));
    builder.SetInsertPointPastAllocas(&function);
    builder.CreateStore(ConstantPointerNull::get(builder.getPtrTy()), held);
    place(group, held);
    for (Instruction* end : ends) {
      builder.SetInsertPoint(end);
      call_runtime(builder, Runtime::free, {builder.CreateLoad(builder.getPtrTy(), held)});
    }
  }
  DominatorTree dominators(function);
  PromoteMemToReg(blocks, dominators);
}

void move_all(Module& module) {
  for (Function& function : module) move_automatic(function);
  // Flang takes its temporaries and private allocatables from malloc, and does not look for a failure.
  for (CallInst* call : calls_in(module, Runtime::malloc)) {
    IRBuilder<> builder(call);
    call->replaceAllUsesWith(call_runtime(builder, Runtime::allocate_automatic, {call->getArgOperand(0)}));
    call->eraseFromParent();
  }
}

}  // namespace

const Pass move_automatic_arrays{"slipway-move-automatic-arrays", move_all};

}  // namespace slipway::passes
