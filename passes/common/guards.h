// When Clang's optimiser makes a kernel SPMD, every thread runs its sequential code, and stores get a guard:
//
//   if (thread == 0) *variable = value;
//   barrier;
#pragma once

#include <llvm/IR/Module.h>

namespace slipway::passes {

// The optimiser puts no barrier before a guard, so a slow thread could load what thread 0 has since
// overwritten, and then take another path. This adds one wherever a load comes first.
// It must run before the barriers are inlined, and may run any number of times.
bool finish_loads_before_guards(llvm::Function& function);

}  // namespace slipway::passes
