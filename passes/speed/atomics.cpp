// Steers atomic updates to the hardware's own instructions. The alternative is a loop around
// compare-and-swap, which must retry under contention. Each new form is as atomic as the old, with the same
// memory order (OpenMP 5.2 section 15.8.4).
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "passes/common/kernels.h"
#include "passes/common/pointers.h"
#include "passes/speed/speed.h"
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

const protocol::ReductionForm* form_of(const AtomicRMWInst& update) {
  const auto* form = find_if(protocol::reduction_forms,
                             [&](const auto& each) { return each.operation == update.getOperation(); });
  return form != protocol::reduction_forms.end() ? form : nullptr;
}

void replace_by_reduction(AtomicRMWInst& update) {
  const protocol::ReductionForm* form = form_of(update);
  const bool is_global = all_of(objects_behind(*update.getPointerOperand()), IsaPred<Argument>);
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

struct Plan {
  AtomicRMWInst* update;
  void (*change)(AtomicRMWInst&);
};

Decision<Plan> decide_operation(AtomicRMWInst& update) {
  const AtomicRMWInst::BinOp operation = update.getOperation();
  if (operation == AtomicRMWInst::FSub || operation == AtomicRMWInst::Sub) return Plan{&update, add_negated};
  if ((operation == AtomicRMWInst::FMax || operation == AtomicRMWInst::FMin) && is_blind(update))
    return Plan{&update, compare_as_integers};
  return does_not_apply();
}

// A kernel ends with a fence, and before one ptxas has each update fetch the old value, needed or not.
Decision<Plan> decide_instruction(AtomicRMWInst& update) {
  const auto is_global = [](const Value* object) {
    return !isa<AllocaInst>(object) && object->getType()->getPointerAddressSpace() <= global_address_space;
  };
  if (!is_blind(update) || form_of(update) == nullptr ||
      !all_of(objects_behind(*update.getPointerOperand()), is_global))
    return does_not_apply();
  return Plan{&update, replace_by_reduction};
}

void rewrite(const Plan& plan) { plan.change(*plan.update); }

void use_native(Module& module) {
  for (Function& function : module) {
    transform_each(updates_in(function), decide_operation, rewrite);
    if (is_nvptx(module) && is_kernel(function))
      transform_each(updates_in(function), decide_instruction, rewrite);
  }
}

}  // namespace

const Pass use_native_atomics{"slipway-use-native-atomics", use_native};

}  // namespace slipway::passes
