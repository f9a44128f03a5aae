// Small steps that the other transforms build on.
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "passes/speed/transforms.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr const char* remark_name = "slipway";

}  // namespace

void move_to_stack(CallInst& allocation, std::uint64_t bytes) {
  IRBuilder<> builder(&allocation.getFunction()->getEntryBlock().front());
  Type* type = ArrayType::get(builder.getInt8Ty(), bytes);
  for (User* user : make_early_inc_range(allocation.users()))
    if (callee_name(*user).ends_with("_free_shared"))
      cast<Instruction>(user)->eraseFromParent();
    else if (isa<LoadInst>(user) && allocation.getDataLayout().getTypeAllocSize(user->getType()) == bytes)
      type = user->getType();
  AllocaInst* variable = builder.CreateAlloca(type);
  variable->setAlignment(Align(protocol::shared_alignment));
  builder.SetInsertPoint(&allocation);
  allocation.replaceAllUsesWith(builder.CreateAddrSpaceCast(variable, allocation.getType()));
  allocation.eraseFromParent();
}

std::uint64_t parameter_bit(const Value& value) {
  const auto* parameter = dyn_cast<Argument>(&value);
  // The first is the launch word.
  return parameter != nullptr && is_kernel(*parameter->getParent()) && parameter->getArgNo() - 1 < 64
             ? std::uint64_t{1} << (parameter->getArgNo() - 1)
             : 0;
}

void set_layout(Function& kernel, protocol::Layout layout) {
  kernel.addFnAttr(layout_attribute, std::to_string(static_cast<unsigned>(layout)));
}

bool is_reduction_callback(const Function& function) {
  return function.getName().starts_with("_omp_reduction_");
}

void set_loop_option(Instruction& latch, StringRef option) {
  LLVMContext& context = latch.getContext();
  MDNode* rule = MDNode::get(context, MDString::get(context, option));
  latch.setMetadata(LLVMContext::MD_loop, makePostTransformationMetadata(
                                              context, latch.getMetadata(LLVMContext::MD_loop), {}, {rule}));
}

void report(const Instruction& place, StringRef text) {
  OptimizationRemark remark(remark_name, "Transformed", &place);
  remark.insert(text);
  place.getContext().diagnose(remark);
}

void report_missed(const Instruction& place, StringRef text) {
  OptimizationRemarkMissed remark(remark_name, "LeftAlone", &place);
  remark.insert(text);
  place.getContext().diagnose(remark);
}

// A stated limit of 128 looks the same here, but the host passes it to every launch.
bool lift_thread_limit(Environment environment) {
  constexpr unsigned clang_default = 128;
  if (environment.max_threads() != clang_default) return false;
  if (environment.mode() == protocol::ExecutionMode::spmd)
    environment.set_max_threads(loop_team_threads);
  else
    environment.drop_max_threads();
  return true;
}

// In a kernel, a construct's context is known, so most of its general form folds away, and the kernel can
// become SPMD whatever other kernels do. That is worth more than a noinline attribute, which changes no
// result.
void inline_functions_with_constructs(Module& module) {
  constexpr unsigned most_added_instructions = 5000;
  const SetVector<Function*> recursive = recursive_functions(module);
  for (bool has_inlined = true; std::exchange(has_inlined, false);)
    for (Function& function : module) {
      if (function.hasOptNone() || recursive.contains(&function) ||
          function.getName().starts_with("__kmpc_") ||
          (calls_in(function, "__kmpc_parallel_").empty() &&
           calls_in(function, "__kmpc_for_static_init").empty()))
        continue;
      const auto calls = calls_to(module, function.getName());
      if (calls.size() > 1 && (calls.size() - 1) * function.getInstructionCount() > most_added_instructions)
        continue;
      for (CallInst* call : calls) {
        InlineFunctionInfo inlining;
        has_inlined |= !is_outlined(function) && !call->getFunction()->hasOptNone() &&
                       InlineFunction(*call, inlining).isSuccess();
      }
    }
}

// Given a bound, ptxas spends registers as if one block were all that had to fit. Any kernel can run 256
// threads.
void drop_needless_launch_bounds(Module& module) {
  for (Function* kernel : kernels_of(module)) {
    auto environment = Environment::of(*kernel);
    if (!environment || environment->max_threads() <= 0) continue;
    const unsigned spare = environment->mode() == protocol::ExecutionMode::generic ? lane_count(module) : 0;
    environment->set_max_threads(environment->max_threads(), spare);
    if (is_nvptx(module) && environment->max_threads() + spare <= loop_team_threads)
      set_nvptx_launch_bound(*kernel, 0);
  }
}

BasicBlock* result_block(CallInst& reduction) {
  using namespace PatternMatch;
  BasicBlock* winner = nullptr;
  BasicBlock* others = nullptr;
  const bool matches =
      match(reduction.getParent()->getTerminator(),
            m_Br(m_SpecificICmp(ICmpInst::ICMP_EQ, m_Specific(&reduction), m_One()), winner, others));
  return matches && winner->getSinglePredecessor() != nullptr ? winner : nullptr;
}

}  // namespace slipway::passes
