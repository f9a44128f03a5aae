// Clang passes a parallel region every variable by reference. So in a kernel made SPMD, loop counters, bounds
// and pointers all live in shared memory, where thread 0 stores what every thread has just worked out.
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>

#include "passes/common/guards.h"
#include "passes/speed/transforms.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr StringLiteral guarded_mark = "slipway.guarded";

// Fails if the variable's address is used for anything but whole loads and stores.
bool collect_accesses(Value& pointer, SmallVectorImpl<Instruction*>& accesses) {
  for (User* user : pointer.users()) {
    if (isa<AddrSpaceCastOperator>(user) && collect_accesses(*user, accesses)) continue;
    const auto* store = dyn_cast<StoreInst>(user);
    if (!isa<LoadInst>(user) && (store == nullptr || store->getValueOperand() == &pointer)) return false;
    accesses.push_back(cast<Instruction>(user));
  }
  return true;
}

// Threads may load different values from memory that other teams write.
bool depends_on_memory(Value& value) {
  SmallSetVector<Value*, 16> sources;
  sources.insert(&value);
  for (std::size_t next = 0; next < sources.size(); ++next) {
    auto* instruction = dyn_cast<Instruction>(sources[next]);
    if (instruction == nullptr) continue;
    if (instruction->mayReadFromMemory()) return true;
    insert_all(sources, instruction->operand_values());
  }
  return false;
}

// Where every thread can make the store instead, or null.
Instruction* place_for_all(StoreInst& store, const DominatorTree& dominators) {
  BasicBlock* guard = store.getParent()->getSinglePredecessor();
  if (!store.hasMetadata(guarded_mark) || guard == nullptr || guard->getSingleSuccessor() != nullptr ||
      depends_on_memory(*store.getValueOperand()))
    return nullptr;
  auto* value = dyn_cast<Instruction>(store.getValueOperand());
  if (value != nullptr && value->getParent() == store.getParent() && isa<CastInst>(value) &&
      dominators.dominates(value->getOperand(0), guard->getTerminator()))
    move_before(*value, *guard->getTerminator());
  return dominators.dominates(store.getValueOperand(), guard->getTerminator()) ? guard->getTerminator()
                                                                               : nullptr;
}

void privatise(GlobalVariable& variable) {
  SmallVector<Instruction*> accesses;
  variable.removeDeadConstantUsers();
  if (!collect_accesses(variable, accesses) || accesses.empty()) return;
  Function& kernel = *accesses.front()->getFunction();
  const DominatorTree dominators(kernel);
  const auto is_convertible = [&](Instruction* access) {
    auto* store = dyn_cast<StoreInst>(access);
    return access->getFunction() == &kernel && !access->isAtomic() && !access->isVolatile() &&
           (store == nullptr || place_for_all(*store, dominators) != nullptr);
  };
  if (!is_kernel(kernel) || !all_of(accesses, is_convertible)) return;

  AllocaInst* own = IRBuilder<>(&kernel.getEntryBlock().front()).CreateAlloca(variable.getValueType());
  own->setAlignment(variable.getAlign().valueOrOne());
  // Stores keep their order, since each goes to the end of its guard's block.
  for (Instruction& instruction : make_early_inc_range(instructions(kernel))) {
    if (!is_contained(accesses, &instruction)) continue;
    instruction.setOperand(instruction.getNumOperands() - 1, own);
    if (auto* store = dyn_cast<StoreInst>(&instruction);
        store != nullptr && store->hasMetadata(guarded_mark)) {
      move_before(*store, *place_for_all(*store, dominators));
      store->setMetadata(guarded_mark, nullptr);
    }
  }
}

}  // namespace

// Before inlining, the kernel's own body is its sequential code.
void mark_guarded_stores(Module& module) {
  for (Function* kernel : kernels_of(module)) {
    const auto environment = Environment::of(*kernel);
    if (!environment || environment->mode() != protocol::ExecutionMode::converted) continue;
    for (BasicBlock& block : make_filter_range(*kernel, is_guarded))
      // A load in the same block could read the variable before a store that is about to move above it.
      for (Instruction& instruction : make_range(block.begin(), find_if(block, [](const Instruction& other) {
                                                   return other.mayReadFromMemory();
                                                 })))
        if (isa<StoreInst>(instruction))
          instruction.setMetadata(guarded_mark, MDNode::get(module.getContext(), {}));
  }
}

void privatise_guarded_variables(Module& module) {
  for (GlobalVariable& variable : module.globals())
    if (variable.getAddressSpace() == shared_address_space && variable.hasLocalLinkage() &&
        variable.getName().contains("_shared"))
      privatise(variable);
}

}  // namespace slipway::passes
