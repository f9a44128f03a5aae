// AMD code passes a large structure as a pointer into the stack. Clang 19 casts the structure's own address
// to that, wherever it lies. So the caller copies it to its stack first.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "passes/common/inlining.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

void copy_to_stack(CallBase& call, Use& argument, Value& original) {
  Type* type = call.getParamByRefType(argument.getOperandNo());
  const DataLayout& layout = call.getModule()->getDataLayout();
  IRBuilder<> builder(&call.getFunction()->getEntryBlock().front());
  AllocaInst* copy = builder.CreateAlloca(type, layout.getAllocaAddrSpace());
  const Align alignment = call.getParamAlign(argument.getOperandNo()).valueOrOne();
  copy->setAlignment(std::max(copy->getAlign(), alignment));
  builder.SetInsertPoint(&call);
  builder.CreateMemCpy(copy, alignment, &original, Align(), layout.getTypeAllocSize(type));
  argument.set(copy);
}

void copy_arguments(Function& function) {
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<CallBase>(&instruction))
      for (Use& argument : call->args())
        if (auto* cast = dyn_cast<AddrSpaceCastOperator>(argument.get());
            cast != nullptr && call->paramHasAttr(argument.getOperandNo(), Attribute::ByRef))
          copy_to_stack(*call, argument, *cast->getPointerOperand());
}

}  // namespace

const Pass copy_struct_arguments{"slipway-copy-struct-arguments",
                                 [](Module& module) { for_each_definition(module, copy_arguments); }};

}  // namespace slipway::passes
