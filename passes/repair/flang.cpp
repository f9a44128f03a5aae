// Brings Flang's kernels into the form that Clang's have, which the optimiser, the speed passes and the
// runtime know. Flang leaves shared locals on the stack, and calls kernels SPMD whose sequential code has no
// guards.
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "passes/common/static_init.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// __kmpc_{for,distribute,distribute_for}_static_loop(ident, body, context, iterations, ...) becomes a loop
// around body(index, context). Flang 22 never passes a chunk size.
void expand_loop(CallInst& call) {
  const bool among_teams = callee_name(call).starts_with("__kmpc_distribute_static");
  const std::int64_t schedule = among_teams                                   ? distribute_blocks
                                : callee_name(call).starts_with("__kmpc_for") ? static_chunked
                                                                              : whole_grid;
  const std::string prefix = among_teams ? "__kmpc_distribute_static_" : "__kmpc_for_static_";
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
  call_runtime(
      builder, prefix + (type->isIntegerTy(32) ? "init_4u" : "init_8u"), builder.getVoidTy(),
      {ident, builder.getInt32(0), builder.getInt32(schedule), has_last, lower, upper, stride, one, one});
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
  call_runtime(builder, prefix + "fini", builder.getVoidTy(), {ident, builder.getInt32(0)});
  builder.CreateBr(after);
  auto* threads = dyn_cast<CallInst>(call.getArgOperand(4));
  call.eraseFromParent();
  if (threads != nullptr && threads->use_empty()) threads->eraseFromParent();
}

// What a generic kernel's workers call. Flang's regions have one capture, or none.
void add_worker_entry(CallInst& parallel) {
  auto* body = cast<Function>(parallel.getArgOperand(body_argument));
  IRBuilder<> builder(parallel.getContext());
  Function* entry = Function::Create(
      FunctionType::get(builder.getVoidTy(), {builder.getInt16Ty(), builder.getInt32Ty()}, false),
      GlobalValue::InternalLinkage, body->getName() + "_omp_outlined_wrapper", parallel.getModule());
  entry->addFnAttrs(AttrBuilder(parallel.getContext(), body->getAttributes().getFnAttrs()));
  builder.SetInsertPoint(BasicBlock::Create(parallel.getContext(), "", entry));
  Type* pointer = builder.getPtrTy();
  Value* thread = builder.CreateAlloca(builder.getInt32Ty());
  Value* captures = builder.CreateAddrSpaceCast(builder.CreateAlloca(pointer), pointer);
  builder.CreateStore(entry->getArg(1), thread);
  call_runtime(builder, "__kmpc_get_shared_variables", builder.getVoidTy(), {captures});
  SmallVector<Value*> arguments(parameters_before_captures, builder.CreateAddrSpaceCast(thread, pointer));
  if (body->arg_size() > arguments.size())
    arguments.push_back(builder.CreateLoad(pointer, builder.CreateLoad(pointer, captures)));
  builder.CreateCall(body, arguments);
  builder.CreateRetVoid();
  parallel.setArgOperand(body_argument + 1, entry);
}

bool may_reach_workers(const AllocaInst& variable) {
  const auto stays = [](const Use& use) {
    const StringRef callee = callee_name(*use.getUser());
    return callee.starts_with("__kmpc_") || callee.starts_with("_Fortran");
  };
  return escapes(variable, stays);
}

// Only the thread that runs a kernel's sequential code may allocate, so its first stores must wait until
// then.
Instruction* start_of_sequential_code(Function& function) {
  const auto inits = calls_in(function, "__kmpc_target_init");
  if (inits.empty()) return &*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  BasicBlock& sequential = *inits.front()->getParent()->getTerminator()->getSuccessor(0);
  Instruction& first = sequential.front();
  for (Instruction& early :
       make_early_inc_range(make_range(function.getEntryBlock().begin(), inits.front()->getIterator())))
    if (!isa<AllocaInst>(early)) move_before(early, first);
  return &sequential.front();
}

void share_locals(Function& function) {
  SmallVector<AllocaInst*> variables;
  for (Instruction& instruction : instructions(function))
    if (auto* variable = dyn_cast<AllocaInst>(&instruction);
        variable != nullptr && may_reach_workers(*variable))
      variables.push_back(variable);
  SmallVector<Instruction*> ends;
  for (Instruction& instruction : instructions(function))
    if (is_kernel(function) ? callee_name(instruction) == "__kmpc_target_deinit"
                            : isa<ReturnInst>(instruction))
      ends.push_back(&instruction);

  IRBuilder<> builder(start_of_sequential_code(function));
  Instruction* start = call_runtime(builder, "llvm.donothing", builder.getVoidTy());
  for (AllocaInst* variable : variables) {
    if (!variable->isStaticAlloca() && !variable->getParent()->isEntryBlock())
      return function.getContext().emitError(
          variable, "a parallel region may share this automatic array; give it a constant size");
    builder.SetInsertPoint(variable->isStaticAlloca() ? start : variable);
    Value* bytes = builder.CreateMul(
        builder.CreateZExt(variable->getArraySize(), builder.getInt64Ty()),
        builder.getInt64(function.getDataLayout().getTypeAllocSize(variable->getAllocatedType())));
    CallInst* storage = call_runtime(builder, "__kmpc_alloc_shared", builder.getPtrTy(), {bytes});
    storage->addRetAttr(
        Attribute::getWithAlignment(function.getContext(), Align(protocol::shared_alignment)));
    replace_variable(*variable, *storage);
    for (Instruction*& end : ends) {
      builder.SetInsertPoint(end);
      end = call_runtime(builder, "__kmpc_free_shared", builder.getVoidTy(), {storage, bytes});
    }
  }
  start->eraseFromParent();
}

// Only those that start a function count as part of its frame.
void hoist_variables(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if (auto* variable = dyn_cast<AllocaInst>(&instruction); variable != nullptr &&
                                                             isa<Constant>(variable->getArraySize()) &&
                                                             variable != &function.getEntryBlock().front())
      move_before(*variable, function.getEntryBlock().front());
}

// A procedure of another file may have a parallel region too.
bool may_fork(Function& function) {
  return any_of(reachable_from(function, Follow::calls), [](const Function* callee) {
    const StringRef name = callee->getName();
    return name == parallel_entry ||
           (callee->isDeclaration() && (name.starts_with("_Q") || name.ends_with("_")));
  });
}

// The callbacks would hand the address of one thread's array to another.
void refuse_array_reductions(Module& module) {
  for (Function& function : module) {
    SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> loops;
    if (function.getName().contains("omp$reduction$reduction_func")) FindFunctionBackedges(function, loops);
    if (!loops.empty())
      return module.getContext().emitError(
          "Flang 22 cannot reduce an array on a GPU; reduce scalars, or use atomic updates");
  }
}

}  // namespace

void expand_flang_constructs(Module& module) {
  refuse_array_reductions(module);
  for (Function& function : module) {
    hoist_variables(function);
    for (CallInst* call : calls_in(function, "__kmpc_"))
      if (callee_name(*call).contains("_static_loop_")) expand_loop(*call);
    // Flang copies a kernel's launch bounds to the functions that it outlines.
    if (!is_kernel(function)) function.removeFnAttr("nvvm.maxntid");
    // Barriers and shuffles must not be moved or duplicated, and Fortran has no exceptions.
    if (!function.isIntrinsic()) function.setConvergent(), function.setDoesNotThrow();
  }
  for (Function* kernel : kernels_of(module))
    if (auto environment = Environment::of(*kernel);
        environment && environment->mode() == protocol::ExecutionMode::converted)
      environment->make_generic();
  for (const WeakVH& function : SmallVector<WeakVH>(make_pointer_range(module)))
    if (function != nullptr && !cast<Function>(function)->isDeclaration()) flatten(*cast<Function>(function));
}

void share_flang_locals(Module& module) {
  // Flang promises that no procedure keeps a dummy argument's address, but its workers are handed it.
  for (Function& function : module)
    if (may_fork(function))
      for (Argument& parameter : function.args()) parameter.removeAttr(no_capture_attribute);
  for (Function* function : to_vector(make_pointer_range(module))) {
    const auto environment = is_kernel(*function) ? Environment::of(*function) : std::nullopt;
    // The outlined functions that remain are the bodies of parallel regions, and a region in one runs alone.
    if (function->isDeclaration() || is_outlined(*function) ||
        (environment && environment->mode() == protocol::ExecutionMode::spmd))
      continue;
    if (may_fork(*function)) share_locals(*function);
    for (CallInst* parallel : calls_in(*function, parallel_entry))
      if (isa<ConstantPointerNull>(parallel->getArgOperand(body_argument + 1))) add_worker_entry(*parallel);
  }
}

}  // namespace slipway::passes
