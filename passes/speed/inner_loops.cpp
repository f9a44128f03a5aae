// The best size for a team or a group of lanes depends on the length of the loops that its members share,
// which Clang does not tell the host. A rough figure will do, since it decides only the grid, and
// OpenMP leaves that open where the program states none (5.2 sections 10.1.1 and 10.2).
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "passes/common/calls.h"
#include "passes/common/kernels.h"
#include "passes/common/regions.h"
#include "passes/speed/analyses.h"
#include "passes/speed/speed.h"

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
bool minds_team_size(const Instruction& instruction) {
  return (effects_of(instruction) & effect::tells_team_size) != 0 ||
         (calls(instruction, Runtime::parallel) &&
          constant_argument(cast<CallInst>(instruction), fork_argument::threads) != -1);
}

// The last iteration of the region's first worksharing loop, in terms of the kernel's parameters.
Estimate iterations_in(const CallInst& parallel) {
  const auto fork = Fork::of(parallel);
  if (!fork) return {};
  Captured captured;
  for (unsigned index = 0; index < fork->stores.size(); ++index)
    captured[&fork->parameter(index)] = fork->capture(index);
  for (CallInst* init : calls_in(*fork->body, Runtime::for_init))
    if (const Value* last = first_stored(*init->getArgOperand(loop_argument::upper), *fork->body))
      return estimate(*last, captured);
  return {};
}

void publish(Function& kernel, Estimate iterations) {
  change_traits(kernel, [&](protocol::KernelTraits& traits) {
    traits.inner_constant = iterations.constant;
    traits.inner_parameters = iterations.parameters;
  });
}

struct Plan {
  Function* kernel;
  protocol::InnerWork work;
  Estimate iterations;
};

// For a kernel with sequential code around its parallel regions, and no limit on its threads.
Decision<Plan> decide(Function& kernel) {
  if (mode_of(kernel) != protocol::ExecutionMode::generic || Environment::of(kernel)->max_threads() >= 0)
    return does_not_apply();
  bool reduces = false;
  for (const Function* function : visible_from(kernel, Regions::enter))
    for (const Instruction& instruction : instructions(*function)) {
      if (minds_team_size(instruction)) return does_not_apply();
      reduces |= calls(instruction, Runtime::parallel_reduce);
    }
  const auto forks = calls_in(kernel, Runtime::parallel);
  return Plan{&kernel, reduces ? protocol::InnerWork::reducing : protocol::InnerWork::plain,
              forks.empty() ? Estimate{} : iterations_in(*forks.front())};
}

void describe(const Plan& plan) {
  report(*only_call_in(*plan.kernel, Runtime::target_init), "the host may fit the team to its inner loops");
  change_traits(*plan.kernel, [&](protocol::KernelTraits& traits) { traits.inner_work = plan.work; });
  publish(*plan.kernel, plan.iterations);
}

}  // namespace

void describe_inner_loop(Function& kernel, const Value& count) {
  publish(kernel, estimate(count, Captured()));
}

const Pass describe_inner_loops{"slipway-describe-inner-loops", [](Module& module) {
                                  transform_each(optimised_kernels(module), decide, describe);
                                }};

}  // namespace slipway::passes
