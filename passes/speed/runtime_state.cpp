// Makes each kernel pay only for the parts of the device runtime that it uses, and tells the host which those
// are.
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <bit>

#include "passes/speed/transforms.h"
#include "protocol/image.h"

namespace slipway::passes {

using namespace llvm;
using protocol::KernelTraits;
using protocol::Slot;

namespace {

constexpr StringLiteral slot_function = "__slipway_slot";
constexpr StringLiteral allocator = "__slipway_alloc_shared";
constexpr StringLiteral releaser = "__slipway_free_shared";
constexpr StringLiteral parallel_attribute = "slipway-has-parallel";
constexpr StringLiteral settings_attribute = "slipway-changes-rare-settings";
constexpr StringLiteral team_allocator_attribute = "slipway-has-allocators";
constexpr StringLiteral local_bytes_attribute = "slipway-shared-local-bytes";
constexpr StringLiteral allocates_attribute = "slipway-allocates";
constexpr std::int64_t largest_stack_local = 16 * 1024;

void set_inlining(Function& function, bool inlines) {
  if (function.isDeclaration() || function.hasOptNone()) return;
  function.removeFnAttr(inlines ? Attribute::NoInline : Attribute::AlwaysInline);
  function.addFnAttr(inlines ? Attribute::AlwaysInline : Attribute::NoInline);
}

void set_inlining(Module& module, StringRef name, bool inlines) {
  if (Function* function = module.getFunction(name)) set_inlining(*function, inlines);
}

bool reaches_any(const SetVector<Function*>& reached, std::initializer_list<StringRef> prefixes) {
  return any_of(reached, [&](const Function* function) {
    return any_of(prefixes, [&](StringRef prefix) { return function->getName().starts_with(prefix); });
  });
}

std::uint64_t attribute_value(const Function& kernel, StringRef name, std::uint64_t otherwise = 0) {
  return kernel.getFnAttributeAsParsedInteger(name, otherwise);
}

// One bit for each slot.
unsigned slots_used_in(Function& function) {
  unsigned slots = 0;
  for (const CallInst* call : calls_in(function, slot_function)) {
    const auto slot = constant_argument(*call, 0);
    slots |= slot ? 1U << *slot : (1U << protocol::slot_count) - 1;
  }
  return slots;
}

bool is_worker_entry(const Function& function) {
  return function.getName().contains("_omp_outlined") && function.getName().contains("_wrapper");
}

// A parallel region names its workers' entry point in every kernel, but only a generic kernel calls it.
SetVector<Function*> run_by(Function& kernel, function_ref<bool(const Function&)> stops_at = nullptr) {
  const auto environment = Environment::of(kernel);
  const bool has_workers = environment && environment->mode() == protocol::ExecutionMode::generic;
  const auto is_dead = [&](const Function& function) { return !has_workers && is_worker_entry(function); };
  auto reached = reachable_from(kernel, Follow::references, [&](const Function& function) {
    return is_dead(function) || (stops_at && stops_at(function));
  });
  reached.remove_if([&](const Function* function) { return is_dead(*function); });
  return reached;
}

// Code that saves and restores the rare settings never runs unless something sets them.
unsigned slots_used_below(Function& kernel) {
  unsigned slots = 0;
  const auto reached = run_by(kernel);
  for (Function* function : drop_begin(reached)) slots |= slots_used_in(*function);
  if (attribute_value(kernel, settings_attribute) == 0)
    slots &= (1U << static_cast<unsigned>(Slot::schedule)) - 1;
  return slots;
}

bool stays_with_its_thread(const CallInst& allocation) {
  return !escapes(allocation, [](const Use& use) { return callee_name(*use.getUser()) == releaser; });
}

std::uint64_t shared_local_bytes(const SetVector<Function*>& reached, const SetVector<Function*>& recursive) {
  std::uint64_t total = 0;
  for (Function* function : reached)
    for (const CallInst* allocation : calls_in(*function, allocator)) {
      const auto bytes = constant_argument(*allocation, 0);
      total += bytes && !recursive.contains(function)
                   ? alignTo(std::max<std::int64_t>(*bytes, 1), protocol::shared_alignment)
                   : KernelTraits::unknown_bytes;
    }
  return std::min<std::uint64_t>(total, KernelTraits::unknown_bytes);
}

bool is_light(const Function& kernel, const SetVector<Function*>& reached) {
  constexpr unsigned most_instructions = 300;
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> loops;
  FindFunctionBackedges(kernel, loops);
  return loops.size() <= 1 && kernel.getInstructionCount() <= most_instructions &&
         all_of(drop_begin(reached), [](const Function* callee) { return callee->isIntrinsic(); });
}

}  // namespace

void hold_back_runtime_calls(Module& module) {
  for (const StringRef name : {slot_function, allocator, releaser}) set_inlining(module, name, false);
}

void note_kernel_features(Module& module) {
  for (const auto& [visible, hidden] : {std::pair(StringRef("__kmpc_alloc_shared"), allocator),
                                        std::pair(StringRef("__kmpc_free_shared"), releaser)})
    if (Function* replacement = module.getFunction(hidden))
      for (CallInst* call : calls_to(module, visible)) call->setCalledFunction(replacement);
  // The runtime's thin wrappers must be inlined for its state to fold, whatever their callers' size.
  for (Function& function : module)
    if (const StringRef name = function.getName();
        is_worker_entry(function) ||
        ((name.starts_with("__kmpc_") || name.starts_with("omp_get_")) && !name.contains("task")))
      set_inlining(function, true);

  for (Function* kernel : kernels_of(module)) {
    const auto reached = reachable_from(*kernel, Follow::references);
    const auto note = [&](StringRef attribute, bool holds) {
      kernel->addFnAttr(attribute, holds ? "1" : "0");
    };
    // A kernel that asks for its thread limit must see the one that it would have had.
    note(parallel_attribute, reaches_any(reached, {"__kmpc_parallel_", "__slipway_enter_combined_loop",
                                                   "omp_get_thread_limit", "omp_get_max_threads", "ompx_"}));
    note(settings_attribute, reaches_any(reached, {"omp_set_schedule", "omp_set_default_allocator"}));
    note(team_allocator_attribute, reaches_any(reached, {"omp_alloc", "omp_aligned_", "omp_calloc",
                                                         "omp_realloc", "__kmpc_aligned_alloc"}) ||
                                       reached.contains(module.getFunction("__kmpc_alloc")));
  }
}

void promote_slots(Module& module) {
  for (Function* kernel : kernels_of(module)) {
    if (kernel->hasOptNone()) continue;
    const unsigned needed_below = slots_used_below(*kernel);
    const auto calls = calls_in(*kernel, slot_function);
    if (any_of(calls, [](const CallInst* call) { return !constant_argument(*call, 0); })) continue;
    std::array<Value*, protocol::slot_count> variables{};
    IRBuilder<> builder(kernel->getContext());
    for (CallInst* call : calls) {
      const auto slot = static_cast<unsigned>(constant_argument(*call, 0).value_or(0));
      if ((needed_below >> slot & 1) != 0) continue;
      builder.SetInsertPoint(&kernel->getEntryBlock().front());
      if (variables.at(slot) == nullptr) variables.at(slot) = builder.CreateAlloca(builder.getInt64Ty());
      builder.SetInsertPoint(call);
      call->replaceAllUsesWith(builder.CreateAddrSpaceCast(variables.at(slot), call->getType()));
      call->eraseFromParent();
    }
  }
}

void settle_shared_locals(Module& module) {
  for (CallInst* allocation : calls_to(module, allocator)) {
    const auto bytes = constant_argument(*allocation, 0);
    if (bytes && *bytes <= largest_stack_local && stays_with_its_thread(*allocation))
      move_to_stack(*allocation, *bytes);
  }

  const SetVector<Function*> recursive = recursive_functions(module);
  const GlobalVariable* heap = module.getGlobalVariable(protocol::heap_symbol, true);
  for (Function* kernel : kernels_of(module)) {
    const auto reached = run_by(*kernel, [](const Function& function) {
      return function.getName() == allocator || function.getName() == releaser;
    });
    const bool has_allocators = attribute_value(*kernel, team_allocator_attribute) != 0;
    kernel->addFnAttr(local_bytes_attribute,
                      std::to_string(has_allocators ? KernelTraits::unknown_bytes
                                                    : shared_local_bytes(reached, recursive)));
    kernel->addFnAttr(allocates_attribute, heap != nullptr && is_used_in(*heap, reached) ? "1" : "0");
  }
  for (const StringRef name : {allocator, releaser}) set_inlining(module, name, true);
}

void publish_traits(Module& module) {
  const SetVector<Function*> recursive = recursive_functions(module);
  for (Function* kernel : kernels_of(module)) {
    const auto reached = run_by(*kernel);
    const auto value = [&](StringRef name, std::uint32_t otherwise) {
      return static_cast<std::uint32_t>(attribute_value(*kernel, name, otherwise));
    };
    // The driver sizes the stack itself if it can see every call.
    const bool has_open_stack = any_of(reached, [&](Function* function) {
      return recursive.contains(function) || has_indirect_call(*function) ||
             any_of(instructions(*function), [](const Instruction& instruction) {
               const auto* variable = dyn_cast<AllocaInst>(&instruction);
               return variable != nullptr && !variable->isStaticAlloca();
             });
    });
    const bool is_small = is_light(*kernel, reached);
    const KernelTraits traits{
        .slots_in_memory =
            static_cast<std::uint32_t>(std::bit_width(slots_used_in(*kernel) | slots_used_below(*kernel))),
        .shared_local_bytes = value(local_bytes_attribute, KernelTraits::unknown_bytes),
        .may_allocate = value(allocates_attribute, 1),
        .may_recurse = has_open_stack,
        .iterations_per_thread =
            value(iterations_attribute, is_small ? iterations_to_fill_a_thread(*kernel) : 1),
        .has_parallel_region = value(parallel_attribute, 1),
        .layout = static_cast<protocol::Layout>(value(layout_attribute, 0)),
        .completion = reaches_any(reached, {"vprintf"})         ? protocol::Completion::unsignalled
                      : value(winner_signals_attribute, 0) != 0 ? protocol::Completion::by_winner
                                                                : protocol::Completion::by_each_warp,
        .inline_results = attribute_value(*kernel, inline_results_attribute),
        .follows_pointers = any_of(reached, [](Function* function) { return follows_pointers(*function); }),
        .is_light = is_small,
        .inner_work = static_cast<protocol::InnerWork>(value(inner_work_attribute, 0)),
        .inner_constant = value(inner_constant_attribute, 0),
        .inner_parameters = attribute_value(*kernel, inner_parameters_attribute),
        .disjoint_parameters = attribute_value(*kernel, disjoint_attribute),
        .written_parameters = attribute_value(*kernel, written_attribute)};

    const auto words = std::bit_cast<std::array<std::uint64_t, sizeof traits / 8>>(traits);
    Constant* contents = ConstantDataArray::get(module.getContext(), words);
    auto* global = new GlobalVariable(module, contents->getType(), true, GlobalValue::ExternalLinkage,
                                      contents, kernel->getName() + protocol::kernel_traits_suffix);
    global->setVisibility(GlobalValue::ProtectedVisibility);
  }
  set_inlining(module, slot_function, true);
}

}  // namespace slipway::passes
