#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// The driver reserves a kernel's stack for every thread that the card can hold.
constexpr std::int64_t largest_stack_local = 64 * 1024;
// All but what the runtime itself may need.
constexpr std::int64_t whole_static_shared_budget = 47 * 1024;

FunctionCallee hidden_allocator(Module& module) {
  return runtime_function(module, "__slipway_alloc_shared", PointerType::getUnqual(module.getContext()),
                          {Type::getInt64Ty(module.getContext())});
}

FunctionCallee hidden_releaser(Module& module) {
  LLVMContext& context = module.getContext();
  return runtime_function(module, "__slipway_free_shared", Type::getVoidTy(context),
                          {PointerType::getUnqual(context), Type::getInt64Ty(context)});
}

void hide(CallInst& allocation) {
  Module& module = *allocation.getModule();
  for (User* user : allocation.users())
    if (callee_name(*user) == "__kmpc_free_shared")
      cast<CallInst>(user)->setCalledFunction(hidden_releaser(module));
  allocation.setCalledFunction(hidden_allocator(module));
}

std::int64_t size_of(const CallInst* allocation) { return constant_argument(*allocation, 0).value_or(0); }

// Reductions take theirs later, and so may the code of other files.
bool may_take_shared_memory(const Function* function) {
  const StringRef name = function->getName();
  const bool is_known = function->isIntrinsic() || name.starts_with("__") || name.starts_with("omp_");
  return name.contains("_reduce_nowait") || (function->isDeclaration() && !is_known);
}

std::int64_t budget_of(Function& kernel) {
  const SetVector<Function*> reached = reachable_from(kernel, Follow::references);
  std::int64_t budget =
      any_of(reached, may_take_shared_memory) ? static_shared_budget : whole_static_shared_budget;
  for (const GlobalVariable& variable : kernel.getParent()->globals())
    if (variable.getAddressSpace() == shared_address_space && is_used_in(variable, reached))
      budget -= static_cast<std::int64_t>(kernel.getDataLayout().getTypeAllocSize(variable.getValueType()));
  return budget;
}

void keep_within_budget(Function& kernel) {
  SmallVector<CallInst*> allocations;
  for (Function* function : reachable_from(kernel, Follow::calls))
    allocations.append(calls_in(*function, "__kmpc_alloc_shared"));
  sort(allocations, [](const CallInst* a, const CallInst* b) { return size_of(a) < size_of(b); });
  std::int64_t left = allocations.empty() ? 0 : budget_of(kernel);
  for (CallInst* allocation : allocations)
    if ((left -= size_of(allocation)) < 0) hide(*allocation);
}

// The variable then lives for the whole call, below any other shared local.
void move_off_stack(AllocaInst& variable) {
  Function& function = *variable.getFunction();
  Module& module = *function.getParent();
  IRBuilder<> builder(&function.getEntryBlock().front());
  Value* bytes = builder.getInt64(variable.getAllocationSize(module.getDataLayout())->getFixedValue());
  CallInst* storage = builder.CreateCall(hidden_allocator(module), bytes);

  replace_variable(variable, *storage);
  // The inliner treats only the allocas that start a function as fixed.
  for (Instruction& instruction : make_early_inc_range(function.getEntryBlock()))
    if (auto* other = dyn_cast<AllocaInst>(&instruction); other != nullptr && other->isStaticAlloca())
      move_before(*other, *storage);
  for (BasicBlock& block : function)
    if (isa<ReturnInst>(block.getTerminator()))
      IRBuilder<>(block.getTerminator()).CreateCall(hidden_releaser(module), {storage, bytes});
}

}  // namespace

void replace_variable(Instruction& variable, Value& storage) {
  for (User* user : SmallSetVector<User*, 8>(variable.user_begin(), variable.user_end())) {
    auto* instruction = cast<Instruction>(user);
    // AMD's stack has pointers of its own type, which are cast to ordinary ones or used as they are.
    if (isa<AddrSpaceCastInst>(instruction)) instruction->replaceAllUsesWith(&storage);
    if (isa<AddrSpaceCastInst>(instruction) || instruction->isLifetimeStartOrEnd()) {
      instruction->eraseFromParent();
    } else if (auto* element = dyn_cast<GetElementPtrInst>(instruction);
               element != nullptr && variable.getType() != storage.getType()) {
      replace_variable(*element, *IRBuilder<>(element).CreateGEP(element->getSourceElementType(), &storage,
                                                                 SmallVector<Value*>(element->indices())));
    } else if (auto* copy = dyn_cast<MemCpyInst>(instruction)) {
      const auto moved = [&](Value* pointer) { return pointer == &variable ? &storage : pointer; };
      IRBuilder<>(copy).CreateMemCpy(moved(copy->getRawDest()), copy->getDestAlign(),
                                     moved(copy->getRawSource()), copy->getSourceAlign(), copy->getLength(),
                                     copy->isVolatile());
      copy->eraseFromParent();
    } else {
      instruction->replaceUsesOfWith(&variable, &storage);
    }
  }
  variable.replaceAllUsesWith(variable.getType() == storage.getType() ? &storage
                                                                      : PoisonValue::get(variable.getType()));
  variable.eraseFromParent();
}

void protect_shared_locals(Module& module) {
  const auto allocations = calls_to(module, "__kmpc_alloc_shared");
  if (allocations.empty()) return;
  const SetVector<Function*> recursive = recursive_functions(module);
  for (CallInst* allocation : allocations)
    if (recursive.contains(allocation->getFunction()) || size_of(allocation) > largest_stack_local)
      hide(*allocation);
  for (Function* kernel : kernels_of(module)) keep_within_budget(*kernel);
}

void share_copyprivate_variables(Module& module) {
  constexpr unsigned list_argument = 3;
  SetVector<AllocaInst*> variables;
  for (CallInst* call : calls_to(module, "__kmpc_copyprivate")) {
    const Value* list = getUnderlyingObject(call->getArgOperand(list_argument));
    for (Instruction& instruction : instructions(*call->getFunction()))
      if (auto* store = dyn_cast<StoreInst>(&instruction);
          store != nullptr && getUnderlyingObject(store->getPointerOperand()) == list)
        if (auto* variable = dyn_cast<AllocaInst>(getUnderlyingObject(store->getValueOperand()));
            variable != nullptr && variable->isStaticAlloca())
          variables.insert(variable);
  }
  for (AllocaInst* variable : variables) move_off_stack(*variable);
}

}  // namespace slipway::passes
