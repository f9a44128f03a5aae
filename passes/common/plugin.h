// What both plugins need to join Clang's pipelines.
#pragma once

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include <functional>

namespace slipway::passes {

// Runs a function as a module pass, at -O0 too.
class Step : public llvm::PassInfoMixin<Step> {
 public:
  using Work = std::function<void(llvm::Module&, llvm::ModuleAnalysisManager&)>;
  explicit Step(Work work) : work_(std::move(work)) {}
  explicit Step(void (*work)(llvm::Module&))
      : work_([work](llvm::Module& module, llvm::ModuleAnalysisManager&) { work(module); }) {}

  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) {
    work_(module, analyses);
    return llvm::PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }  // NOLINT(*-identifier-naming)

 private:
  Work work_;
};

// Flang passes a region's variables in a structure, which only this takes apart.
inline void split_structures(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) {
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
  passes.addPass(llvm::InstSimplifyPass());
  passes.addPass(llvm::SimplifyCFGPass(llvm::SimplifyCFGOptions().speculateBlocks(false)));
  analyses.invalidate(module, llvm::PreservedAnalyses::none());
  llvm::createModuleToFunctionPassAdaptor(std::move(passes)).run(module, analyses);
}

}  // namespace slipway::passes
