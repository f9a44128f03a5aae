// The plugin that keeps results right. The wrappers always load it.
#include "passes/common/plugin.h"

#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>

#include "passes/repair/repairs.h"

namespace slipway::passes {
namespace {

using namespace llvm;

constexpr std::array all{&retire_openmp_opt,
                         &copy_struct_arguments,
                         &keep_allocated_locals_private,
                         &rebuild_reductions,
                         &expand_flang_constructs,
                         &move_automatic_arrays,
                         &prepare_kernels,
                         &track_conditional_lastprivates,
                         &count_scan_rounds,
                         &demote_spmd_kernels,
                         &add_worker_entries,
                         &move_large_locals,
                         &serialise_locked_code,
                         &drop_vectorisation_demands,
                         &protect_simd_privates,
                         &call_vendor_math,
                         &translate_indirect_calls,
                         &mark_program,
                         &refuse_without_device,
                         &name_missing_fortran_routines,
                         &drop_needless_translations,
                         &share_locals,
                         &publish_traits,
                         &suit_back_end};

void before_compiling(ModulePassManager& passes, OptimizationLevel) {
  passes.addPass(Steps({&retire_openmp_opt}, is_any_module));
  passes.addPass(Steps({&copy_struct_arguments, &keep_allocated_locals_private, &rebuild_reductions}));
  passes.addPass(Steps({&expand_flang_constructs}, is_flang_gpu_module));
  passes.addPass(SplitFlangStructures());
  passes.addPass(Steps({&move_automatic_arrays}, is_flang_gpu_module));
  passes.addPass(Steps({&prepare_kernels}));
  passes.addPass(Steps({&track_conditional_lastprivates}, is_any_module));
  passes.addPass(Steps({&count_scan_rounds, &demote_spmd_kernels, &add_worker_entries, &move_large_locals,
                        &serialise_locked_code, &drop_vectorisation_demands}));
}

// By now most calls through pointers that can be resolved have been.
void after_compiling(ModulePassManager& passes) {
  passes.addPass(Steps({&call_vendor_math}, is_flang_gpu_module));
  passes.addPass(Steps({&translate_indirect_calls, &mark_program}));
}

void before_linking(ModulePassManager& passes, OptimizationLevel) {
  passes.addPass(Steps({&refuse_without_device, &retire_openmp_opt, &name_missing_fortran_routines,
                        &drop_needless_translations, &share_locals}));
}

void after_linking(ModulePassManager& passes, OptimizationLevel level) {
  // Until they are inlined, the runtime's entry points have indirect calls and huge frames, and these links
  // have no inliner. It comes last, since the speed passes must see every call of the runtime.
  if (level.getSpeedupLevel() <= 1) {
    passes.addPass(AlwaysInlinerPass());
    passes.addPass(GlobalDCEPass());
  }
  passes.addPass(Steps({&publish_traits, &suit_back_end}));
}

void register_steps(PassBuilder& builder) {
  if (!register_names(builder, all)) return;
  builder.registerPipelineStartEPCallback(before_compiling);
  builder.registerOptimizerEarlyEPCallback([](ModulePassManager& passes, auto...) {
    passes.addPass(Steps({&protect_simd_privates}, is_any_module));
  });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager& passes, auto...) { after_compiling(passes); });
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(before_linking);
  builder.registerFullLinkTimeOptimizationLastEPCallback(after_linking);
}

}  // namespace
}  // namespace slipway::passes

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo
llvmGetPassPluginInfo() {  // NOLINT(*-identifier-naming)
  return {LLVM_PLUGIN_API_VERSION, "slipway-repair", SLIPWAY_VERSION, slipway::passes::register_steps};
}
