// What both plugins need to join Clang's pipelines.
#pragma once

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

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

}  // namespace slipway::passes
