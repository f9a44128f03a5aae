// Steps that change no result whatever the program: inlining, and the limits that OpenMP leaves to the
// implementation.
#include <llvm/Transforms/Utils/Cloning.h>

#include "passes/common/calls.h"
#include "passes/common/compilers.h"
#include "passes/common/inlining.h"
#include "passes/common/kernels.h"
#include "passes/common/regions.h"
#include "passes/speed/speed.h"

namespace slipway::passes {

using namespace llvm;
using protocol::ExecutionMode;

namespace {

void flatten_all(Module& module) {
  for_each_definition(module, [](Function& function) {
    if (!function.hasOptNone() && !is_vendor_math(function)) flatten(function);
  });
}

// A stated limit of 128 looks the same here, but the host passes it to every launch.
void lift_limits(Module& module) {
  for (Function* kernel : optimised_kernels(module))
    if (auto environment = Environment::of(*kernel); environment->max_threads() == clang_default_thread_limit)
      environment->set_max_threads(
          environment->mode() == ExecutionMode::spmd ? std::int64_t{protocol::loop_team_threads} : -1);
}

SmallVector<CallInst*> calls_worth_inlining(Function& function) {
  constexpr unsigned most_added_instructions = 5000;
  SmallVector<CallInst*> sites;
  if (!is_program(function) || is_region_body(function) ||
      (calls_in(function, Runtime::parallel).empty() && calls_in(function, Runtime::for_init).empty()))
    return sites;
  for (User* user : function.users())
    if (auto* call = dyn_cast<CallInst>(user);
        call != nullptr && visible_callee(*call) == &function && !call->getFunction()->hasOptNone())
      sites.push_back(call);
  if (sites.size() > 1 && (sites.size() - 1) * function.getInstructionCount() > most_added_instructions)
    sites.clear();
  return sites;
}

// In a kernel, a construct's context is known, so most of its general form folds away, and the kernel can
// become SPMD. That is worth more than a noinline attribute.
void inline_all(Module& module) {
  const Functions recursive = recursive_functions(module);
  for (bool has_inlined = true; std::exchange(has_inlined, false);)
    for (Function* function : optimised_functions(module)) {
      if (recursive.contains(function)) continue;
      for (CallInst* call : calls_worth_inlining(*function)) {
        InlineFunctionInfo inlining;
        has_inlined |= InlineFunction(*call, inlining).isSuccess();
      }
    }
}

// Given a bound, ptxas spends registers as if one block were all that had to fit.
void drop_bounds(Module& module) {
  for (Function* kernel : kernels_of(module))
    if (const auto environment = Environment::of(*kernel);
        environment && is_nvptx(module) && environment->max_block_threads() <= protocol::loop_team_threads)
      set_nvptx_launch_bound(*kernel, 0);
}

}  // namespace

const Pass flatten_functions{"slipway-flatten-functions", flatten_all};
const Pass lift_thread_limits{"slipway-lift-thread-limits", lift_limits};
const Pass inline_constructs{"slipway-inline-constructs", inline_all};
const Pass drop_needless_launch_bounds{"slipway-drop-needless-launch-bounds", drop_bounds};

}  // namespace slipway::passes
