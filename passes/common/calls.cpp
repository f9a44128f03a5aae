#include "passes/common/calls.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <map>

#include "passes/common/versions.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr StringLiteral program_attribute = "slipway-program";
// Hardware instructions and inline assembly call nothing.
constexpr Effects of_any_instruction = effect::unknown & ~effect::forks;

Effects effects_of_intrinsic(const CallBase& call) {
  if (call.getCalledFunction()->isTargetIntrinsic()) {
    // Those that read a register take no argument, or count lanes.
    const bool only_computes =
        call.doesNotAccessMemory() && !call.isConvergent() && !call.arg_empty() &&
        !is_contained({Intrinsic::amdgcn_mbcnt_lo, Intrinsic::amdgcn_mbcnt_hi}, call.getIntrinsicID());
    return only_computes ? effect::none : of_any_instruction;
  }
  if (isAssumeLikeIntrinsic(&call) || !call.mayHaveSideEffects()) return effect::none;
  return isa<MemIntrinsic>(call) && !call.isVolatile() ? effect::writes_arguments
                                                       : effect::writes_arguments | effect::acts;
}

bool orders_memory(const Instruction& instruction) {
  if (const auto* load = dyn_cast<LoadInst>(&instruction))
    return isStrongerThanMonotonic(load->getOrdering());
  if (const auto* store = dyn_cast<StoreInst>(&instruction))
    return isStrongerThanMonotonic(store->getOrdering());
  if (const auto* update = dyn_cast<AtomicRMWInst>(&instruction))
    return isStrongerThanMonotonic(update->getOrdering());
  const auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
  return exchange == nullptr || isStrongerThanMonotonic(exchange->getMergedOrdering());
}

// The runtime calls what it is handed on behalf of the function that hands it over, which names it.
bool may_be_called_by_pointer(const Function& function) {
  return function.hasAddressTaken(nullptr, false, true, /*IgnoreLLVMUsed=*/true) &&
         any_of(function.uses(), [](const Use& use) {
           const auto* call = dyn_cast<CallBase>(use.getUser());
           return call == nullptr || (!call->isCallee(&use) && !runtime_call(*call));
         });
}

class CallGraph {
 public:
  explicit CallGraph(Module& module) : module_(module) {}

  Functions successors_of(Function& function) {
    Functions successors;
    for (Instruction& instruction : instructions(function))
      for (Value* operand : instruction.operands())
        if (auto* named = dyn_cast<Function>(const_cast<Value*>(operand->stripPointerCastsAndAliases())))
          successors.insert(named);
    if (is_program(function) && has_indirect_call(function)) insert_all(successors, pointed_to());
    return successors;
  }

 private:
  const Functions& pointed_to() {
    if (!pointed_to_) {
      pointed_to_.emplace();
      for (Function& function : make_filter_range(module_, may_be_called_by_pointer))
        pointed_to_->insert(&function);
    }
    return *pointed_to_;
  }

  Module& module_;
  std::optional<Functions> pointed_to_;
};

struct CallNode {
  Function* function = nullptr;
  std::vector<CallNode*> callees;
};

}  // namespace
}  // namespace slipway::passes

template <>
struct llvm::GraphTraits<slipway::passes::CallNode*> {
  using NodeRef = slipway::passes::CallNode*;
  using ChildIteratorType = std::vector<NodeRef>::iterator;
  static NodeRef getEntryNode(NodeRef node) { return node; }  // NOLINT(*-identifier-naming)
  static ChildIteratorType child_begin(NodeRef node) { return node->callees.begin(); }
  static ChildIteratorType child_end(NodeRef node) { return node->callees.end(); }
};

namespace slipway::passes {

void mark_as_program(Function& function) { function.addFnAttr(program_attribute); }

bool is_program(const Function& function) { return function.hasFnAttribute(program_attribute); }

bool is_vendor_math(const Function& function) {
  return function.getName().starts_with("__nv_") || function.getName().starts_with("__ocml_");
}

bool has_indirect_call(const Function& function) {
  return any_of(instructions(function), [](const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    return call != nullptr && call->isIndirectCall();
  });
}

Function* visible_callee(const CallBase& call) {
  Function* callee = call.getCalledFunction();
  const bool is_hidden = callee == nullptr || callee->isDeclaration() || callee->isInterposable() ||
                         is_vendor_math(*callee) || runtime_function(*callee) != nullptr;
  return is_hidden ? nullptr : callee;
}

Effects effects_of(const Instruction& instruction) {
  if (instruction.isAtomic()) return effect::acts | (orders_memory(instruction) ? effect::synchronises : 0);
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr)
    return instruction.isVolatile() || isa<VAArgInst>(instruction) ? effect::acts : effect::none;
  if (call->isInlineAsm()) return of_any_instruction;
  const Function* callee = call->getCalledFunction();
  if (callee == nullptr) return effect::unknown;
  if (callee->isIntrinsic()) return effects_of_intrinsic(*call);
  if (const RuntimeFunction* row = runtime_function(*callee)) return row->effects;
  if (is_vendor_math(*callee))
    return any_of(callee->getFunctionType()->params(), IsaPred<PointerType>) ? effect::writes_arguments
                                                                             : effect::none;
  return visible_callee(*call) != nullptr ? effect::none : effect::unknown;
}

Functions visible_from(Function& root, Regions regions) {
  Functions reached;
  reached.insert(&root);
  for (std::size_t next = 0; next < reached.size(); ++next)
    for (Instruction& instruction : instructions(*reached[next]))
      if (const auto* call = dyn_cast<CallBase>(&instruction)) {
        const bool enters = regions == Regions::enter && calls(*call, Runtime::parallel);
        if (Function* callee =
                enters ? dyn_cast<Function>(call->getArgOperand(fork_argument::body)) : visible_callee(*call))
          reached.insert(callee);
      }
  return reached;
}

Effects effects_below(Function& root, Regions regions) {
  Effects effects = effect::none;
  for (Function* function : visible_from(root, regions))
    for (const Instruction& instruction : instructions(*function)) effects |= effects_of(instruction);
  return effects;
}

Effects effects_through(const Instruction& instruction, Regions regions) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  Function* callee = call != nullptr ? visible_callee(*call) : nullptr;
  return callee != nullptr ? effects_below(*callee, regions) : effects_of(instruction);
}

Functions reachable_from(Function& root, function_ref<bool(const Function&)> stops_at) {
  CallGraph graph(*root.getParent());
  Functions reached;
  reached.insert(&root);
  for (std::size_t next = 0; next < reached.size(); ++next)
    if (Function& function = *reached[next]; !stops_at || !stops_at(function))
      insert_all(reached, graph.successors_of(function));
  return reached;
}

Functions reaching(Module& module, Functions targets) {
  CallGraph graph(module);
  DenseMap<Function*, SmallVector<Function*>> predecessors;
  for (Function& function : module)
    if (runtime_function(function) == nullptr)
      for (Function* successor : graph.successors_of(function)) predecessors[successor].push_back(&function);
  for (std::size_t next = 0; next < targets.size(); ++next) insert_all(targets, predecessors[targets[next]]);
  return targets;
}

Functions recursive_functions(Module& module) {
  CallGraph graph(module);
  std::map<Function*, CallNode> nodes;
  CallNode root;
  for (Function& function : module) {
    CallNode& node = nodes[&function];
    node.function = &function;
    for (Function* callee : graph.successors_of(function)) node.callees.push_back(&nodes[callee]);
    root.callees.push_back(&node);
  }
  Functions recursive;
  for (auto component = scc_begin(&root); !component.isAtEnd(); ++component)
    if (component.hasCycle())
      for (const CallNode* node : *component) recursive.insert(node->function);
  return recursive;
}

bool is_used_in(const Constant& value, const Functions& functions) {
  return any_of(value.users(), [&](const User* user) {
    if (const auto* instruction = dyn_cast<Instruction>(user))
      return functions.contains(const_cast<Function*>(instruction->getFunction()));
    return !isa<GlobalValue>(user) && is_used_in(*cast<Constant>(user), functions);
  });
}

bool has_runtime(const Functions& functions, Runtime id) {
  return any_of(functions, [&](const Function* function) {
    const RuntimeFunction* row = runtime_function(*function);
    return row != nullptr && row->id == id;
  });
}

bool loads_argument(const Value* value, const CallInst& call, unsigned argument) {
  const auto* load = dyn_cast<LoadInst>(value);
  return load != nullptr &&
         getUnderlyingObject(load->getPointerOperand()) == getUnderlyingObject(call.getArgOperand(argument));
}

}  // namespace slipway::passes
