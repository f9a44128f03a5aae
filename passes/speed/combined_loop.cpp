// Clang compiles `teams distribute parallel for` as a loop over chunks that starts a parallel region for
// each:
//
//   distribute_init(&lower, &upper, &stride);
//   for (each chunk) parallel(body, {lower, upper, captures...});
//
//   body: for_init(...); for (each iteration) {...}
//
// The team does nothing between chunks, so no thread need wait for another, and each calls the body itself.
// With no dist_schedule, OpenMP leaves open which team runs an iteration (5.2 section 11.6). The two loops
// then become one over the whole grid, in which iteration k still goes to thread k modulo the team size.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "passes/common/calls.h"
#include "passes/common/inlining.h"
#include "passes/common/kernels.h"
#include "passes/common/pointers.h"
#include "passes/common/regions.h"
#include "passes/speed/speed.h"
#include "passes/speed/static_loop.h"
#include "protocol/schedule.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// Enough to pay for the reciprocals of a collapsed loop, and few enough that neighbouring rows run together.
constexpr unsigned iterations_after_setup = 8;

struct GridLoop {
  Function* kernel;
  CallInst* init;
  StaticLoop loop;
};

struct CombinedLoop {
  Fork fork;
  CallInst* distribute;
  BasicBlock* after_chunks;
  std::optional<GridLoop> inner;  // If the schedules can be merged.
};

// An SPMD kernel's one parallel region, if its body can be called directly.
Decision<Fork> find_region(Function& kernel) {
  const CallInst* call = only_call_in(kernel, Runtime::parallel);
  const auto fork = call != nullptr ? Fork::of(*call) : std::nullopt;
  if (mode_of(kernel) != protocol::ExecutionMode::spmd || !fork || !fork->body->hasOneUse())
    return does_not_apply();
  if (call->arg_size() > fork_argument::is_strict && constant_argument(*call, fork_argument::is_strict) != 0)
    return decline(*call, "the loop keeps its parallel region, which must check its number of threads");
  return *fork;
}

Decision<CombinedLoop> decide(Function& kernel) {
  CallInst* distribute = only_call_in(kernel, Runtime::distribute_init);
  if (distribute == nullptr) return does_not_apply();
  const auto fork = find_region(kernel);
  if (!fork) return std::unexpected(fork.error());
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  const Loop* chunks = loops.getLoopFor(fork->call->getParent());
  if (chunks == nullptr || !chunks->isOutermost() || chunks->getExitBlock() == nullptr ||
      !fork->takes_chunks_of(*distribute))
    return does_not_apply();
  // Its clauses are evaluated here, any number of times (OpenMP 5.2 section 3.2), but never by only some
  // threads.
  for (const BasicBlock* block : chunks->blocks())
    for (const Instruction& instruction : *block)
      if (&instruction != fork->call && !isa<CallInst>(instruction) &&
          !is_repeatable(instruction, effect::none))
        return decline(instruction,
                       "the loop keeps its parallel region, since the team has work between chunks");

  CombinedLoop plan{*fork, distribute, chunks->getExitBlock(), {}};
  CallInst* init = only_call_in(*fork->body, Runtime::for_init);
  if (const auto inner =
          init != nullptr && has_default_chunk(*distribute) ? StaticLoop::match(*init) : std::nullopt)
    plan.inner = {&kernel, init, *inner};
  return plan;
}

bool reads_has_last(const CallInst& init) {
  return any_of(instructions(*init.getFunction()), [&](const Instruction& instruction) {
    return loads_argument(&instruction, init, loop_argument::has_last);
  });
}

// Returns whether the thread ran the last iteration.
Instruction* count_over_grid(const GridLoop& grid) {
  const auto& [kernel, init, loop] = grid;
  const bool reduces = !calls_in(*kernel, Runtime::teams_reduce).empty();
  const bool in_tiles = !reduces && loop.divides_index();
  kernel->addFnAttr(own_iterations_attribute);
  if (in_tiles)
    change_traits(*kernel, [](auto& traits) { traits.iterations_per_thread = iterations_after_setup; });

  Type* type = loop.index_type();
  Value* steps = add_local(*init->getFunction(), ArrayType::get(type, 4));
  IRBuilder<> builder(init);
  Value* iterations = builder.CreateAdd(builder.CreateLoad(type, init->getArgOperand(loop_argument::upper)),
                                        ConstantInt::get(type, 1));
  call_runtime(builder, Runtime::loop_steps,
               {iterations, builder.getInt32(in_tiles), builder.getInt32(0), steps});
  std::array<Value*, 4> fields{};
  for (unsigned index = 0; index < fields.size(); ++index)
    fields.at(index) = builder.CreateLoad(type, builder.CreateConstGEP1_32(type, steps, index));
  const auto [first, step, count, has_last] = fields;
  loop.make_counted(first, step, count, reduces);
  Value* flag = builder.CreateTrunc(has_last, builder.getInt32Ty());
  builder.CreateStore(flag, init->getArgOperand(loop_argument::has_last));
  report(*init, "distribute and parallel for became one loop over the whole grid");
  init->eraseFromParent();
  return cast<Instruction>(flag);
}

// Calls the body directly, so that it is optimised with the kernel.
CallInst* call_body(const Fork& fork) {
  CallInst& parallel = *fork.call;
  IRBuilder<> builder(&parallel);
  Value* thread = builder.CreateAddrSpaceCast(add_local(*parallel.getFunction(), builder.getInt32Ty()),
                                              builder.getPtrTy());
  builder.CreateStore(builder.getInt32(0), thread);
  Value* is_member = call_runtime(
      builder, Runtime::enter_combined_loop,
      {parallel.getArgOperand(fork_argument::condition), parallel.getArgOperand(fork_argument::threads)});
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(builder.CreateIsNotNull(is_member), &parallel, false));
  builder.SetCurrentDebugLocation(parallel.getDebugLoc());
  SmallVector<Value*> arguments(Fork::parameters_before_captures, thread);
  for (const auto& [index, store] : enumerate(fork.stores)) {
    arguments.push_back(builder.CreateBitOrPointerCast(fork.capture(index), fork.parameter(index).getType()));
    store->eraseFromParent();
  }
  CallInst* call = builder.CreateCall(fork.body, arguments);
  builder.SetInsertPoint(&parallel);
  call_runtime(builder, Runtime::leave_combined_loop);
  parallel.eraseFromParent();
  fork.body->removeParamAttr(0, Attribute::NoAlias);
  fork.body->removeParamAttr(1, Attribute::NoAlias);
  return call;
}

void fuse(const CombinedLoop& plan) {
  Function& kernel = *plan.distribute->getFunction();
  if (plan.inner) {
    Instruction* has_last = count_over_grid(*plan.inner);
    // Every team now has one chunk: the whole loop.
    BasicBlock* block = plan.fork.call->getParent();
    block->splitBasicBlock(plan.fork.call->getNextNode());
    cast<BranchInst>(block->getTerminator())->setSuccessor(0, plan.after_chunks);
    CallInst* call = call_body(plan.fork);
    if (reads_has_last(*plan.distribute)) {
      // The body's first parameter points to a number that nothing needs. It carries the flag back.
      IRBuilder<>(has_last->getNextNode()).CreateStore(has_last, plan.fork.body->getArg(0));
      IRBuilder<> builder(call->getNextNode());
      builder.CreateStore(builder.CreateLoad(builder.getInt32Ty(), call->getArgOperand(0)),
                          plan.distribute->getArgOperand(loop_argument::has_last));
    }
    plan.distribute->eraseFromParent();
  } else {
    report(Declined{plan.distribute, "the loop keeps the schedule that the program states"});
    call_body(plan.fork);
  }
  removeUnreachableBlocks(kernel);
  flatten(kernel);
}

// In Flang's form, the loop over the grid and both reductions are inside the parallel region.

CallInst* loop_over_grid_in(Function& function) {
  CallInst* init = only_call_in(function, Runtime::for_init);
  const auto whole_grid = std::to_underlying(protocol::Schedule::whole_grid);
  return init != nullptr && constant_argument(*init, loop_argument::schedule) == whole_grid ? init : nullptr;
}

Decision<Fork> decide_flang_region(Function& kernel) {
  const auto fork = find_region(kernel);
  if (fork && loop_over_grid_in(*fork->body) == nullptr) return does_not_apply();
  return fork;
}

void fuse_flang_region(const Fork& fork) { flatten(*call_body(fork)->getFunction()); }

Decision<GridLoop> decide_flang_loop(Function& kernel) {
  CallInst* init = loop_over_grid_in(kernel);
  const auto loop = init != nullptr ? StaticLoop::match(*init) : std::nullopt;
  if (!loop || only_call_in(kernel, Runtime::enter_combined_loop) == nullptr) return does_not_apply();
  return GridLoop{&kernel, init, *loop};
}

void count_flang_loop(const GridLoop& grid) {
  count_over_grid(grid);
  // Flang ends each reduction with a barrier, though a combined loop has nothing after it that could need
  // one.
  const DominatorTree dominators(*grid.kernel);
  const LoopInfo loops(dominators);
  for (CallInst* barrier : calls_in(*grid.kernel, Runtime::barrier))
    if (loops.getLoopFor(barrier->getParent()) == nullptr) barrier->eraseFromParent();
  for (CallInst* query : calls_in(*grid.kernel, Runtime::global_thread_num))
    if (query->use_empty()) query->eraseFromParent();
}

}  // namespace

const Pass fuse_combined_loops{"slipway-fuse-combined-loops", [](Module& module) {
                                 transform_each(optimised_kernels(module), decide, fuse);
                               }};
const Pass fuse_flang_regions{"slipway-fuse-flang-regions", [](Module& module) {
                                transform_each(optimised_kernels(module), decide_flang_region,
                                               fuse_flang_region);
                              }};
const Pass count_flang_loops{"slipway-count-flang-loops", [](Module& module) {
                               transform_each(optimised_kernels(module), decide_flang_loop, count_flang_loop);
                             }};

}  // namespace slipway::passes
