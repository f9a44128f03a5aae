// Clang passes a parallel region every variable by reference. So a team's counters, bounds and pointers all
// leave the stack, and each change to one costs barriers. If nothing can write a scalar while the region
// runs, no thread can tell a copy from the shared original (OpenMP 5.2 section 1.4.1), so it goes by value.
#include "passes/common/inlining.h"
#include "passes/common/kernels.h"
#include "passes/common/pointers.h"
#include "passes/common/regions.h"
#include "passes/speed/speed.h"

namespace slipway::passes {

using namespace llvm;

namespace {

struct Capture {
  CallInst* fork;
  StoreInst* store;
  Argument* parameter;
  std::uint64_t bytes = 0;
};
using Captures = SmallVector<Capture>;

Captures read_only_captures(Function& function) {
  Captures captures;
  for (CallInst* call : calls_in(function, Runtime::parallel)) {
    const auto fork = Fork::of(*call);
    const Value* entry = call->getArgOperand(fork_argument::worker_entry);
    const auto is_own = [&](const User* user) {
      return user == call || (isa<CallInst>(user) && cast<CallInst>(user)->getFunction() == entry);
    };
    if (!fork || !fork->body->hasLocalLinkage() || fork->body->hasOptNone() ||
        !all_of(fork->body->users(), is_own))
      continue;
    for (const auto& [index, store] : enumerate(fork->stores))
      if (Argument& parameter = fork->parameter(index);
          parameter.getType()->isPointerTy() && uses_of(parameter).writes.empty())
        captures.push_back({call, store, &parameter});
  }
  return captures;
}

Decision<Captures> decide(Function& function) {
  const Captures candidates = read_only_captures(function);
  Captures chosen;
  for (Capture capture : candidates) {
    const auto* variable = dyn_cast<AllocaInst>(capture.store->getValueOperand()->stripPointerCasts());
    if (variable == nullptr || !variable->isStaticAlloca()) continue;
    capture.bytes = variable->getAllocationSize(function.getDataLayout())->getFixedValue();
    const auto only_reads = [&](const Use& use) {
      return use.getOperandNo() == 0 &&
             any_of(candidates, [&](const Capture& each) { return each.store == use.getUser(); });
    };
    if (has_single_bit(capture.bytes) && capture.bytes <= sizeof(void*) &&
        variable->getAlign() <= sizeof(void*) && !uses_of(*variable, only_reads).escapes())
      chosen.push_back(capture);
  }
  if (chosen.empty()) return does_not_apply();
  return chosen;
}

// The value travels in the place of the pointer, and the region makes its own variable of it.
void pass_value(const Capture& capture) {
  const auto& [fork, store, parameter, bytes] = capture;
  report(*store, "the parallel region takes a variable that it only reads by value");
  move_before(*store, *fork);  // The region's clauses may still change the variable.
  IRBuilder<> builder(store);
  Type* pointer = parameter->getType();
  const bool holds_pointer = any_of(parameter->users(), [&](const User* user) {
    return isa<LoadInst>(user) && user->getType() == pointer;
  });
  Type* bits = holds_pointer ? pointer : builder.getIntNTy(bytes * CHAR_BIT);
  Value* value = builder.CreateFreeze(builder.CreateAlignedLoad(bits, store->getValueOperand(), Align(1)));
  store->setOperand(0, bits == pointer ? value : builder.CreateIntToPtr(value, pointer));

  Function& body = *parameter->getParent();
  AllocaInst* own = add_local(body, bits);
  own->setAlignment(Align(sizeof(void*)));
  builder.SetInsertPoint(body.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  builder.SetCurrentDebugLocation({});
  parameter->replaceAllUsesWith(builder.CreateAddrSpaceCast(own, pointer));
  builder.CreateStore(bits == pointer ? parameter : builder.CreatePtrToInt(parameter, bits), own);
  body.setAttributes(body.getAttributes().removeParamAttributes(body.getContext(), parameter->getArgNo()));
}

void rewrite(const Captures& captures) {
  for_each(captures, pass_value);
  promote_variables(*captures.front().fork->getFunction());
  for (const Capture& capture : captures) promote_variables(*capture.parameter->getParent());
}

}  // namespace

const Pass pass_captures_by_value{"slipway-pass-captures-by-value", [](Module& module) {
                                    transform_each(optimised_functions(module), decide, rewrite);
                                  }};

}  // namespace slipway::passes
