#include "passes/repair/relocation.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "passes/common/kernels.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// The callee insists on a structure on the stack, so it gets a copy there.
void pass_copy(CallBase& call, Use& argument) {
  const unsigned index = argument.getOperandNo();
  Type* result = call.getParamStructRetType(index);
  Type* type = result != nullptr ? result : call.getParamByRefType(index);
  if (type == nullptr)
    report_fatal_error(
        "in " + call.getFunction()->getName() +
            ", a variable that threads share is passed as a pointer to the stack; pass a copy of it",
        /*gen_crash_diag=*/false);
  const std::uint64_t bytes = call.getDataLayout().getTypeAllocSize(type);
  AllocaInst* copy = add_local(*call.getFunction(), type);
  copy->setAlignment(std::max(copy->getAlign(), call.getParamAlign(index).valueOrOne()));
  IRBuilder<>(&call).CreateMemCpy(copy, {}, argument, {}, bytes);
  if (result != nullptr) IRBuilder<>(call.getNextNode()).CreateMemCpy(argument, {}, copy, {}, bytes);
  argument = copy;
}

void declare_again(MemIntrinsic& call) {
  SmallVector<Type*> types{call.getRawDest()->getType()};
  if (const auto* transfer = dyn_cast<MemTransferInst>(&call))
    types.push_back(transfer->getRawSource()->getType());
  types.push_back(call.getLength()->getType());
  call.setCalledFunction(declare_intrinsic(*call.getModule(), call.getIntrinsicID(), types));
}

// AMD's stack has pointers of its own type. Whatever was computed from the variable's must become an ordinary
// one.
void make_ordinary(Instruction& variable, Type* ordinary) {
  Type* narrow = variable.getType();
  SetVector<Instruction*> derived;
  SetVector<Instruction*> users;
  derived.insert(&variable);
  for (std::size_t next = 0; next < derived.size(); ++next)
    for (User* user : derived[next]->users()) {
      users.insert(cast<Instruction>(user));
      if (isa<GetElementPtrInst, PHINode, SelectInst, FreezeInst>(user))
        derived.insert(cast<Instruction>(user));
    }
  for (Instruction* pointer : derived) pointer->mutateType(ordinary);

  for (Instruction* user : users) {
    if (isa<AddrSpaceCastInst>(user)) {
      user->replaceAllUsesWith(user->getOperand(0));
      user->eraseFromParent();
    } else if (auto* memory = dyn_cast<MemIntrinsic>(user)) {
      declare_again(*memory);
    } else if (auto* call = dyn_cast<CallBase>(user)) {
      for (Use& argument : call->args())
        if (derived.contains(dyn_cast<Instruction>(argument))) pass_copy(*call, argument);
    } else if (isa<PHINode, SelectInst, ICmpInst>(user)) {
      for (Use& other : user->operands()) {
        auto* merge = dyn_cast<PHINode>(user);
        IRBuilder<> builder(merge != nullptr ? merge->getIncomingBlock(other)->getTerminator() : user);
        if (other->getType() == narrow) other = builder.CreateAddrSpaceCast(other, ordinary);
      }
    }
  }
}

void erase_lifetime_marks(Value& pointer) {
  for (User* user : make_early_inc_range(pointer.users()))
    if (isa<AddrSpaceCastInst>(user))
      erase_lifetime_marks(*user);
    else if (cast<Instruction>(user)->isLifetimeStartOrEnd())
      cast<Instruction>(user)->eraseFromParent();
}

// A generic kernel's workers come back from `init` too, and must allocate nothing.
Value* allocate(IRBuilder<>& builder, Value* bytes, CallInst* init) {
  if (init == nullptr) return call_runtime(builder, Runtime::alloc_shared, {bytes});
  Instruction* resume = &*builder.GetInsertPoint();
  BasicBlock* skipped = resume->getParent();
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(
      builder.CreateICmpEQ(init, builder.getInt32(protocol::runs_own_code)), resume, false));
  CallInst* block = call_runtime(builder, Runtime::alloc_shared, {bytes});
  builder.SetInsertPoint(resume);
  PHINode* merged = builder.CreatePHI(block->getType(), 2);
  merged->addIncoming(PoisonValue::get(block->getType()), skipped);
  merged->addIncoming(block, block->getParent());
  return merged;
}

// Only the variables that start a function stay part of its frame, once blocks are split or it is inlined.
Instruction* after_variables(Function& function) {
  BasicBlock& entry = function.getEntryBlock();
  for (Instruction& instruction : make_early_inc_range(drop_begin(entry)))
    if (const auto* variable = dyn_cast<AllocaInst>(&instruction);
        variable != nullptr && variable->isStaticAlloca())
      move_before(instruction, entry.front());
  return &*find_if(entry, [](const Instruction& instruction) {
    return !isa<AllocaInst>(instruction) || !cast<AllocaInst>(instruction).isStaticAlloca();
  });
}

}  // namespace

void move_off_stack(Function& function, ArrayRef<AllocaInst*> variables) {
  CallInst* init = only_call_in(function, Runtime::target_init);
  SmallVector<Instruction*> ends;
  for (Instruction& instruction : instructions(function))
    if (init != nullptr ? calls(instruction, Runtime::target_deinit) : isa<ReturnInst>(instruction))
      ends.push_back(&instruction);

  SmallVector<AllocaInst*> in_order(variables);
  std::ranges::stable_partition(in_order, &AllocaInst::isStaticAlloca);
  for (AllocaInst* variable : in_order) erase_lifetime_marks(*variable);
  Instruction* first = after_variables(function);
  // Nothing else can mark the place, since moving a variable erases some of its users.
  Instruction* start = IRBuilder<>(init != nullptr ? init->getNextNode() : first)
                           .CreateIntrinsic(Intrinsic::donothing, ArrayRef<Type*>(), {});
  for (AllocaInst* variable : in_order) {
    IRBuilder<> builder(variable->isStaticAlloca() ? start : variable);
    const std::uint64_t alignment = variable->getAlign().value();
    const std::uint64_t slack = alignment > protocol::shared_alignment ? alignment : 0;
    Value* bytes = builder.CreateAdd(
        builder.CreateMul(
            builder.CreateZExt(variable->getArraySize(), builder.getInt64Ty()),
            builder.getInt64(function.getDataLayout().getTypeAllocSize(variable->getAllocatedType()))),
        builder.getInt64(slack));
    Value* block = allocate(builder, bytes, variable->isStaticAlloca() ? init : nullptr);
    Value* storage =
        slack == 0 ? block
                   : builder.CreatePtrAdd(block, builder.CreateAnd(builder.CreateNeg(builder.CreatePtrToInt(
                                                                       block, builder.getInt64Ty())),
                                                                   alignment - 1));
    if (variable->getType() != storage->getType()) make_ordinary(*variable, storage->getType());
    variable->replaceAllUsesWith(storage);
    variable->eraseFromParent();
    for (Instruction*& end : ends) {
      builder.SetInsertPoint(end);
      end = call_runtime(builder, Runtime::free_shared, {block, bytes});
    }
  }
  start->eraseFromParent();
}

bool is_on_stack(const Argument& parameter) {
  return parameter.hasByValAttr() || ((parameter.hasByRefAttr() || parameter.hasStructRetAttr()) &&
                                      parameter.getType()->getPointerAddressSpace() != 0);
}

AllocaInst* copy_to_local(Argument& parameter) {
  Function& function = *parameter.getParent();
  Type* type = parameter.getPointeeInMemoryValueType();
  const std::uint64_t bytes = function.getDataLayout().getTypeAllocSize(type);
  AllocaInst* copy = add_local(function, type);
  copy->setAlignment(std::max(copy->getAlign(), parameter.getParamAlign().valueOrOne()));
  parameter.replaceAllUsesWith(copy);
  IRBuilder<>(after_variables(function)).CreateMemCpy(copy, {}, &parameter, {}, bytes);
  for (BasicBlock& block : function)
    if (parameter.hasStructRetAttr() && isa<ReturnInst>(block.getTerminator()))
      IRBuilder<>(block.getTerminator()).CreateMemCpy(&parameter, {}, copy, {}, bytes);
  return copy;
}

}  // namespace slipway::passes
