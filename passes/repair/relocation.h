// Moves a function's variables off its stack, which on a GPU only their own thread can reach.
#pragma once

#include <llvm/IR/Instructions.h>

namespace slipway::passes {

// Each then comes from the runtime's shared stack or heap, and lives for the whole call.
void move_off_stack(llvm::Function& function, llvm::ArrayRef<llvm::AllocaInst*> variables);

// Whether the parameter points to a structure that the calling convention put on a stack.
bool is_on_stack(const llvm::Argument& parameter);
// Makes the function work on a copy of such a structure.
llvm::AllocaInst* copy_to_local(llvm::Argument& parameter);

}  // namespace slipway::passes
