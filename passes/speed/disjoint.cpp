// A compiler must assume that two arrays overlap, so `c[i] += a[k] * b[k]` stores on every turn of its loop.
// The host knows whether they do. Such a kernel gets a second body, for the launches in which they do not.
// A program may reach only the storage that is mapped through a pointer to it (OpenMP 5.2 section 5.8.6).
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <bit>

#include "passes/common/kernels.h"
#include "passes/speed/speed.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr unsigned most_copied_instructions = 2000;

// The bit of the one parameter that a plain load or store goes through, or zero.
std::uint64_t parameter_behind(const Instruction& access) {
  const Value* address = getLoadStorePointerOperand(&access);
  if (address == nullptr || access.isAtomic() || access.isVolatile()) return 0;
  SmallVector<const Value*> objects;
  getUnderlyingObjects(address, objects, nullptr, 0);
  return objects.size() == 1 ? parameter_bit(*objects.front()) : 0;
}

struct Parameters {
  std::uint64_t used = 0;
  std::uint64_t written = 0;
};

// The parameters of inner loops in which an access to one place would move out, were it not for another
// array.
Parameters parameters_in_the_way(Function& kernel) {
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  Parameters all;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (loop->isOutermost()) continue;
    Parameters own;
    std::uint64_t in_one_place = 0;
    for (const BasicBlock* block : loop->blocks())
      for (const Instruction& instruction : *block) {
        const std::uint64_t parameter = parameter_behind(instruction);
        if (parameter == 0) continue;
        own.used |= parameter;
        own.written |= isa<StoreInst>(instruction) ? parameter : 0;
        in_one_place |= loop->isLoopInvariant(getLoadStorePointerOperand(&instruction)) ? parameter : 0;
      }
    if (in_one_place == 0 || own.written == 0 || std::has_single_bit(own.used)) continue;
    all.used |= own.used;
    all.written |= own.written;
  }
  return all;
}

// Returns the blocks of a copy of the kernel, which runs if the launch word allows.
SmallVector<BasicBlock*> add_second_body(Function& kernel) {
  BasicBlock& entry = kernel.getEntryBlock();
  BasicBlock* start = entry.splitBasicBlock(entry.begin());
  for (Instruction& instruction : make_early_inc_range(*start))
    if (isa<AllocaInst>(instruction) && isa<Constant>(instruction.getOperand(0)))
      move_before(instruction, *entry.getTerminator());

  ValueToValueMapTy copy_of;
  SmallVector<BasicBlock*> copies;
  for (BasicBlock* block : to_vector(make_pointer_range(drop_begin(kernel))))
    copy_of[block] = copies.emplace_back(CloneBasicBlock(block, copy_of, ".disjoint", &kernel));
  remapInstructionsInBlocks(copies, copy_of);

  entry.getTerminator()->eraseFromParent();
  IRBuilder<> builder(&entry);
  Value* word = builder.CreatePtrToInt(kernel.getArg(0), builder.getInt64Ty());
  builder.CreateCondBr(builder.CreateIsNull(builder.CreateAnd(word, protocol::LaunchWord::disjoint_arrays)),
                       start, copies.front());
  return copies;
}

// Arrays that are only read may be one and the same.
void mark_disjoint(ArrayRef<BasicBlock*> blocks, Parameters parameters) {
  LLVMContext& context = blocks.front()->getContext();
  MDBuilder builder(context);
  MDNode* domain = builder.createAnonymousAliasScopeDomain();
  MapVector<std::uint64_t, Metadata*> scopes;
  for (std::uint64_t left = parameters.written; left != 0; left &= left - 1)
    scopes[left & -left] = builder.createAnonymousAliasScope(domain);
  const auto add = [&](Instruction& access, unsigned kind, Metadata* scope) {
    access.setMetadata(kind, MDNode::concatenate(access.getMetadata(kind), MDNode::get(context, scope)));
  };
  for (BasicBlock* block : blocks)
    for (Instruction& access : *block)
      if (const std::uint64_t own = parameter_behind(access) & parameters.used)
        for (const auto& [written, scope] : scopes)
          add(access, written == own ? LLVMContext::MD_alias_scope : LLVMContext::MD_noalias, scope);
}

struct Plan {
  Function* kernel;
  Parameters parameters;
};

Decision<Plan> decide(Function& kernel) {
  if (kernel.getInstructionCount() > most_copied_instructions) return does_not_apply();
  const Parameters parameters = parameters_in_the_way(kernel);
  if (parameters.used == 0) return does_not_apply();
  return Plan{&kernel, parameters};
}

void rewrite(const Plan& plan) {
  report(*plan.kernel->getEntryBlock().getTerminator(),
         "the kernel has a faster form for arrays that do not overlap");
  mark_disjoint(add_second_body(*plan.kernel), plan.parameters);
  change_traits(*plan.kernel, [&](protocol::KernelTraits& traits) {
    traits.disjoint_parameters = plan.parameters.used;
    traits.written_parameters = plan.parameters.written;
  });
}

}  // namespace

const Pass specialise_for_disjoint_arrays{"slipway-specialise-for-disjoint-arrays", [](Module& module) {
                                            transform_each(optimised_kernels(module), decide, rewrite);
                                          }};

}  // namespace slipway::passes
