// Brings Flang's kernels into the form that Clang's have, which the other passes and the runtime know. Flang
// also calls kernels SPMD whose sequential code has no guards.
#include <llvm/Analysis/CFG.h>

#include "passes/common/calls.h"
#include "passes/common/compilers.h"
#include "passes/common/inlining.h"
#include "passes/common/kernels.h"
#include "passes/common/regions.h"
#include "passes/repair/repairs.h"
#include "protocol/schedule.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// __kmpc_{for,distribute,distribute_for}_static_loop(ident, body, context, iterations, ...) becomes a loop
// around body(index, context). Flang 22 never passes a chunk size.
void expand_loop(CallInst& call) {
  using enum protocol::Schedule;
  const bool among_teams = calls(call, Runtime::flang_distribute_loop);
  const auto schedule = among_teams                            ? distribute_blocks
                        : calls(call, Runtime::flang_for_loop) ? static_chunked
                                                               : whole_grid;
  Function& function = *call.getFunction();
  Value* ident = call.getArgOperand(0);
  Value* iterations = call.getArgOperand(3);
  Type* type = iterations->getType();
  Constant* one = ConstantInt::get(type, 1);

  IRBuilder<> builder(&function.getEntryBlock().front());
  const auto variable = [&](Type* held) {
    return builder.CreateAddrSpaceCast(builder.CreateAlloca(held), builder.getPtrTy());
  };
  const auto [has_last, lower, upper, stride] =
      std::array{variable(builder.getInt32Ty()), variable(type), variable(type), variable(type)};
  BasicBlock* before = call.getParent();
  BasicBlock* after = before->splitBasicBlock(&call);
  const auto block = [&] { return BasicBlock::Create(call.getContext(), "", &function, after); };
  const auto [start, header, body, end] = std::array{block(), block(), block(), block()};
  before->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(before);
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  builder.CreateCondBr(builder.CreateIsNull(iterations), after, start);

  builder.SetInsertPoint(start);
  builder.CreateStore(ConstantInt::get(type, 0), lower);
  builder.CreateStore(builder.CreateSub(iterations, one), upper);
  call_runtime(builder, among_teams ? Runtime::distribute_init : Runtime::for_init,
               {ident, builder.getInt32(0), builder.getInt32(std::to_underlying(schedule)), has_last, lower,
                upper, stride, one, one});
  Value* first = builder.CreateLoad(type, lower);
  Value* step = among_teams ? static_cast<Value*>(one) : builder.CreateLoad(type, stride);
  Value* bound = among_teams ? builder.CreateAdd(builder.CreateLoad(type, upper), one) : iterations;
  builder.CreateBr(header);

  builder.SetInsertPoint(header);
  PHINode* index = builder.CreatePHI(type, 2);
  builder.CreateCondBr(builder.CreateICmpULT(index, bound), body, end);
  builder.SetInsertPoint(body);
  builder.CreateCall(cast<Function>(call.getArgOperand(1)), {index, call.getArgOperand(2)});
  index->addIncoming(first, start);
  index->addIncoming(builder.CreateAdd(index, step), body);
  builder.CreateBr(header);

  builder.SetInsertPoint(end);
  call_runtime(builder, among_teams ? Runtime::distribute_fini : Runtime::for_fini,
               {ident, builder.getInt32(0)});
  builder.CreateBr(after);
  auto* threads = dyn_cast<CallInst>(call.getArgOperand(4));
  call.eraseFromParent();
  if (threads != nullptr && threads->use_empty()) threads->eraseFromParent();
}

// Only those that start a function count as part of its frame.
void hoist_variables(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if (auto* variable = dyn_cast<AllocaInst>(&instruction); variable != nullptr &&
                                                             isa<Constant>(variable->getArraySize()) &&
                                                             variable != &function.getEntryBlock().front())
      move_before(*variable, function.getEntryBlock().front());
}

// The callbacks would hand the address of one thread's array to another.
void refuse_array_reductions(Module& module) {
  for (const Runtime id : {Runtime::parallel_reduce, Runtime::teams_reduce})
    for (const CallInst* call : calls_in(module, id)) {
      SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> loops;
      if (const Function* combiner = Reduction::of(*call)->combiner())
        FindFunctionBackedges(*combiner, loops);
      if (!loops.empty())
        return module.getContext().emitError(
            "Flang 22 cannot reduce an array on a GPU; reduce scalars, or use atomic updates");
    }
}

void expand(Module& module) {
  refuse_array_reductions(module);
  for (Function& function : module) hoist_variables(function);
  for (const Runtime id :
       {Runtime::flang_distribute_loop, Runtime::flang_for_loop, Runtime::flang_combined_loop})
    for (CallInst* call : calls_in(module, id)) expand_loop(*call);
  for (Function& function : module) {
    // Flang copies a kernel's launch bounds to the functions that it outlines.
    if (!is_kernel(function)) function.removeFnAttr("nvvm.maxntid");
    // Barriers and shuffles must not be moved or duplicated, and Fortran has no exceptions.
    if (!function.isIntrinsic()) function.setConvergent(), function.setDoesNotThrow();
    // Flang promises that no procedure keeps a dummy argument's address, but its workers are handed it.
    if (!function.isIntrinsic() && !is_flang_runtime(function))
      for (Argument& parameter : function.args()) parameter.removeAttr(no_capture_attribute);
  }
  for (Function* kernel : kernels_of(module))
    if (mode_of(*kernel) == protocol::ExecutionMode::converted)
      Environment::of(*kernel)->set_mode(protocol::ExecutionMode::generic);
  for_each_definition(module, flatten);
}

}  // namespace

const Pass expand_flang_constructs{"slipway-expand-flang-constructs", expand};

}  // namespace slipway::passes
