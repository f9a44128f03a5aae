// Rough facts about kernels and loops. They decide only what pays, and which grid the host chooses.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

namespace slipway::passes {

// Whether most accesses step with the inner loop's index, and some start where the outermost loop says.
bool runs_along_own_row(const llvm::Loop& loop, const llvm::PHINode& index);
bool stores_to_one_place(const llvm::Loop& loop, const llvm::PHINode& index);
// Tells the host about how long the loop is that the members of a team or group share.
void describe_inner_loop(llvm::Function& kernel, const llvm::Value& count);
// For a kernel with no inner loop.
unsigned iterations_to_fill_a_thread(llvm::Function& kernel);
// Whether the function may touch memory of the program that its parameters do not point into. This one errs
// only towards yes, and deferred mode relies on that.
bool follows_pointers(llvm::Function& function);

}  // namespace slipway::passes
