// Makes each kernel pay only for the parts of the device runtime that it uses, and tells the host which those
// are. A slot belongs to one thread, so where only the kernel's own code uses it, a local variable does as
// well.
#include <llvm/Analysis/CFG.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <bit>

#include "passes/common/calls.h"
#include "passes/common/inlining.h"
#include "passes/common/kernels.h"
#include "passes/speed/analyses.h"
#include "passes/speed/speed.h"

namespace slipway::passes {

using namespace llvm;
using protocol::KernelTraits;

namespace {

constexpr StringLiteral settings_attribute = "slipway-changes-rare-settings";

// One bit for each slot.
unsigned slots_used_in(Function& function) {
  unsigned slots = 0;
  for (const CallInst* call : calls_in(function, Runtime::slot)) {
    const auto slot = constant_argument(*call, 0);
    slots |= slot ? 1U << *slot : (1U << protocol::slot_count) - 1;
  }
  return slots;
}

// Code that saves and restores the rare settings never runs unless something sets them.
unsigned slots_used_below(Function& kernel) {
  unsigned slots = 0;
  const Functions reached = reachable_from(kernel);
  for (Function* function : drop_begin(reached)) slots |= slots_used_in(*function);
  if (!kernel.hasFnAttribute(settings_attribute))
    slots &= (1U << std::to_underlying(protocol::Slot::schedule)) - 1;
  return slots;
}

// A kernel that asks for its thread limit, or looks at the hardware, must see the team that it would have
// had.
bool needs_threads(Function& kernel) {
  for (const Function* function : visible_from(kernel, Regions::skip))
    for (const Instruction& instruction : instructions(*function))
      if (const Effects effects = effects_of(instruction);
          calls(instruction, Runtime::enter_combined_loop) ||
          (effects & (effect::forks | effect::tells_hardware)) != 0 ||
          (effects & (effect::tells_team_size | effect::tells_thread)) == effect::tells_team_size)
        return true;
  return false;
}

// Notes what the calls of the runtime tell, and then has them inlined, whatever their callers' size. Slots
// and shared locals stay visible as calls until the later passes have dealt with them.
void expose(Module& module) {
  for (Function* kernel : kernels_of(module))
    if (has_runtime(reachable_from(*kernel), Runtime::set_rare_setting))
      kernel->addFnAttr(settings_attribute);
  const auto is_runtime = [](Constant* used) {
    return isa<Function>(used) && runtime_function(*cast<Function>(used));
  };
  // The passes before this one could add calls of these.
  removeFromUsedLists(module, [&](Constant* used) {
    if (is_runtime(used)) cast<Function>(used)->setLinkage(GlobalValue::InternalLinkage);
    return is_runtime(used);
  });
  for (Function& function : module)
    if (const RuntimeFunction* row = runtime_function(function);
        row != nullptr && (row->effects & effect::acts) == 0)
      set_inlining(&function, true);
  for (const Runtime id : {Runtime::slot, Runtime::alloc_shared, Runtime::free_shared})
    set_inlining(find_runtime(module, id), false);
}

Decision<SmallVector<CallInst*>> decide_slots(Function& kernel) {
  SmallVector<CallInst*> own = calls_in(kernel, Runtime::slot);
  if (kernel.hasOptNone() || any_of(own, [](const CallInst* call) { return !constant_argument(*call, 0); }))
    return does_not_apply();
  const unsigned needed_below = slots_used_below(kernel);
  erase_if(own,
           [&](const CallInst* call) { return (needed_below >> *constant_argument(*call, 0) & 1) != 0; });
  return own;
}

void make_local(const SmallVector<CallInst*>& slots) {
  std::array<Value*, protocol::slot_count> variables{};
  for (CallInst* call : slots) {
    IRBuilder<> builder(call);
    Value*& variable = variables.at(*constant_argument(*call, 0));
    if (variable == nullptr) variable = add_local(*call->getFunction(), builder.getInt64Ty());
    call->replaceAllUsesWith(builder.CreateAddrSpaceCast(variable, call->getType()));
    call->eraseFromParent();
  }
}

bool is_light(const Function& kernel, const Functions& reached) {
  constexpr unsigned most_instructions = 300;
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> loops;
  FindFunctionBackedges(kernel, loops);
  return loops.size() <= 1 && kernel.getInstructionCount() <= most_instructions &&
         all_of(drop_begin(reached), [](const Function* callee) { return callee->isIntrinsic(); });
}

// The driver sizes the stack itself if it can see every call.
bool has_open_stack(const Functions& reached, const Functions& recursive) {
  return any_of(reached, [&](Function* function) {
    return recursive.contains(function) || has_indirect_call(*function) ||
           any_of(instructions(*function), [](const Instruction& instruction) {
             const auto* variable = dyn_cast<AllocaInst>(&instruction);
             return variable != nullptr && !variable->isStaticAlloca();
           });
  });
}

void describe(Module& module) {
  using protocol::Completion;
  const Functions recursive = recursive_functions(module);
  for (Function* kernel : kernels_of(module)) {
    const Functions reached = reachable_from(*kernel);
    change_traits(*kernel, [&](KernelTraits& traits) {
      traits.slots_in_memory = std::bit_width(slots_used_in(*kernel) | slots_used_below(*kernel));
      traits.may_recurse = has_open_stack(reached, recursive);
      traits.is_light = is_light(*kernel, reached);
      if (traits.is_light != 0 && traits.iterations_per_thread == 1)
        traits.iterations_per_thread = iterations_to_fill_a_thread(*kernel);
      traits.completion = has_runtime(reached, Runtime::print)               ? Completion::unsignalled
                          : kernel->hasFnAttribute(winner_signals_attribute) ? Completion::by_winner
                                                                             : Completion::by_each_warp;
      traits.follows_pointers =
          any_of(reached, [](Function* function) { return follows_pointers(*function); });
    });
  }
  set_inlining(find_runtime(module, Runtime::slot), true);
}

void note_threads(Module& module) {
  for (Function* kernel : kernels_of(module))
    change_traits(*kernel,
                  [&](KernelTraits& traits) { traits.has_parallel_region = needs_threads(*kernel); });
}

}  // namespace

const Pass note_need_of_threads{"slipway-note-need-of-threads", note_threads};
const Pass expose_runtime{"slipway-expose-runtime", expose};
const Pass promote_slots{"slipway-promote-slots", [](Module& module) {
                           transform_each(kernels_of(module), decide_slots, make_local);
                         }};
const Pass describe_kernels{"slipway-describe-kernels", describe};

}  // namespace slipway::passes
