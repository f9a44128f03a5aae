// Corrections to what Clang and Flang emit, without which some valid programs give wrong results.
#pragma once

#include "passes/common/outlined.h"

namespace slipway::passes {

// A kernel may have 48 KB of static shared memory, and the program and the runtime need some of it too.
inline constexpr std::int64_t static_shared_budget = 40L * 1024;

// `storage` is an ordinary pointer.
void replace_variable(llvm::Instruction& variable, llvm::Value& storage);

// Hides from Clang's optimiser the shared locals that it must not give a fixed place: those of recursive
// functions, whose levels would share one copy, and those too large for shared memory or a stack.
void protect_shared_locals(llvm::Module& module);
// In an SPMD kernel every thread runs the teams region, and would get its own copy of what the team should
// share.
void share_team_variables(llvm::Module& module);
// Takes copyprivate variables off the stack, where other threads cannot read them.
void share_copyprivate_variables(llvm::Module& module);
// Gives generic kernels room for their main warp, and bare kernels their runtime state.
void prepare_kernels(llvm::Module& module);
// A GPU thread has no vector unit, so every `simd` loop would only earn a warning that no flag can silence at
// link time.
void drop_vectorisation_demands(llvm::Module& module);
// Takes back promises about functions that the link-time OpenMP optimiser mishandles.
void loosen_attributes(llvm::Module& module);
// Returns whether it changed anything. It must follow InstCombine closely, before the casts spread.
bool drop_stack_casts(llvm::Function& function);
// On hardware, a call of malloc from another object gives wrong results.
void refuse_unrepaired_heap_calls(llvm::Module& module);
// Lets the call of a parallel region with many captures become a direct one. See device/invoke.h.
void inline_wide_invocations(llvm::Module& module);
// Sends calls through pointers by way of the table of `declare target indirect` functions, and at link time
// undoes that if the program has none.
void translate_indirect_calls(llvm::Module& module);
void drop_needless_translations(llvm::Module& module);

// For Flang's code, in this order. Variables are promoted between the first two.
void expand_flang_constructs(llvm::Module& module);
void share_flang_locals(llvm::Module& module);
void call_vendor_math(llvm::Module& module);
void name_missing_fortran_routines(llvm::Module& module);

// For host code: records where each strided section of `target update` really starts.
void mark_strided_sections(llvm::Module& module);

}  // namespace slipway::passes
