// An allocator chooses where a variable lies, and each thread that declares it still has its own (OpenMP 5.2
// sections 6.5 and 6.6). Under the constant, large-capacity and contention-group allocators, Clang makes one
// global for all threads, and stores to the first kind are lost. These become plain locals.
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/ReplaceConstant.h>

#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// No variable of static storage starts as poison. One in shared memory is meant to be the team's.
bool stands_for_local(const GlobalVariable& variable) {
  return variable.hasInternalLinkage() && isa<PoisonValue>(variable.getInitializer()) &&
         variable.getAddressSpace() != shared_address_space;
}

void make_local(GlobalVariable& variable) {
  convertUsersOfConstantsToInstructions({&variable});
  const auto function_of = [](User* user) {
    return isa<Instruction>(user) ? cast<Instruction>(user)->getFunction() : nullptr;
  };
  if (variable.use_empty() || !all_equal(map_to_vector(variable.users(), function_of)) ||
      function_of(variable.user_back()) == nullptr)
    return;
  AllocaInst* local = add_local(*function_of(variable.user_back()), variable.getValueType());
  // Clang has dropped any `align` clause, so the local gets as much as the device gives an allocation.
  local->setAlignment(std::max(Align(256), variable.getAlign().valueOrOne()));
  IRBuilder<> builder(local->getNextNode());
  Value* address = builder.CreateAddrSpaceCast(local, builder.getPtrTy());
  // Clang reaches the others through casts.
  if (variable.getAddressSpace() == 0) return variable.replaceAllUsesWith(address);
  for (User* user : variable.users()) user->replaceAllUsesWith(address);
}

}  // namespace

const Pass keep_allocated_locals_private{
    "slipway-keep-allocated-locals-private", [](Module& module) {
      for (GlobalVariable& variable : make_filter_range(module.globals(), stands_for_local))
        make_local(variable);
    }};

}  // namespace slipway::passes
