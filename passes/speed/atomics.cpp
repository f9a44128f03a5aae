// Steers atomic updates to the hardware's own instructions. The alternative is a loop around
// compare-and-swap, which must retry under contention.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "passes/speed/transforms.h"
#include "protocol/reductions.h"

namespace slipway::passes {

using namespace llvm;

namespace {

SmallVector<AtomicRMWInst*> updates_in(Function& function) {
  SmallVector<AtomicRMWInst*> updates;
  for (Instruction& instruction : instructions(function))
    if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) {
      const Type* type = update->getType();
      if (type->isIntegerTy(32) || type->isIntegerTy(64) || type->isFloatTy() || type->isDoubleTy())
        updates.push_back(update);
    }
  return updates;
}

bool is_blind(const AtomicRMWInst& update) {
  return update.use_empty() && update.getOrdering() == AtomicOrdering::Monotonic;
}

void add_negated(AtomicRMWInst& update) {
  IRBuilder<> builder(&update);
  const bool is_real = update.isFloatingPointOperation();
  Value* value = update.getValOperand();
  update.setOperand(1, is_real ? builder.CreateFNeg(value) : builder.CreateNeg(value));
  update.setOperation(is_real ? AtomicRMWInst::FAdd : AtomicRMWInst::Add);
}

// As integers, positive reals rise with their signed bits, and negative ones fall with their unsigned bits.
void compare_as_integers(AtomicRMWInst& update) {
  IRBuilder<> builder(&update);
  Value* value = update.getValOperand();
  Value* bits = builder.CreateBitCast(value, builder.getIntNTy(value->getType()->getScalarSizeInBits()));
  Instruction* is_number = SplitBlockAndInsertIfThen(builder.CreateFCmpORD(value, value), &update, false);
  builder.SetInsertPoint(is_number);
  Instruction* negative = nullptr;
  Instruction* positive = nullptr;
  SplitBlockAndInsertIfThenElse(builder.CreateIsNeg(bits), is_number, &negative, &positive);
  const auto emit = [&](Instruction* place, AtomicRMWInst::BinOp operation) {
    IRBuilder<>(place).CreateAtomicRMW(operation, update.getPointerOperand(), bits, update.getAlign(),
                                       update.getOrdering(), update.getSyncScopeID());
  };
  const bool is_max = update.getOperation() == AtomicRMWInst::FMax;
  emit(negative, is_max ? AtomicRMWInst::UMin : AtomicRMWInst::UMax);
  emit(positive, is_max ? AtomicRMWInst::Max : AtomicRMWInst::Min);
  update.eraseFromParent();
}

void replace_by_reduction(AtomicRMWInst& update) {
  constexpr unsigned global_address_space = 1;
  const auto* form = find_if(protocol::reduction_forms,
                             [&](const auto& each) { return each.operation == update.getOperation(); });
  SmallVector<const Value*> objects;
  getUnderlyingObjects(update.getPointerOperand(), objects, nullptr, 0);
  if (form == protocol::reduction_forms.end() || any_of(objects, [](const Value* object) {
        return object->getType()->getPointerAddressSpace() == shared_address_space;
      }))
    return;
  const bool is_global = all_of(objects, IsaPred<Argument>);
  Type* type = update.getType();
  const unsigned width = type->getScalarSizeInBits();
  const char* constraint = type->isFloatTy() ? "f" : type->isDoubleTy() ? "d" : width == 32 ? "r" : "l";
  IRBuilder<> builder(&update);
  Value* address = builder.CreateAddrSpaceCast(update.getPointerOperand(),
                                               builder.getPtrTy(is_global ? global_address_space : 0));
  auto* signature = FunctionType::get(builder.getVoidTy(), {address->getType(), type}, false);
  builder.CreateCall(
      InlineAsm::get(signature,
                     formatv("red{0}.{1}{2} [$0], $1;", is_global ? ".global" : "", form->name, width).str(),
                     formatv("l,{0},~{{memory}", constraint).str(), true),
      {address, update.getValOperand()});
  update.eraseFromParent();
}

}  // namespace

void use_native_atomics(Module& module) {
  for (Function& function : module)
    for (AtomicRMWInst* update : updates_in(function)) {
      const AtomicRMWInst::BinOp operation = update->getOperation();
      if (operation == AtomicRMWInst::FSub || operation == AtomicRMWInst::Sub)
        add_negated(*update);
      else if ((operation == AtomicRMWInst::FMax || operation == AtomicRMWInst::FMin) && is_blind(*update))
        compare_as_integers(*update);
    }
  if (!is_nvptx(module)) return;
  // A kernel ends with a fence, and before one ptxas has each update fetch the old value, needed or not.
  for (Function* kernel : kernels_of(module))
    for (AtomicRMWInst* update : updates_in(*kernel))
      if (is_blind(*update)) replace_by_reduction(*update);
}

}  // namespace slipway::passes
