// What both plugins need to join LLVM's pipelines.
#pragma once

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include "passes/common/compilers.h"
#include "passes/common/kernels.h"
#include "passes/common/pass.h"

namespace slipway::passes {

using Passes = std::initializer_list<const Pass*>;

// Runs passes in turn, at -O0 too, on the modules that `applies` accepts.
struct Steps : llvm::PassInfoMixin<Steps> {
  explicit Steps(Passes passes, bool (*applies)(const llvm::Module&) = is_gpu_module)
      : passes(passes), applies(applies) {}

  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager&) const {
    if (!applies(module)) return llvm::PreservedAnalyses::all();
    for (const Pass* pass : passes) passes::run(*pass, module);
    return llvm::PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }  // NOLINT(*-identifier-naming)

  std::vector<const Pass*> passes;
  bool (*applies)(const llvm::Module&);
};

inline bool is_any_module(const llvm::Module&) { return true; }
inline bool is_flang_gpu_module(const llvm::Module& module) {
  return is_gpu_module(module) && is_from_flang(module);
}

// Flang passes a region's variables in a structure, which only this takes apart.
struct SplitFlangStructures : llvm::PassInfoMixin<SplitFlangStructures> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) {
    if (!is_flang_gpu_module(module)) return llvm::PreservedAnalyses::all();
    llvm::FunctionPassManager passes;
    passes.addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
    passes.addPass(llvm::InstSimplifyPass());
    passes.addPass(llvm::ADCEPass());  // For the last value of each simd loop's index.
    passes.addPass(llvm::SimplifyCFGPass(llvm::SimplifyCFGOptions().speculateBlocks(false)));
    return llvm::createModuleToFunctionPassAdaptor(std::move(passes)).run(module, analyses);
  }
};

// Returns false if the builder knows them already: Clang repeats the options of an AMD compilation, plugins
// too.
inline bool register_names(llvm::PassBuilder& builder, llvm::ArrayRef<const Pass*> all) {
  llvm::ModulePassManager trial;
  if (!llvm::errorToBool(builder.parsePassPipeline(trial, all.front()->name))) return false;
  builder.registerPipelineParsingCallback([all](llvm::StringRef name, llvm::ModulePassManager& passes, auto) {
    const auto* named = llvm::find_if(all, [&](const Pass* pass) { return pass->name == name; });
    if (named != all.end()) passes.addPass(Steps({*named}, is_any_module));
    return named != all.end();
  });
  return true;
}

}  // namespace slipway::passes
