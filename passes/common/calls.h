// What a function can reach, and what that code may do.
#pragma once

#include <llvm/ADT/SetVector.h>

#include "passes/common/runtime.h"

namespace slipway::passes {

using Functions = llvm::SetVector<llvm::Function*>;

// The link merges the program with the device runtime, so compiling marks which functions are the program's.
void mark_as_program(llvm::Function& function);
bool is_program(const llvm::Function& function);

bool is_vendor_math(const llvm::Function& function);
bool has_indirect_call(const llvm::Function& function);

// The callee, if its body tells what the call does. Otherwise null, and effects_of() tells.
llvm::Function* visible_callee(const llvm::CallBase& call);
// Of the instruction itself: none for a call with a visible callee, and for a plain load or store.
Effects effects_of(const llvm::Instruction& instruction);

enum class Regions : bool { skip, enter };
// `root`, its visible callees and so on, and maybe the bodies of their parallel regions.
Functions visible_from(llvm::Function& root, Regions regions);
Effects effects_below(llvm::Function& root, Regions regions);
// With those of a visible callee.
Effects effects_through(const llvm::Instruction& instruction, Regions regions);

// Every function that `root` calls or names, and so on. An indirect call reaches all whose address is taken.
Functions reachable_from(llvm::Function& root,
                         llvm::function_ref<bool(const llvm::Function&)> stops_at = nullptr);
// The reverse: every function from which one of `targets` is reachable.
Functions reaching(llvm::Module& module, Functions targets);
Functions recursive_functions(llvm::Module& module);
bool is_used_in(const llvm::Constant& value, const Functions& functions);
bool has_runtime(const Functions& functions, Runtime id);

// Whether the value is loaded from the variable that the call is given.
bool loads_argument(const llvm::Value* value, const llvm::CallInst& call, unsigned argument);

}  // namespace slipway::passes
