#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr StringLiteral lookup_name = "__llvm_omp_indirect_call_lookup";

// Clang gives each indirect function a constant, named like a kernel, that holds its address.
bool has_indirect_functions(const Module& module) {
  return any_of(module.globals(), [](const GlobalVariable& global) {
    return global.getName().starts_with("__omp_offloading_") && global.hasInitializer() &&
           isa<Function>(global.getInitializer());
  });
}

// Clang 23's kernels are machine code by the time of the link, which then holds only our runtime.
bool serves_machine_code(Module& module) {
  const Function* start = module.getFunction("__kmpc_target_init");
  return start != nullptr && !start->isDeclaration() && !start->hasLocalLinkage() &&
         calls_to(module, start->getName()).empty();
}

}  // namespace

void prepare_kernels(Module& module) {
  for (Function* kernel : kernels_of(module)) {
    // With this, the optimiser takes the limit for the size of every launch.
    kernel->removeFnAttr("omp_target_thread_limit");
    auto environment = Environment::of(*kernel);
    if (!environment) {
      IRBuilder<> builder(&*kernel->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      builder.CreateCall(runtime_function(module, "__slipway_begin_bare_kernel", builder.getVoidTy(), {}));
    } else if (environment->mode() == protocol::ExecutionMode::generic && environment->max_threads() > 0) {
      environment->set_max_threads(environment->max_threads(), lane_count(module));
    }
  }
}

void drop_vectorisation_demands(Module& module) {
  for (Function& function : module)
    for (BasicBlock& block : function)
      if (MDNode* loop = block.getTerminator()->getMetadata(LLVMContext::MD_loop);
          loop != nullptr && findOptionMDForLoopID(loop, "llvm.loop.vectorize.enable") != nullptr)
        block.getTerminator()->setMetadata(
            LLVMContext::MD_loop,
            makePostTransformationMetadata(module.getContext(), loop, {"llvm.loop.vectorize."}, {}));
}

void loosen_attributes(Module& module) {
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    // When the optimiser replaces a pointer parameter by the one global that it is given, it keeps the
    // promise that only parameters are written, and then deletes the call.
    const MemoryEffects effects = function.getMemoryEffects();
    function.setMemoryEffects(effects |
                              MemoryEffects(IRMemLocation::Other, effects.getModRef(IRMemLocation::ArgMem)));
    // It also adds writeonly to some routines' parameters, which clashes with readnone.
    if (function.getName().starts_with("omp_"))
      for (Argument& parameter : function.args()) parameter.removeAttr(Attribute::ReadNone);
  }
}

void refuse_unrepaired_heap_calls(Module& module) {
  // The runtime's own function stays visible only if another object calls it.
  if (const Function* allocator = module.getFunction("malloc");
      serves_machine_code(module) && allocator != nullptr && !allocator->hasLocalLinkage())
    report_fatal_error("device code from Clang 23 cannot call malloc or new; build the program with Clang 22",
                       /*gen_crash_diag=*/false);
}

void inline_wide_invocations(Module& module) {
  if (serves_machine_code(module)) return;
  for (Function& function : module)
    if (function.getName().starts_with("_ZN7slipway6device16invoke_with_many")) {
      function.removeFnAttr(Attribute::NoInline);
      function.addFnAttr(Attribute::AlwaysInline);
    }
}

void translate_indirect_calls(Module& module) {
  SmallVector<CallBase*> calls;
  for (Function& function : module)
    for (Instruction& instruction : instructions(function))
      if (auto* call = dyn_cast<CallBase>(&instruction); call != nullptr && call->isIndirectCall())
        calls.push_back(call);
  for (CallBase* call : calls) {
    Type* pointer = call->getCalledOperand()->getType();
    IRBuilder<> builder(call);
    call->setCalledOperand(builder.CreateCall(runtime_function(module, lookup_name, pointer, {pointer}),
                                              call->getCalledOperand()));
  }
}

void drop_needless_translations(Module& module) {
  if (has_indirect_functions(module)) return;
  for (CallInst* lookup : calls_to(module, lookup_name)) {
    lookup->replaceAllUsesWith(lookup->getArgOperand(0));
    lookup->eraseFromParent();
  }
}

}  // namespace slipway::passes
