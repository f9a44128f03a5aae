// What the passes know of the code that Clang and Flang generate, beyond their calls of the runtime. Every
// name here is one that a program cannot give to anything of its own.
#pragma once

#include <llvm/IR/Module.h>

namespace slipway::passes {

// The limit that Clang gives an NVIDIA kernel whose program states none.
inline constexpr unsigned clang_default_thread_limit = 128;

inline bool is_from_flang(const llvm::Module& module) { return module.getSourceFileName() == "FIRModule"; }

// Whether the compiler cut the function out of a construct. This only ever decides what is inlined.
inline bool is_outlined(const llvm::Function& function) {
  const llvm::StringRef name = function.getName();
  return function.hasLocalLinkage() && !name.contains("omp$reduction$") &&
         (name.contains("_omp_outlined") || name.ends_with("_debug__") || name.contains("..omp_par"));
}

// Clang gives each `declare target indirect` function a constant, named like a kernel, that holds its
// address.
inline bool holds_indirect_function(const llvm::GlobalVariable& global) {
  return global.getName().starts_with("__omp_offloading_") && global.hasInitializer() &&
         llvm::isa<llvm::Function>(global.getInitializer());
}

// For `lastprivate(conditional:)`, Clang keeps the latest value in one global, and its iteration in another.
// Given the second, this returns the first.
inline llvm::GlobalVariable* conditional_value_of(llvm::GlobalVariable& iteration) {
  llvm::StringRef name = iteration.getName();
  const bool has_marks = (name.consume_front("_") && name.consume_back("$iv")) ||
                         (name.consume_front(".") && name.consume_back(".iv"));
  return has_marks && name.starts_with("pl_cond") ? iteration.getParent()->getNamedGlobal(name) : nullptr;
}

inline bool is_flang_runtime(const llvm::Function& function) {
  return function.getName().starts_with("_Fortran");
}

}  // namespace slipway::passes
