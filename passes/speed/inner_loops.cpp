// The best size for a team or a group of lanes depends on the length of the loops that its members share,
// which Clang does not tell the host. A rough figure will do, since it decides only the grid.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "passes/speed/static_loop.h"
#include "passes/speed/transforms.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// A loop between two loaded offsets is usually a row of a sparse matrix.
constexpr std::uint64_t iterations_of_ragged_row = 32;

// The product of a constant and some of the kernel's parameters. A constant of zero stands for unknown.
struct Estimate {
  std::uint64_t constant = 0;
  std::uint64_t parameters = 0;
};

using Captured = DenseMap<const Value*, const Value*>;

// The first value that the function stores to one of its variables, or null.
const Value* first_stored(const Value& address, const Function& function) {
  const Value* variable = getUnderlyingObject(&address);
  for (const Instruction& instruction : instructions(function))
    if (const auto* store = dyn_cast<StoreInst>(&instruction);
        store != nullptr && isa<AllocaInst>(variable) &&
        getUnderlyingObject(store->getPointerOperand()) == variable)
      return store->getValueOperand();
  return nullptr;
}

Estimate estimate(const Value& value, const Captured& captured, unsigned depth = 0) {
  constexpr unsigned deepest = 24;
  if (const auto* constant = dyn_cast<ConstantInt>(&value)) return {constant->getLimitedValue(UINT32_MAX)};
  const auto* load = dyn_cast<LoadInst>(&value);
  const Value* source = load != nullptr ? first_stored(*load->getPointerOperand(), *load->getFunction())
                                        : captured.lookup(&value);
  if (source != nullptr && depth < deepest) return estimate(*source, captured, depth + 1);
  if (parameter_bit(value) != 0 && value.getType()->isIntegerTy()) return {1, parameter_bit(value)};
  if (depth > deepest || !isa<CastInst, FreezeInst, BinaryOperator>(value)) return {};
  const auto& operation = cast<Instruction>(value);
  const Estimate left = estimate(*operation.getOperand(0), captured, depth + 1);
  if (!operation.isBinaryOp()) return left;
  const Estimate right = estimate(*operation.getOperand(1), captured, depth + 1);
  switch (operation.getOpcode()) {
    case Instruction::Mul:
      return {std::min<std::uint64_t>(left.constant * right.constant, UINT32_MAX),
              left.parameters | right.parameters};
    case Instruction::Sub:
      return left.constant == 0 && right.constant == 0 ? Estimate{iterations_of_ragged_row} : left;
    case Instruction::Add:
      return isa<Constant>(operation.getOperand(1)) ? left : Estimate{};
    default:
      return {};
  }
}

// Whether the program could tell how many threads a team has, or has asked for a number.
bool minds_team_size(Function* function) {
  const StringRef name = function->getName();
  if (function->isDeclaration())
    return function->isIntrinsic() ? reads_special_register(name)
                                   : !is_runtime_function(name) && !is_vendor_math(name);
  return has_indirect_call(*function) ||
         any_of(calls_in(*function, parallel_entry), [](const CallInst* parallel) {
           return constant_argument(*parallel, threads_argument) != -1;
         });
}

// The last iteration of the region's first worksharing loop, in terms of the kernel's parameters.
Estimate iterations_in(CallInst& parallel) {
  auto* body = dyn_cast<Function>(parallel.getArgOperand(body_argument));
  if (body == nullptr) return {};
  Captured captured;
  for (const auto& [parameter, capture] :
       zip(drop_begin(body->args(), parameters_before_captures), captures_of(parallel)))
    captured[&parameter] = capture;
  for (CallInst* init : calls_in(*body, "__kmpc_for_static_init_"))
    if (const Value* last = first_stored(*init->getArgOperand(upper_argument), *body))
      return estimate(*last, captured);
  return {};
}

void publish(Function& kernel, Estimate iterations) {
  kernel.addFnAttr(inner_constant_attribute, std::to_string(iterations.constant));
  kernel.addFnAttr(inner_parameters_attribute, std::to_string(iterations.parameters));
}

}  // namespace

void describe_inner_loops(Function& kernel) {
  const auto reached = reachable_from(kernel, Follow::references, is_reduction_callback);
  if (any_of(reached, minds_team_size)) return;
  const bool reduces = any_of(reached, [](const Function* function) {
    return function->getName().starts_with("__kmpc_nvptx_parallel_reduce");
  });
  const auto parallels = calls_in(kernel, parallel_entry);
  const Estimate iterations = parallels.empty() ? Estimate{} : iterations_in(*parallels.front());
  kernel.addFnAttr(inner_work_attribute,
                   std::to_string(static_cast<unsigned>(reduces ? protocol::InnerWork::reducing
                                                                : protocol::InnerWork::plain)));
  publish(kernel, iterations);
}

void describe_simd_loop(Function& kernel, const Value& count) {
  publish(kernel, estimate(count, Captured()));
}

}  // namespace slipway::passes
