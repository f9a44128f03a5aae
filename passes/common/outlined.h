// Undoes the front ends' outlining of regions, where no other thread runs them.
#pragma once

#include "passes/common/kernels.h"

namespace slipway::passes {

bool is_outlined(const llvm::Function& function);
void promote_variables(llvm::Function& function);
// Inlines the outlined regions that `function` calls directly, and promotes its variables.
void flatten(llvm::Function& function);

}  // namespace slipway::passes
