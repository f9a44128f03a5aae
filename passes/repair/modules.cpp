// Steps that change how a module is treated, and not what it does.
#include <llvm/Analysis/LoopInfo.h>

#include <bit>

#include "passes/common/calls.h"
#include "passes/common/inlining.h"
#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"
#include "protocol/driver.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// LLVM's OpenMPOpt runs on any module with this flag. On device code it loses stores, and the results of
// recursive calls. The speed passes do its useful jobs.
void drop_openmp_flag(Module& module) {
  if (module.getModuleFlag("openmp-device") == nullptr) return;
  NamedMDNode* flags = module.getModuleFlagsMetadata();
  SmallVector<MDNode*> kept(flags->operands());
  erase_if(kept,
           [](const MDNode* flag) { return cast<MDString>(flag->getOperand(1))->getString() == "openmp"; });
  flags->clearOperands();
  for (MDNode* flag : kept) flags->addOperand(flag);
}

// Only the threads that run the kernel's own code may touch its variables.
void start_with(CallInst& init) {
  BasicBlock& own_code = *init.getParent()->getTerminator()->getSuccessor(0);
  Instruction& first = own_code.front();
  for (Instruction& early : make_early_inc_range(make_range(init.getParent()->begin(), init.getIterator())))
    if (!isa<AllocaInst>(early.stripPointerCasts())) move_before(early, first);
}

// Clang 19 does not say that threads meet in some runtime functions, so LLVM would move a shuffle to the
// lanes that use its result.
void mark_meetings(Module& module) {
  for (Function& function : module)
    if (const RuntimeFunction* row = runtime_function(function); row != nullptr && row->is_convergent())
      function.setConvergent();
}

// Afterwards each kernel holds its own sequential code, and each parallel region is one function.
void prepare(Module& module) {
  mark_meetings(module);
  for_each_definition(module, inline_outlined_regions);
  for (Function* kernel : kernels_of(module)) {
    if (auto environment = Environment::of(*kernel)) {
      // Clang's launch bound leaves no room for a generic kernel's main warp.
      environment->set_mode(environment->mode());
      CallInst& init = *only_call_in(*kernel, Runtime::target_init);
      init.setArgOperand(1, kernel->getArg(0));
      start_with(init);
    } else {
      IRBuilder<> builder(&*kernel->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      call_runtime(builder, Runtime::begin_bare_kernel);
    }
  }
}

// A GPU thread has no vector unit, so every `simd` loop would only earn a warning that no flag can silence at
// link time.
void drop_demands(Module& module) {
  for (Function& function : module)
    for (BasicBlock& block : function)
      if (MDNode* loop = block.getTerminator()->getMetadata(LLVMContext::MD_loop);
          loop != nullptr && findOptionMDForLoopID(loop, "llvm.loop.vectorize.enable") != nullptr)
        block.getTerminator()->setMetadata(
            LLVMContext::MD_loop,
            makePostTransformationMetadata(module.getContext(), loop, {"llvm.loop.vectorize."}, {}));
}

void mark_definitions(Module& module) {
  for (Function& function : module)
    if (!function.isDeclaration()) mark_as_program(function);
}

// A speed pass may have changed how a kernel must be launched when it was compiled. So every link tells the
// host.
void add_traits(Module& module) {
  for (Function* kernel : kernels_of(module)) {
    const protocol::KernelTraits traits = traits_of(*kernel);
    const auto words = std::bit_cast<std::array<std::uint64_t, sizeof traits / 8>>(traits);
    Constant* contents = ConstantDataArray::get(module.getContext(), words);
    auto* global = new GlobalVariable(module, contents->getType(), true, GlobalValue::ExternalLinkage,
                                      contents, kernel->getName() + protocol::kernel_traits_suffix);
    global->setVisibility(GlobalValue::ProtectedVisibility);
  }
}

// Only the link's options tell real code from the virtual GPU's.
void refuse_link(Module& module) {
  if (const char* refusal = std::getenv(protocol::refusal_variable))
    module.getContext().emitError(
        Twine("the objects have device code, so the link needs their architecture\n") + refusal);
}

}  // namespace

const Pass refuse_without_device{"slipway-refuse-without-device", refuse_link};
const Pass retire_openmp_opt{"slipway-retire-openmp-opt", drop_openmp_flag};
const Pass prepare_kernels{"slipway-prepare-kernels", prepare};
const Pass drop_vectorisation_demands{"slipway-drop-vectorisation-demands", drop_demands};
const Pass mark_program{"slipway-mark-program", mark_definitions};
const Pass publish_traits{"slipway-publish-traits", add_traits};

}  // namespace slipway::passes
