// Undoes the front ends' outlining of regions, where no other thread runs them.
#pragma once

#include "passes/common/kernels.h"

namespace slipway::passes {

// Whether a region may write, or hand on, the variable that its parameter points to.
bool may_be_written(const llvm::Argument& capture);
bool escapes(const llvm::Value& pointer, llvm::function_ref<bool(const llvm::Use&)> is_harmless);

bool is_outlined(const llvm::Function& function);
void promote_variables(llvm::Function& function);
// Inlines the outlined regions that `function` calls directly, and promotes its variables.
void flatten(llvm::Function& function);

}  // namespace slipway::passes
