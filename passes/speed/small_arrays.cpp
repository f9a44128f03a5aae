// An array with a variable index lives in local memory, and each lane's write goes to a different cache line.
// For the few bins of an array reduction, touching every element under a condition is several times faster.
// No other thread has the address of such an array, so none can see the extra accesses.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

#include "passes/common/kernels.h"
#include "passes/speed/speed.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr std::uint64_t most_elements = 16;
constexpr std::size_t most_variable_accesses = 4;

struct Access {
  Instruction* instruction;
  GetElementPtrInst* element;
};

// Fails unless each use is at a constant place, or is a load or store of one element.
bool collect(Value& pointer, const AllocaInst& array, SmallVectorImpl<Access>& variable_accesses) {
  const DataLayout& layout = array.getDataLayout();
  for (User* user : pointer.users()) {
    auto* element = dyn_cast<GetElementPtrInst>(user);
    if (element == nullptr || element->hasAllConstantIndices()) {
      const bool is_plain =
          getLoadStorePointerOperand(user) == &pointer || isa<MemIntrinsic, LifetimeIntrinsic>(user);
      if (!is_plain && !(element != nullptr && collect(*element, array, variable_accesses))) return false;
      continue;
    }
    const TypeSize element_bytes = layout.getTypeAllocSize(array.getAllocatedType()->getArrayElementType());
    if (&pointer != &array || element->getNumIndices() != 1 ||
        layout.getTypeAllocSize(element->getSourceElementType()) != element_bytes)
      return false;
    for (User* access : element->users()) {
      if (getLoadStorePointerOperand(access) != element ||
          layout.getTypeAllocSize(getLoadStoreType(access)) != element_bytes ||
          cast<Instruction>(access)->isAtomic() || cast<Instruction>(access)->isVolatile())
        return false;
      variable_accesses.push_back({cast<Instruction>(access), element});
    }
  }
  return true;
}

void expand(const Access& access, AllocaInst& array) {
  IRBuilder<> builder(access.instruction);
  Type* type = getLoadStoreType(access.instruction);
  auto* store = dyn_cast<StoreInst>(access.instruction);
  Value* index = builder.CreateZExtOrTrunc(access.element->getOperand(1), builder.getInt32Ty());
  Value* loaded = PoisonValue::get(type);
  for (unsigned place = 0; place < array.getAllocatedType()->getArrayNumElements(); ++place) {
    Value* address = builder.CreateConstInBoundsGEP1_32(type, &array, place);
    Value* is_chosen = builder.CreateICmpEQ(index, builder.getInt32(place));
    Value* old = builder.CreateLoad(type, address);
    if (store != nullptr)
      builder.CreateStore(builder.CreateSelect(is_chosen, store->getValueOperand(), old), address);
    else
      loaded = builder.CreateSelect(is_chosen, old, loaded);
  }
  if (store == nullptr) access.instruction->replaceAllUsesWith(loaded);
  access.instruction->eraseFromParent();
  if (access.element->use_empty()) access.element->eraseFromParent();
}

struct Plan {
  AllocaInst* array;
  SmallVector<Access> accesses = {};
};

Decision<Plan> decide(AllocaInst& array) {
  Plan plan{&array};
  if (!array.isStaticAlloca() || !array.getAllocatedType()->isArrayTy() ||
      array.getAllocatedType()->getArrayNumElements() > most_elements ||
      !collect(array, array, plan.accesses) || plan.accesses.empty() ||
      plan.accesses.size() > most_variable_accesses)
    return does_not_apply();
  return plan;
}

void rewrite(const Plan& plan) {
  report(*plan.accesses.front().instruction, "a small private array stays in registers");
  for (const Access& access : plan.accesses) expand(access, *plan.array);
}

void registerise(Module& module) {
  for (Function* kernel : optimised_kernels(module))
    if (kernel->hasFnAttribute(winner_signals_attribute))
      for (Instruction& instruction : kernel->getEntryBlock())
        if (auto* array = dyn_cast<AllocaInst>(&instruction)) transform(*array, decide, rewrite);
}

}  // namespace

const Pass registerise_small_arrays{"slipway-registerise-small-arrays", registerise};

}  // namespace slipway::passes
