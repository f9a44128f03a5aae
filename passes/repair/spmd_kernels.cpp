// Clang makes a kernel SPMD when its source has nothing between the teams and the parallel region. Every
// thread then runs the code outside that region, on its own copy of the team's variables. But those are
// shared in the region (OpenMP 5.2 section 5.1.1), so a kernel whose threads could tell the difference
// becomes generic.
//
// Without synchronisation, a thread that read another's write would be in a race. Such kernels keep their
// copies.
#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

#include "passes/common/calls.h"
#include "passes/common/compilers.h"
#include "passes/common/kernels.h"
#include "passes/common/pointers.h"
#include "passes/common/regions.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;
using protocol::ExecutionMode;

namespace {

// The blocks that only the thread with the last iteration of one of the function's loops enters.
SmallVector<BasicBlock*> lastprivate_blocks(Function& body) {
  using namespace PatternMatch;
  constexpr unsigned dispatch_has_last = 2;
  SmallPtrSet<const Value*, 2> flags;
  for (const CallInst* init : calls_in(body, Runtime::for_init))
    flags.insert(getUnderlyingObject(init->getArgOperand(loop_argument::has_last)));
  for (const CallInst* next : calls_in(body, Runtime::dispatch_next))
    flags.insert(getUnderlyingObject(next->getArgOperand(dispatch_has_last)));
  SmallVector<BasicBlock*> blocks;
  for (BasicBlock& block : body) {
    Value* flag = nullptr;
    BasicBlock* last = nullptr;
    BasicBlock* others = nullptr;
    if (match(block.getTerminator(),
              m_Br(m_SpecificICmp(ICmpInst::ICMP_NE, m_Load(m_Value(flag)), m_Zero()), last, others)) &&
        flags.contains(getUnderlyingObject(flag)) && last->getSinglePredecessor() != nullptr)
      blocks.push_back(last);
  }
  return blocks;
}

// Where one thread leaves a result as the region ends. The runtime sees to it that the same thread passes it
// on.
SmallVector<BasicBlock*> closing_blocks(Function& body) {
  SmallVector<BasicBlock*> blocks = lastprivate_blocks(body);
  for (const Instruction& instruction : instructions(body))
    if (const auto reduction = Reduction::of(instruction); reduction && reduction->result_block() != nullptr)
      blocks.push_back(reduction->result_block());
  erase_if(blocks, [](BasicBlock* start) {
    return any_of(depth_first(start), [](const BasicBlock* later) {
      return any_of(*later, [](const Instruction& each) { return calls(each, Runtime::barrier); });
    });
  });
  return blocks;
}

bool lets_threads_communicate(const Argument& capture) {
  Function& body = const_cast<Function&>(*capture.getParent());
  const DominatorTree dominators(body);
  const SmallVector<BasicBlock*> closing = closing_blocks(body);
  const PointerUses uses = uses_of(capture, [&](const Use& use) {
    const BasicBlock* block = cast<Instruction>(use.getUser())->getParent();
    return block->getParent() == &body &&
           any_of(closing, [&](const BasicBlock* start) { return dominators.dominates(start, block); });
  });
  // An atomic access may hide behind a pointer that was lost.
  const Effects telling = effect::synchronises | (uses.is_lost ? effect::acts : effect::none);
  return !uses.writes.empty() && (uses.is_atomic || (effects_below(body, Regions::enter) & telling) != 0);
}

// Clang turns a `teams loop` that is a directive of its own into a plain `distribute`, yet leaves the kernel
// SPMD. Every thread would do all of its team's work.
SmallVector<CallInst*> loops_of_teams_alone(Function& kernel) {
  SmallVector<CallInst*> loops = calls_in(kernel, Runtime::distribute_init);
  for (const CallInst* call : calls_in(kernel, Runtime::parallel))
    if (const auto fork = Fork::of(*call))
      erase_if(loops, [&](const CallInst* loop) { return fork->takes_chunks_of(*loop); });
  return loops;
}

Decision<Function*> decide(Function& kernel) {
  const auto environment = Environment::of(kernel);
  if (!environment || environment->mode() != ExecutionMode::spmd || environment->max_threads() == 1 ||
      is_from_flang(*kernel.getParent()))
    return does_not_apply();
  const CallInst* call = only_call_in(kernel, Runtime::parallel);
  if (call == nullptr || !Fork::of(*call) || !loops_of_teams_alone(kernel).empty()) return &kernel;
  for (const Instruction& instruction : instructions(kernel))
    if (isa<AllocaInst>(instruction) && any_of(uses_of(instruction).captured_as, [](const Argument* capture) {
          return lets_threads_communicate(*capture);
        }))
      return &kernel;
  return does_not_apply();
}

void make_generic(Function* const& kernel) {
  report(*only_call_in(*kernel, Runtime::target_init),
         "the kernel is generic, so that a team has one copy of its variables");
  Environment::of(*kernel)->set_mode(ExecutionMode::generic);
  // Clang runs only the first iteration of each chunk of such a loop, which cannot state a schedule.
  for (CallInst* distribute : loops_of_teams_alone(*kernel)) {
    Use& chunk = distribute->getArgOperandUse(loop_argument::chunk);
    chunk = ConstantInt::get(chunk->getType(), 1);
  }
}

// What a generic kernel's workers call: it fetches the captures, and calls the body.
void add_worker_entry(CallInst& fork) {
  auto& body = *cast<Function>(fork.getArgOperand(fork_argument::body));
  IRBuilder<> builder(fork.getContext());
  Function* entry = Function::Create(
      FunctionType::get(builder.getVoidTy(), {builder.getInt16Ty(), builder.getInt32Ty()}, false),
      GlobalValue::InternalLinkage, body.getName() + "_wrapper", fork.getModule());
  entry->addFnAttrs(AttrBuilder(fork.getContext(), body.getAttributes().getFnAttrs()));
  builder.SetInsertPoint(BasicBlock::Create(fork.getContext(), "", entry));
  Type* pointer = builder.getPtrTy();
  Value* thread = builder.CreateAlloca(builder.getInt32Ty());
  Value* place = builder.CreateAlloca(pointer);
  builder.CreateStore(entry->getArg(1), thread);
  call_runtime(builder, Runtime::get_shared_variables, {place});
  Value* captures = builder.CreateLoad(pointer, place);
  SmallVector<Value*> arguments(Fork::parameters_before_captures,
                                builder.CreateAddrSpaceCast(thread, pointer));
  for (const auto& [index, parameter] : enumerate(drop_begin(body.args(), Fork::parameters_before_captures)))
    arguments.push_back(
        builder.CreateLoad(parameter.getType(), builder.CreateConstGEP1_32(pointer, captures, index)));
  builder.CreateCall(&body, arguments);
  builder.CreateRetVoid();
  fork.setArgOperand(fork_argument::worker_entry, entry);
}

// Clang leaves them out of what was an SPMD kernel, and Flang everywhere. A nested region runs on one thread.
void add_missing_entries(Module& module) {
  for (CallInst* fork : calls_in(module, Runtime::parallel))
    if (isa<ConstantPointerNull>(fork->getArgOperand(fork_argument::worker_entry)) &&
        mode_of(*fork->getFunction()) != ExecutionMode::spmd && !is_region_body(*fork->getFunction()))
      add_worker_entry(*fork);
}

}  // namespace

const Pass demote_spmd_kernels{"slipway-demote-spmd-kernels", [](Module& module) {
                                 transform_each(kernels_of(module), decide, make_generic);
                               }};
const Pass add_worker_entries{"slipway-add-worker-entries", add_missing_entries};

}  // namespace slipway::passes
