// Clang passes a parallel region every variable by reference. So a team's counters, bounds and pointers
// all leave the stack, and each change to one costs barriers. A scalar that regions only read can go
// by value instead.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "passes/speed/transforms.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// Each store that puts a variable's address among a region's captures, and the parameter that receives it.
using Captures = MapVector<StoreInst*, Argument*>;

Captures captures_in(Function& function) {
  Captures captures;
  for (CallInst* parallel : calls_in(function, parallel_entry)) {
    auto* body = dyn_cast<Function>(parallel->getArgOperand(body_argument));
    const SmallVector<StoreInst*> stores = capturing_stores(*parallel);
    // Besides this call, only the workers' entry point may name the body.
    if (body == nullptr || !body->hasLocalLinkage() || body->hasOptNone() || body->hasNUsesOrMore(3) ||
        body->arg_size() != parameters_before_captures + stores.size())
      continue;
    flatten(*body);
    for (const auto& [index, store] : enumerate(stores)) {
      if (store == nullptr) continue;
      move_before(*store, *parallel);  // The region's clauses may still change the variable.
      captures[store] = body->getArg(parameters_before_captures + index);
    }
  }
  return captures;
}

bool is_only_read_by_regions(const CallInst& variable, const Captures& captures) {
  const auto is_harmless = [&](const Use& use) {
    const Argument* parameter = captures.lookup(dyn_cast<StoreInst>(use.getUser()));
    return callee_name(*use.getUser()).ends_with("_free_shared") ||
           (use.get() == &variable && parameter != nullptr && !may_be_written(*parameter));
  };
  return !escapes(variable, is_harmless);
}

// The value travels in the place of the pointer, and the region makes its own variable of it.
void pass_value(StoreInst& capture, Argument& parameter, std::uint64_t bytes) {
  IRBuilder<> builder(&capture);
  Type* pointer = parameter.getType();
  const bool holds_pointer = any_of(
      parameter.users(), [&](const User* user) { return isa<LoadInst>(user) && user->getType() == pointer; });
  Type* bits = holds_pointer ? pointer : builder.getIntNTy(bytes * CHAR_BIT);
  Value* value = builder.CreateFreeze(builder.CreateAlignedLoad(bits, capture.getValueOperand(), Align(1)));
  capture.setOperand(0, bits == pointer ? value : builder.CreateIntToPtr(value, pointer));

  Function& body = *parameter.getParent();
  builder.SetInsertPoint(&body.getEntryBlock().front());
  builder.SetCurrentDebugLocation({});
  AllocaInst* own = builder.CreateAlloca(bits);
  own->setAlignment(Align(sizeof(void*)));
  builder.SetInsertPoint(body.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  parameter.replaceAllUsesWith(builder.CreateAddrSpaceCast(own, pointer));
  builder.CreateStore(bits == pointer ? &parameter : builder.CreatePtrToInt(&parameter, bits), own);
  body.setAttributes(body.getAttributes().removeParamAttributes(body.getContext(), parameter.getArgNo()));
}

void pass_scalars_by_value(Function& function) {
  promote_variables(function);
  const Captures captures = captures_in(function);
  for (CallInst* variable : calls_in(function, "__")) {
    if (!callee_name(*variable).ends_with("_alloc_shared")) continue;
    const std::uint64_t bytes = constant_argument(*variable, 0).value_or(0);
    if (!has_single_bit(bytes) || bytes > sizeof(void*) || !is_only_read_by_regions(*variable, captures))
      continue;
    for (const auto& [store, parameter] : captures)
      if (store->getValueOperand() == variable) {
        report(*store, "the parallel region takes a variable that it only reads by value");
        pass_value(*store, *parameter, bytes);
      }
    move_to_stack(*variable, bytes);
  }
  promote_variables(function);
}

}  // namespace

void pass_captures_by_value(Module& module) {
  // Flattening a body erases the functions that it called.
  SmallVector<WeakVH> forkers;
  for (CallInst* parallel : calls_to(module, parallel_entry))
    if (!is_contained(forkers, parallel->getFunction())) forkers.emplace_back(parallel->getFunction());
  for (Value* forker : forkers)
    if (auto* function = cast_or_null<Function>(forker); function != nullptr && !function->hasOptNone())
      pass_scalars_by_value(*function);
}

}  // namespace slipway::passes
