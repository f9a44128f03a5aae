// A pointer that the host took to a `declare target indirect` function may be called on the device
// (OpenMP 5.2 section 7.8.3), but Clang calls the host's address. So each call through a pointer looks it up
// first.
#include "passes/common/compilers.h"
#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

void translate(Module& module) {
  SmallVector<CallBase*> indirect;
  for (Function& function : module)
    for (Instruction& instruction : instructions(function))
      if (auto* call = dyn_cast<CallBase>(&instruction); call != nullptr && call->isIndirectCall())
        indirect.push_back(call);
  for (CallBase* call : indirect) {
    IRBuilder<> builder(call);
    call->setCalledOperand(call_runtime(builder, Runtime::indirect_lookup, {call->getCalledOperand()}));
  }
}

// Only the link can tell that the program has no such function.
void drop_if_needless(Module& module) {
  if (any_of(module.globals(), holds_indirect_function)) return;
  for (CallInst* lookup : calls_in(module, Runtime::indirect_lookup)) {
    lookup->replaceAllUsesWith(lookup->getArgOperand(0));
    lookup->eraseFromParent();
  }
}

}  // namespace

const Pass translate_indirect_calls{"slipway-translate-indirect-calls", translate};
const Pass drop_needless_translations{"slipway-drop-needless-translations", drop_if_needless};

}  // namespace slipway::passes
