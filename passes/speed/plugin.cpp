// The plugin that makes kernels faster. Results are the same without it.
#include "passes/common/plugin.h"

#include <llvm/Transforms/IPO/FunctionAttrs.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/IPO/Inliner.h>
#include <llvm/Transforms/IPO/OpenMPOpt.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/SCCP.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "passes/common/guards.h"
#include "passes/speed/transforms.h"

namespace slipway::passes {
namespace {

using namespace llvm;

void transform_constructs(Module& module, ModuleAnalysisManager& analyses) {
  if (!is_gpu_module(module)) return;
  if (is_from_flang(module)) {
    for (Function* kernel : kernels_of(module)) fuse_flang_loop(*kernel);
    split_structures(module, analyses);
  }
  SmallVector<Function*> with_open_team_size;
  for (Function* kernel : kernels_of(module)) {
    const auto environment = Environment::of(*kernel);
    if (!environment || kernel->hasOptNone()) continue;
    flatten(*kernel);
    const bool had_default_limit = lift_thread_limit(*environment);
    if (environment->mode() == protocol::ExecutionMode::spmd)
      (is_from_flang(module) ? finish_flang_loop : fuse_combined_loop)(*kernel);
    spread_teams_over_threads(*kernel, *environment);
    spread_threads_over_lanes(*kernel, *environment);
    if (environment->mode() == protocol::ExecutionMode::spmd)
      hand_results_to_host(*kernel);
    else if (had_default_limit)
      with_open_team_size.push_back(kernel);
  }
  if (!is_from_flang(module)) pass_captures_by_value(module);
  count_worksharing_loops(module);
  widen_warp_gathers(module);
  for (Function* kernel : with_open_team_size) describe_inner_loops(*kernel);
}

// Clang's OpenMP optimiser knows the runtime by its calls, so it has nothing to add once they are inlined.
// Worse, it would drop a last barrier, without which the virtual GPU cannot see that some threads skipped an
// earlier one.
void retire_openmp_optimiser(Module& module) {
  NamedMDNode* flags = module.getModuleFlagsMetadata();
  SmallVector<MDNode*> kept(flags->operands());
  erase_if(kept, [](const MDNode* flag) {
    return cast<MDString>(flag->getOperand(1))->getString().starts_with("openmp");
  });
  flags->clearOperands();
  for (MDNode* flag : kept) flags->addOperand(flag);
  removeFromUsedLists(
      module, [](Constant* used) { return isa<Function>(used) && used->getName().starts_with("__kmpc_"); });
  for (Function& function : module)
    if (function.getName().starts_with("__kmpc_") && !function.isDeclaration())
      function.setLinkage(GlobalValue::InternalLinkage);
}

FunctionPassManager quick_simplification() {
  FunctionPassManager passes;
  for (int round = 0; round < 2; ++round) {
    passes.addPass(SROAPass(SROAOptions::ModifyCFG));
    passes.addPass(EarlyCSEPass(true));
    passes.addPass(InstCombinePass());
    passes.addPass(SimplifyCFGPass());
  }
  return passes;
}

void add_inliner(ModulePassManager& passes, OptimizationLevel level) {
  // Inlining a parallel region's start or a reduction turns the calls of their callbacks into direct ones.
  constexpr unsigned most_rounds = 4;
  ModuleInlinerWrapperPass inliner(getInlineParams(level.getSpeedupLevel(), level.getSizeLevel()), true, {},
                                   InliningAdvisorMode::Default, most_rounds);
  inliner.getPM().addPass(createCGSCCToFunctionPassAdaptor(quick_simplification()));
  inliner.getPM().addPass(PostOrderFunctionAttrsPass());
  passes.addPass(std::move(inliner));
  passes.addPass(GlobalDCEPass());
}

void add_link_steps(PassBuilder& builder, ModulePassManager& passes, OptimizationLevel level) {
  // The runtime is already inlined, so what a kernel uses cannot be told. The host's defaults hold for any.
  if (level == OptimizationLevel::O0) return;
  passes.addPass(Step(hold_back_runtime_calls));
  passes.addPass(Step(inline_functions_with_constructs));
  passes.addPass(GlobalDCEPass());
  passes.addPass(OpenMPOptPass(ThinOrFullLTOPhase::FullLTOPostLink));
  passes.addPass(Step(drop_needless_launch_bounds));
  passes.addPass(
      Step([](Module& module, ModuleAnalysisManager&) { for_each(module, finish_loads_before_guards); }));
  passes.addPass(Step(retire_openmp_optimiser));
  passes.addPass(Step(hold_back_runtime_calls));
  passes.addPass(Step(note_kernel_features));
  add_inliner(passes, level);
  passes.addPass(Step(promote_slots));
  // With the context known, dead paths go, and with them the last uses of some callees.
  add_inliner(passes, level);
  passes.addPass(Step(settle_shared_locals));
  add_inliner(passes, level);
  passes.addPass(Step(promote_slots));
  passes.addPass(createModuleToFunctionPassAdaptor(quick_simplification()));
  passes.addPass(GlobalDCEPass());
  passes.addPass(createModuleToFunctionPassAdaptor(
      builder.buildFunctionSimplificationPipeline(level, ThinOrFullLTOPhase::FullLTOPostLink)));
  passes.addPass(Step(registerise_small_arrays));
  passes.addPass(Step(specialise_for_disjoint_arrays));
  passes.addPass(Step(speed_up_divisions));
  passes.addPass(Step(publish_traits));
}

struct UnrollingAdvice : PassInfoMixin<UnrollingAdvice> {
  static PreservedAnalyses run(Loop& loop, LoopAnalysisManager&, LoopStandardAnalysisResults& results,
                               LPMUpdater&) {
    if (is_gpu_module(*loop.getHeader()->getModule())) unroll_over_private_arrays(loop, results.SE);
    return PreservedAnalyses::all();
  }
};

void register_steps(PassBuilder& builder) {
  builder.registerLateLoopOptimizationsEPCallback(
      [](LoopPassManager& passes, OptimizationLevel) { passes.addPass(UnrollingAdvice()); });
  builder.registerPipelineStartEPCallback([](ModulePassManager& passes, OptimizationLevel level) {
    if (level != OptimizationLevel::O0) passes.addPass(Step(transform_constructs));
  });
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [&builder](ModulePassManager& passes, OptimizationLevel level) {
        add_link_steps(builder, passes, level);
      });
  builder.registerFullLinkTimeOptimizationLastEPCallback([](ModulePassManager& passes, OptimizationLevel) {
    passes.addPass(Step(merge_adjacent_barriers));
    passes.addPass(Step(use_native_atomics));
    passes.addPass(Step(make_room_for_loads));
  });
}

}  // namespace
}  // namespace slipway::passes

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo
llvmGetPassPluginInfo() {  // NOLINT(*-identifier-naming)
  return {LLVM_PLUGIN_API_VERSION, "slipway-speed", SLIPWAY_VERSION, slipway::passes::register_steps};
}
