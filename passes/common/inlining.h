// Undoes the front ends' outlining of regions, where no other thread runs them.
#pragma once

#include <llvm/IR/Function.h>

namespace slipway::passes {

void promote_variables(llvm::Function& function);
// Those that `function` calls directly. They are erased.
void inline_outlined_regions(llvm::Function& function);
// Both, and then the arithmetic that does nothing goes.
void flatten(llvm::Function& function);

// Forces or forbids it. The function may be null.
void set_inlining(llvm::Function* function, bool inlines);
// For work that erases other functions of the module, as inlining does.
void for_each_definition(llvm::Module& module, llvm::function_ref<void(llvm::Function&)> work);

}  // namespace slipway::passes
