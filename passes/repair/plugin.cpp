// The plugin that keeps results right. The wrappers always load it.
#include "passes/common/plugin.h"

#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>

#include "passes/common/guards.h"
#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {
namespace {

using namespace llvm;

void before_compiling(Module& module, ModuleAnalysisManager& analyses) {
  if (!is_gpu_module(module)) return mark_strided_sections(module);
  if (is_from_flang(module)) {
    expand_flang_constructs(module);
    split_structures(module, analyses);
    share_flang_locals(module);
  } else {
    share_team_variables(module);
  }
  share_copyprivate_variables(module);
  protect_shared_locals(module);
  prepare_kernels(module);
  drop_vectorisation_demands(module);
}

// By now most calls through pointers that can be resolved have been.
void after_compiling(Module& module) {
  if (!is_gpu_module(module)) return;
  if (is_from_flang(module)) call_vendor_math(module);
  translate_indirect_calls(module);
  for_each(module, finish_loads_before_guards);
  for_each(module, drop_stack_casts);
}

// Runs a repair between LLVM's own function passes. It must leave the control flow as it is.
struct FunctionRepair : PassInfoMixin<FunctionRepair> {
  explicit FunctionRepair(bool (*repair)(Function&)) : repair(repair) {}
  PreservedAnalyses run(Function& function, FunctionAnalysisManager&) const {
    const bool has_changed = is_gpu_module(*function.getParent()) && repair(function);
    return has_changed ? PreservedAnalyses::allInSet<CFGAnalyses>() : PreservedAnalyses::all();
  }

  bool (*repair)(Function&);
};

// Recursion across files shows only now.
void before_linking(Module& module) {
  name_missing_fortran_routines(module);
  drop_needless_translations(module);
  loosen_attributes(module);
  inline_wide_invocations(module);
  refuse_unrepaired_heap_calls(module);
  protect_shared_locals(module);
}

void after_linking(Module& module) {
  for_each(module, drop_stack_casts);
  if (is_nvptx(module)) suit_nvptx_back_end(module);
}

void register_steps(PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager& passes, OptimizationLevel) { passes.addPass(Step(before_compiling)); });
  builder.registerPeepholeEPCallback([](FunctionPassManager& passes, OptimizationLevel) {
    passes.addPass(FunctionRepair(drop_stack_casts));
  });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager& passes, auto...) { passes.addPass(Step(after_compiling)); });
  builder.registerFullLinkTimeOptimizationLastEPCallback(
      [](ModulePassManager& passes, OptimizationLevel) { passes.addPass(Step(after_linking)); });
  builder.registerFullLinkTimeOptimizationEarlyEPCallback([&builder](ModulePassManager& passes,
                                                                     OptimizationLevel level) {
    passes.addPass(Step(before_linking));
    // The link's optimiser can make more kernels SPMD. This is the one hook between that and the inliner.
    builder.registerPeepholeEPCallback([](FunctionPassManager& later, OptimizationLevel) {
      later.addPass(FunctionRepair(finish_loads_before_guards));
    });
    // At -O1 the link has no such hook, and no inliner either.
    if (level == OptimizationLevel::O1)
      builder.registerFullLinkTimeOptimizationLastEPCallback([](ModulePassManager& last, OptimizationLevel) {
        last.addPass(createModuleToFunctionPassAdaptor(FunctionRepair(finish_loads_before_guards)));
      });
    if (level != OptimizationLevel::O0) return;
    // Until they are inlined, the runtime's entry points have indirect calls and huge frames.
    passes.addPass(AlwaysInlinerPass());
    passes.addPass(GlobalDCEPass());
  });
}

}  // namespace
}  // namespace slipway::passes

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo
llvmGetPassPluginInfo() {  // NOLINT(*-identifier-naming)
  return {LLVM_PLUGIN_API_VERSION, "slipway-repair", SLIPWAY_VERSION, slipway::passes::register_steps};
}
