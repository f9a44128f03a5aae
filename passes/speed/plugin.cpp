// The plugin that makes kernels faster. Results are the same without it.
#include "passes/common/plugin.h"

#include <llvm/Transforms/IPO/FunctionAttrs.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/IPO/Inliner.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>

#include "passes/speed/speed.h"

namespace slipway::passes {
namespace {

using namespace llvm;

constexpr std::array all{&fuse_flang_regions,
                         &flatten_functions,
                         &lift_thread_limits,
                         &merge_reductions,
                         &fuse_combined_loops,
                         &count_flang_loops,
                         &spread_teams_over_threads,
                         &spread_threads_over_lanes,
                         &hand_results_to_host,
                         &pass_captures_by_value,
                         &count_worksharing_loops,
                         &describe_inner_loops,
                         &inline_constructs,
                         &note_need_of_threads,
                         &place_team_locals,
                         &convert_to_spmd,
                         &call_regions_directly,
                         &drop_needless_launch_bounds,
                         &expose_runtime,
                         &promote_slots,
                         &settle_shared_locals,
                         &registerise_small_arrays,
                         &specialise_for_disjoint_arrays,
                         &speed_up_divisions,
                         &describe_kernels,
                         &merge_adjacent_barriers,
                         &use_native_atomics,
                         &make_room_for_loads};

void add_compile_steps(ModulePassManager& passes, OptimizationLevel level) {
  if (level == OptimizationLevel::O0) return;
  passes.addPass(Steps({&fuse_flang_regions}, is_flang_gpu_module));
  passes.addPass(SplitFlangStructures());
  passes.addPass(Steps({&flatten_functions, &lift_thread_limits, &merge_reductions, &fuse_combined_loops}));
  passes.addPass(Steps({&count_flang_loops}, is_flang_gpu_module));
  passes.addPass(Steps({&spread_teams_over_threads, &spread_threads_over_lanes, &hand_results_to_host,
                        &pass_captures_by_value, &count_worksharing_loops, &describe_inner_loops}));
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
  // The default traits hold for any kernel.
  if (level == OptimizationLevel::O0) return;
  passes.addPass(Steps({&inline_constructs}));
  passes.addPass(GlobalDCEPass());
  passes.addPass(Steps({&note_need_of_threads, &place_team_locals, &convert_to_spmd, &call_regions_directly,
                        &drop_needless_launch_bounds, &expose_runtime}));
  add_inliner(passes, level);
  passes.addPass(Steps({&promote_slots}));
  // With the context known, dead paths go, and with them the last uses of some callees.
  add_inliner(passes, level);
  passes.addPass(Steps({&settle_shared_locals}));
  add_inliner(passes, level);
  passes.addPass(Steps({&promote_slots}));
  passes.addPass(createModuleToFunctionPassAdaptor(quick_simplification()));
  passes.addPass(GlobalDCEPass());
  passes.addPass(createModuleToFunctionPassAdaptor(
      builder.buildFunctionSimplificationPipeline(level, ThinOrFullLTOPhase::FullLTOPostLink)));
  passes.addPass(Steps(
      {&registerise_small_arrays, &specialise_for_disjoint_arrays, &speed_up_divisions, &describe_kernels}));
}

struct UnrollingAdvice : PassInfoMixin<UnrollingAdvice> {
  static PreservedAnalyses run(Loop& loop, LoopAnalysisManager&, LoopStandardAnalysisResults& results,
                               LPMUpdater&) {
    if (is_gpu_module(*loop.getHeader()->getModule())) unroll_over_private_arrays(loop, results.SE);
    return PreservedAnalyses::all();
  }
};

void register_steps(PassBuilder& builder) {
  if (!register_names(builder, all)) return;
  builder.registerPipelineParsingCallback([](StringRef name, LoopPassManager& passes, auto) {
    if (name != "slipway-unroll-over-private-arrays") return false;
    passes.addPass(UnrollingAdvice());
    return true;
  });
  builder.registerLateLoopOptimizationsEPCallback(
      [](LoopPassManager& passes, OptimizationLevel) { passes.addPass(UnrollingAdvice()); });
  builder.registerPipelineStartEPCallback(add_compile_steps);
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [&builder](ModulePassManager& passes, OptimizationLevel level) {
        add_link_steps(builder, passes, level);
      });
  builder.registerFullLinkTimeOptimizationLastEPCallback([](ModulePassManager& passes, OptimizationLevel) {
    passes.addPass(Steps({&merge_adjacent_barriers, &use_native_atomics, &make_room_for_loads}));
  });
}

}  // namespace
}  // namespace slipway::passes

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo
llvmGetPassPluginInfo() {  // NOLINT(*-identifier-naming)
  return {LLVM_PLUGIN_API_VERSION, "slipway-speed", SLIPWAY_VERSION, slipway::passes::register_steps};
}
