// Clang compiles `teams distribute parallel for` as a loop over chunks that starts a parallel region for
// each:
//
//   distribute_init(&lower, &upper, &stride);
//   for (each chunk) parallel(body, {lower, upper, captures...});
//   teams_reduce(...);
//
//   body: for_init(...); for (each iteration) {...}; parallel_reduce(...);
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "passes/speed/static_loop.h"
#include "passes/speed/transforms.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// Enough to pay for the reciprocals of a collapsed loop, and few enough that neighbouring rows run together.
constexpr unsigned iterations_after_setup = 8;

struct Region {
  CallInst& parallel;
  Function& body;
  SmallVector<Value*> captures;
};

struct CombinedLoop : Region {
  CallInst& distribute;
  BasicBlock& after_chunks;
};

// The kernel's one parallel region, if its body can be called directly.
std::optional<Region> find_region(Function& kernel) {
  const auto parallels = calls_in(kernel, parallel_entry);
  if (parallels.size() != 1) return {};
  CallInst& parallel = *parallels.front();
  auto* body = dyn_cast<Function>(parallel.getArgOperand(body_argument));
  SmallVector<Value*> captures = captures_of(parallel);
  if (body == nullptr || !body->hasOneUse() || is_contained(captures, nullptr) ||
      body->arg_size() != parameters_before_captures + captures.size())
    return {};
  // The optimiser merges equal queries within a function, which must not happen across the region's edge.
  if ((parallel.arg_size() > strict_argument && constant_argument(parallel, strict_argument) != 0) ||
      !calls_in(kernel, "omp_").empty()) {
    report_missed(parallel,
                  "the loop keeps its parallel region: its bounds or clauses depend on the OpenMP runtime");
    return {};
  }
  return Region{parallel, *body, std::move(captures)};
}

std::optional<CombinedLoop> find_combined_loop(Function& kernel) {
  const auto distributes = calls_in(kernel, "__kmpc_distribute_static_init_");
  auto region = distributes.size() == 1 ? find_region(kernel) : std::nullopt;
  if (!region) return {};
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  const Loop* chunks = loops.getLoopFor(region->parallel.getParent());
  if (chunks == nullptr || chunks->getParentLoop() != nullptr || chunks->getExitBlock() == nullptr) return {};
  return CombinedLoop{std::move(*region), *distributes.front(), *chunks->getExitBlock()};
}

// If the region's reductions end in variables private to each thread of the teams region, every thread can
// fold its own result there. The reduction across teams then gathers them all.
void drop_team_reduction(Function& kernel, Function& body, ArrayRef<Value*> captures) {
  const auto reductions = calls_in(body, "__kmpc_nvptx_parallel_reduce_nowait_v2");
  if (reductions.size() != 1 || calls_in(kernel, "__kmpc_nvptx_teams_reduce_nowait_v2").size() != 1) return;
  CallInst& reduction = *reductions.front();
  const BasicBlock* result = result_block(reduction);
  if (result == nullptr) return;

  const auto is_private = [&](const Value* object) {
    if (const auto* parameter = dyn_cast<Argument>(object);
        parameter != nullptr && parameter->getArgNo() - parameters_before_captures < captures.size())
      object = getUnderlyingObject(captures[parameter->getArgNo() - parameters_before_captures], 0);
    return isa<AllocaInst, Constant>(object) && !isa<GlobalVariable>(object);
  };
  const DominatorTree dominators(body);
  for (const Instruction& instruction : instructions(body)) {
    if (!instruction.mayWriteToMemory() || !dominators.dominates(result, instruction.getParent())) continue;
    for (const Value* operand : instruction.operands()) {
      SmallVector<const Value*> objects;
      if (operand->getType()->isPointerTy()) getUnderlyingObjects(operand, objects, nullptr, 0);
      if (!all_of(objects, is_private))
        return report_missed(reduction, "the team reduces on its own: the result is not private to the team");
    }
  }
  report(reduction, "each thread keeps its own partial result until the reduction across teams");
  reduction.replaceAllUsesWith(ConstantInt::get(reduction.getType(), 1));
  reduction.eraseFromParent();
}

bool reads_has_last(const CallInst& init) {
  const Value* flag = getUnderlyingObject(init.getArgOperand(has_last_argument));
  return any_of(instructions(*init.getFunction()), [&](const Instruction& instruction) {
    return isa<LoadInst>(instruction) && getUnderlyingObject(instruction.getOperand(0)) == flag;
  });
}

// Returns whether the thread ran the last iteration.
Value* count_over_grid(Function& kernel, CallInst& init, StaticLoop inner) {
  const bool reduces = !calls_in(kernel, "__kmpc_nvptx_teams_reduce_nowait_v2").empty();
  const bool in_tiles = !reduces && inner.divides_index();
  set_layout(kernel, protocol::Layout::as_written);
  if (in_tiles) kernel.addFnAttr(iterations_attribute, std::to_string(iterations_after_setup));

  Type* type = inner.index_type();
  IRBuilder<> builder(&init.getFunction()->getEntryBlock().front());
  Value* steps = builder.CreateAlloca(ArrayType::get(type, 4));
  builder.SetInsertPoint(&init);
  steps = builder.CreateAddrSpaceCast(steps, builder.getPtrTy());
  Value* iterations = builder.CreateAdd(builder.CreateLoad(type, init.getArgOperand(upper_argument)),
                                        ConstantInt::get(type, 1));
  builder.CreateCall(runtime_function(*kernel.getParent(),
                                      "__slipway_loop_steps_" + std::to_string(type->getIntegerBitWidth()),
                                      builder.getVoidTy(),
                                      {type, builder.getInt32Ty(), builder.getInt32Ty(), builder.getPtrTy()}),
                     {iterations, builder.getInt32(in_tiles), builder.getInt32(0), steps});
  std::array<Value*, 4> fields{};
  for (unsigned index = 0; index < fields.size(); ++index)
    fields.at(index) = builder.CreateLoad(type, builder.CreateConstGEP1_32(type, steps, index));
  const auto [first, step, count, has_last] = fields;
  inner.make_counted(first, step, count, reduces);
  Value* flag = builder.CreateTrunc(has_last, builder.getInt32Ty());
  builder.CreateStore(flag, init.getArgOperand(has_last_argument));
  report(init, "distribute and parallel for became one loop over the whole grid");
  init.eraseFromParent();
  return flag;
}

// Replaces both schedules by one, and returns the same.
Value* stride_over_grid(const CombinedLoop& loop, CallInst& init, StaticLoop inner) {
  Value* flag = count_over_grid(*loop.parallel.getFunction(), init, inner);
  // Every team now has one chunk: the whole loop.
  BasicBlock* tail = loop.parallel.getParent()->splitBasicBlock(loop.parallel.getNextNode());
  cast<BranchInst>(tail->getSinglePredecessor()->getTerminator())->setSuccessor(0, &loop.after_chunks);
  return flag;
}

// Calls the body directly, so that it is optimised with the kernel.
CallInst* call_body(const Region& loop) {
  Module& module = *loop.parallel.getModule();
  IRBuilder<> builder(&loop.parallel.getFunction()->getEntryBlock().front());
  Type* int32 = builder.getInt32Ty();
  Value* thread = builder.CreateAlloca(int32);
  builder.SetInsertPoint(&loop.parallel);
  builder.CreateStore(builder.getInt32(0), thread);
  CallInst* is_member = builder.CreateCall(
      runtime_function(module, "__slipway_enter_combined_loop", int32, {int32, int32}),
      {loop.parallel.getArgOperand(condition_argument), loop.parallel.getArgOperand(threads_argument)});
  is_member->setConvergent();
  builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(builder.CreateIsNotNull(is_member), &loop.parallel, false));
  builder.SetCurrentDebugLocation(loop.parallel.getDebugLoc());
  SmallVector<Value*> arguments(parameters_before_captures,
                                builder.CreateAddrSpaceCast(thread, builder.getPtrTy()));
  for (Value* capture : loop.captures)
    arguments.push_back(
        builder.CreateBitOrPointerCast(capture, loop.body.getArg(arguments.size())->getType()));
  CallInst* call = builder.CreateCall(&loop.body, arguments);
  builder.SetInsertPoint(&loop.parallel);
  builder.CreateCall(runtime_function(module, "__slipway_leave_combined_loop", builder.getVoidTy(), {}));
  loop.parallel.eraseFromParent();
  loop.body.removeParamAttr(0, Attribute::NoAlias);
  loop.body.removeParamAttr(1, Attribute::NoAlias);
  return call;
}

}  // namespace

void fuse_combined_loop(Function& kernel) {
  const auto loop = find_combined_loop(kernel);
  if (!loop) return;
  flatten(loop->body);
  drop_team_reduction(kernel, loop->body, loop->captures);

  const auto inits = calls_in(loop->body, "__kmpc_for_static_init_");
  const auto inner = inits.size() == 1 && has_default_chunk(loop->distribute)
                         ? StaticLoop::match(*inits.front())
                         : std::nullopt;
  if (!inner) report_missed(loop->distribute, "the loop keeps the schedule that the program states");
  const WeakTrackingVH has_last = inner ? stride_over_grid(*loop, *inits.front(), *inner) : nullptr;
  if (inner && reads_has_last(loop->distribute)) {
    // The body's first parameter points to a number that nothing needs. It carries the flag back.
    IRBuilder<>(cast<Instruction>(has_last)->getNextNode()).CreateStore(has_last, loop->body.getArg(0));
    CallInst* call = call_body(*loop);
    IRBuilder<> builder(call->getNextNode());
    builder.CreateStore(builder.CreateLoad(builder.getInt32Ty(), call->getArgOperand(0)),
                        loop->distribute.getArgOperand(has_last_argument));
  } else {
    call_body(*loop);
  }
  if (inner) loop->distribute.eraseFromParent();
  removeUnreachableBlocks(kernel);
  flatten(kernel);
}

void fuse_flang_loop(Function& kernel) {
  const auto environment = Environment::of(kernel);
  const auto region = environment && environment->mode() == protocol::ExecutionMode::spmd
                          ? find_region(kernel)
                          : std::nullopt;
  if (!region) return;
  const auto inits = calls_in(region->body, "__kmpc_for_static_init_");
  if (inits.size() != 1 || constant_argument(*inits.front(), schedule_argument) != whole_grid) return;
  call_body(*region);
  flatten(kernel);
}

void finish_flang_loop(Function& kernel) {
  const auto inits = calls_in(kernel, "__kmpc_for_static_init_");
  if (inits.size() != 1 || constant_argument(*inits.front(), schedule_argument) != whole_grid) return;
  if (const auto inner = StaticLoop::match(*inits.front())) count_over_grid(kernel, *inits.front(), *inner);
  drop_team_reduction(kernel, kernel, {});
  // Flang ends each reduction with a barrier, though a combined loop has nothing after it that could need
  // one.
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  for (CallInst* barrier : calls_in(kernel, "__kmpc_barrier"))
    if (loops.getLoopFor(barrier->getParent()) == nullptr) barrier->eraseFromParent();
  for (CallInst* query : calls_in(kernel, "__kmpc_global_thread_num"))
    if (query->use_empty()) query->eraseFromParent();
}

}  // namespace slipway::passes
