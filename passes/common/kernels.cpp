#include "passes/common/kernels.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/ConstantFold.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/TargetParser/Triple.h>

#include <map>

namespace slipway::passes {

using namespace llvm;

namespace {

// The optimiser overwrites the environment's limit with the launch bound, which may include a spare warp.
constexpr StringLiteral limit_attribute = "slipway-max-threads";

// The runtime's own indirect calls go to functions that its callers name, or that only the host starts.
bool has_open_indirect_call(Function& function) {
  const StringRef name = function.getName();
  return !is_runtime_function(name) && !name.starts_with("_ZN7slipway") && has_indirect_call(function);
}

// Outlined regions and callbacks are only ever passed to the runtime, which calls them on behalf of the
// passer.
bool may_be_called_by_pointer(const Function& function) {
  const StringRef name = function.getName();
  return !name.starts_with("__omp_offloading_") && !name.starts_with("_omp_") &&
         !name.contains("_omp_outlined") && !name.contains("begin_serial_code") &&
         function.hasAddressTaken(nullptr, false, true, /*IgnoreLLVMUsed=*/true);
}

SetVector<Function*> successors_of(Function& function, Follow follow) {
  SetVector<Function*> successors;
  for (Instruction& instruction : instructions(function)) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    for (Use& operand : instruction.operands())
      if (auto* named = dyn_cast<Function>(const_cast<Value*>(operand->stripPointerCastsAndAliases()));
          named != nullptr && (follow == Follow::references || (call != nullptr && call->isCallee(&operand))))
        successors.insert(named);
  }
  if (follow == Follow::references && has_open_indirect_call(function))
    for (Function& other : *function.getParent())
      if (may_be_called_by_pointer(other)) successors.insert(&other);
  return successors;
}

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

bool is_nvptx(const Module& module) { return Triple(module.getTargetTriple()).isNVPTX(); }

bool is_kernel(const Function& function) { return function.hasFnAttribute("kernel"); }

bool is_runtime_function(StringRef name) {
  return name.starts_with("__kmpc_") || name.starts_with("__slipway_");
}

bool is_vendor_math(StringRef name) { return name.starts_with("__nv_") || name.starts_with("__ocml_"); }

bool reads_special_register(StringRef name) {
  return name.contains(".sreg.") || name.starts_with("llvm.amdgcn.work");
}

bool has_indirect_call(const Function& function) {
  return any_of(instructions(function), [](const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    return call != nullptr && call->isIndirectCall();
  });
}

bool is_from_flang(const Module& module) { return module.getSourceFileName() == "FIRModule"; }

bool is_gpu_module(const Module& module) {
  return is_nvptx(module) || Triple(module.getTargetTriple()).isAMDGCN();
}

unsigned lane_count(const Module& module) { return is_nvptx(module) ? 32 : 64; }

SmallVector<Function*> kernels_of(Module& module) {
  SmallVector<Function*> kernels;
  for (Function& function : module)
    if (!function.isDeclaration() && is_kernel(function)) kernels.push_back(&function);
  return kernels;
}

StringRef callee_name(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  return call != nullptr && call->getCalledFunction() != nullptr ? call->getCalledFunction()->getName() : "";
}

SmallVector<CallInst*> calls_in(Function& function, StringRef name_prefix) {
  SmallVector<CallInst*> calls;
  for (Instruction& instruction : instructions(function))
    if (const StringRef name = callee_name(instruction); !name.empty() && name.starts_with(name_prefix))
      calls.push_back(cast<CallInst>(&instruction));
  return calls;
}

SmallVector<CallInst*> calls_to(Module& module, StringRef name) {
  SmallVector<CallInst*> calls;
  if (Function* function = module.getFunction(name))
    for (const Use& use : function->uses())
      if (auto* call = dyn_cast<CallInst>(use.getUser()); call != nullptr && call->isCallee(&use))
        calls.push_back(call);
  return calls;
}

std::optional<std::int64_t> constant_argument(const CallBase& call, unsigned index) {
  const auto* constant = dyn_cast<ConstantInt>(call.getArgOperand(index));
  return constant != nullptr ? std::optional(constant->getSExtValue()) : std::nullopt;
}

FunctionCallee runtime_function(Module& module, StringRef name, Type* result, ArrayRef<Type*> parameters) {
  const auto attributes =
      AttributeList::get(module.getContext(), AttributeList::FunctionIndex, {Attribute::NoUnwind});
  return module.getOrInsertFunction(name, FunctionType::get(result, parameters, false), attributes);
}

CallInst* call_runtime(IRBuilderBase& builder, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  const auto types = map_to_vector(arguments, [](const Value* argument) { return argument->getType(); });
  return builder.CreateCall(runtime_function(*builder.GetInsertBlock()->getModule(), name, result, types),
                            arguments);
}

SmallVector<StoreInst*> capturing_stores(CallInst& parallel) {
  const DataLayout& layout = parallel.getDataLayout();
  const Value* array = getUnderlyingObject(parallel.getArgOperand(captures_argument));
  SmallVector<StoreInst*> captures(constant_argument(parallel, count_argument).value_or(0));
  for (Instruction& instruction : make_range(parallel.getParent()->begin(), parallel.getIterator())) {
    auto* store = dyn_cast<StoreInst>(&instruction);
    if (store == nullptr || getUnderlyingObject(store->getPointerOperand()) != array) continue;
    APInt offset(layout.getIndexTypeSizeInBits(store->getPointerOperandType()), 0);
    store->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true);
    if (const std::uint64_t index = offset.getZExtValue() / 8; index < captures.size())
      captures[index] = store;
  }
  return captures;
}

SmallVector<Value*> captures_of(CallInst& parallel) {
  return map_to_vector(capturing_stores(parallel), [](StoreInst* store) {
    return store != nullptr ? store->getValueOperand() : nullptr;
  });
}

std::optional<Environment> Environment::of(Function& kernel) {
  auto* global = kernel.getParent()->getGlobalVariable(
      (kernel.getName() + protocol::kernel_environment_suffix).str(), true);
  if (global == nullptr || !global->hasInitializer()) return {};
  return Environment(kernel, *global);
}

std::int64_t Environment::field(unsigned index) const {
  return cast<ConstantInt>(ConstantFoldExtractValueInstruction(global_->getInitializer(), {0, index}))
      ->getSExtValue();
}

void Environment::set_field(unsigned index, std::int64_t value) {
  Constant* whole = global_->getInitializer();
  Type* type = ConstantFoldExtractValueInstruction(whole, {0, index})->getType();
  global_->setInitializer(
      ConstantFoldInsertValueInstruction(whole, ConstantInt::get(type, value), {0, index}));
}

std::int64_t Environment::max_threads() const {
  return kernel_->hasFnAttribute(limit_attribute)
             ? static_cast<std::int64_t>(kernel_->getFnAttributeAsParsedInteger(limit_attribute))
             : field(max_threads_field);
}

void Environment::make_spmd() {
  set_field(state_machine_field, 0);
  set_field(mode_field, static_cast<std::int64_t>(protocol::ExecutionMode::spmd));
}

void Environment::make_generic() {
  set_field(mode_field, static_cast<std::int64_t>(protocol::ExecutionMode::generic));
}

void Environment::set_max_threads(unsigned threads, unsigned spare) {
  constexpr unsigned hardware_limit = 1024;
  set_field(max_threads_field, threads);
  kernel_->addFnAttr(limit_attribute, std::to_string(threads));
  const unsigned bound = std::min(threads + spare, hardware_limit);
  if (is_nvptx(*kernel_->getParent()))
    set_nvptx_launch_bound(*kernel_, bound);
  else
    kernel_->addFnAttr("amdgpu-flat-work-group-size", "1," + std::to_string(bound));
}

void Environment::drop_max_threads() {
  set_field(max_threads_field, -1);
  kernel_->removeFnAttr(limit_attribute);
  kernel_->removeFnAttr("amdgpu-flat-work-group-size");
  if (is_nvptx(*kernel_->getParent())) set_nvptx_launch_bound(*kernel_, 0);
}

SetVector<Function*> reachable_from(Function& root, Follow follow,
                                    function_ref<bool(const Function&)> stops_at) {
  SetVector<Function*> reached;
  reached.insert(&root);
  for (std::size_t next = 0; next < reached.size(); ++next)
    if (Function& function = *reached[next]; !stops_at || !stops_at(function))
      insert_all(reached, successors_of(function, follow));
  return reached;
}

bool is_used_in(const Constant& value, const SetVector<Function*>& functions) {
  return any_of(value.users(), [&](const User* user) {
    if (const auto* instruction = dyn_cast<Instruction>(user))
      return functions.contains(const_cast<Function*>(instruction->getFunction()));
    return !isa<GlobalValue>(user) && is_used_in(*cast<Constant>(user), functions);
  });
}

SetVector<Function*> recursive_functions(Module& module) {
  std::map<Function*, CallNode> nodes;
  CallNode root;
  for (Function& function : module) {
    CallNode& node = nodes[&function];
    node.function = &function;
    for (Function* callee : successors_of(function, Follow::references))
      node.callees.push_back(&nodes[callee]);
    root.callees.push_back(&node);
  }
  SetVector<Function*> recursive;
  for (auto component = scc_begin(&root); !component.isAtEnd(); ++component)
    if (component.hasCycle())
      for (const CallNode* node : *component) recursive.insert(node->function);
  return recursive;
}

}  // namespace slipway::passes
