// Gives the locals that threads may share a cheaper place than the runtime's stack. OpenMP says nothing of
// where a variable lives, as long as each instance has storage of its own that its users can reach.
#include "passes/common/calls.h"
#include "passes/common/inlining.h"
#include "passes/common/kernels.h"
#include "passes/common/pointers.h"
#include "passes/speed/speed.h"
#include "protocol/image.h"

namespace slipway::passes {

using namespace llvm;
using protocol::KernelTraits;

namespace {

// A kernel may have 48 KB of static shared memory. Alignment takes some.
constexpr std::int64_t static_shared_budget = 47 * 1024 + 512;
constexpr std::int64_t largest_stack_local = 16 * 1024;

using Allocations = SmallVector<CallInst*>;

std::int64_t bytes_of(const CallInst* allocation) {
  return constant_argument(*allocation, 0).value_or(INT32_MAX);
}

bool frees(const Use& use) { return calls(*use.getUser(), Runtime::free_shared); }

void replace(CallInst& allocation, Value* storage) {
  for (CallInst* release : calls_in(*allocation.getFunction(), Runtime::free_shared))
    if (is_contained(objects_behind(*release->getArgOperand(0)), &allocation)) release->eraseFromParent();
  allocation.replaceAllUsesWith(storage);
  allocation.eraseFromParent();
}

// LLVM may have merged the releases of two locals into one.
bool is_released_alone(CallInst& allocation) {
  return all_of(calls_in(*allocation.getFunction(), Runtime::free_shared), [&](const CallInst* release) {
    const auto objects = objects_behind(*release->getArgOperand(0));
    return !is_contained(objects, &allocation) || all_of(objects, [&](const Value* object) {
      return object == &allocation || isa<UndefValue>(object);
    });
  });
}

// Only the main thread runs a generic kernel's own code, and nothing calls a kernel. So each of its locals
// has one instance in a team at a time.
Decision<Allocations> decide_static(Function& kernel) {
  Allocations allocations = calls_in(kernel, Runtime::alloc_shared);
  if (mode_of(kernel) != protocol::ExecutionMode::generic || allocations.empty()) return does_not_apply();
  const Functions reached = reachable_from(kernel);
  std::int64_t left = static_shared_budget;
  for (const GlobalVariable& variable : kernel.getParent()->globals())
    if (variable.getAddressSpace() == shared_address_space && is_used_in(variable, reached))
      left -= static_cast<std::int64_t>(kernel.getDataLayout().getTypeAllocSize(variable.getValueType()));
  std::ranges::stable_sort(allocations, {}, bytes_of);
  erase_if(allocations, [&](CallInst* allocation) {
    return !is_released_alone(*allocation) ||
           (left -= alignTo(bytes_of(allocation), protocol::shared_alignment)) < 0;
  });
  return allocations;
}

void make_static(const Allocations& allocations) {
  for (CallInst* allocation : allocations) {
    report(*allocation, "a variable of the team has a fixed place in shared memory");
    Type* type = ArrayType::get(Type::getInt8Ty(allocation->getContext()), bytes_of(allocation));
    replace(*allocation, add_team_variable(*allocation->getModule(), type, Align(protocol::shared_alignment),
                                           "team_local"));
  }
}

// Inlining may show that no other thread gets the address after all.
Decision<CallInst*> decide_private(CallInst& allocation) {
  if (bytes_of(&allocation) > largest_stack_local || uses_of(allocation, frees).escapes() ||
      !is_released_alone(allocation) || !is_program(*allocation.getFunction()))
    return does_not_apply();
  // The runtime's own blocks may outlive the function that takes them.
  const auto is_returned = [&](const Instruction& instruction) {
    return isa<ReturnInst>(instruction) && instruction.getNumOperands() == 1 &&
           is_contained(objects_behind(*instruction.getOperand(0)), &allocation);
  };
  if (any_of(instructions(*allocation.getFunction()), is_returned)) return does_not_apply();
  return &allocation;
}

void make_private(CallInst* const& allocation) {
  IRBuilder<> builder(allocation);
  AllocaInst* variable =
      add_local(*allocation->getFunction(), ArrayType::get(builder.getInt8Ty(), bytes_of(allocation)));
  variable->setAlignment(Align(protocol::shared_alignment));
  replace(*allocation, builder.CreateAddrSpaceCast(variable, allocation->getType()));
}

std::uint32_t shared_local_bytes(const Functions& reached, const Functions& recursive) {
  std::uint64_t total = has_runtime(reached, Runtime::allocate) ? KernelTraits::unknown_bytes : 0;
  for (Function* function : reached)
    for (const CallInst* allocation : calls_in(*function, Runtime::alloc_shared)) {
      const auto bytes = constant_argument(*allocation, 0);
      total += bytes && !recursive.contains(function)
                   ? alignTo(std::max<std::int64_t>(*bytes, 1), protocol::shared_alignment)
                   : KernelTraits::unknown_bytes;
    }
  return std::min<std::uint64_t>(total, KernelTraits::unknown_bytes);
}

// The host sizes the shared stack for what remains, and the allocator can then be inlined.
void settle(Module& module) {
  transform_each(calls_in(module, Runtime::alloc_shared), decide_private, make_private);
  const std::array allocator{find_runtime(module, Runtime::alloc_shared),
                             find_runtime(module, Runtime::free_shared)};
  const Functions recursive = recursive_functions(module);
  const GlobalVariable* heap = module.getGlobalVariable(protocol::heap_symbol, true);
  for (Function* kernel : kernels_of(module)) {
    Functions reached =
        reachable_from(*kernel, [&](const Function& function) { return is_contained(allocator, &function); });
    reached.remove_if([&](const Function* function) { return is_contained(allocator, function); });
    change_traits(*kernel, [&](KernelTraits& traits) {
      traits.shared_local_bytes = shared_local_bytes(reached, recursive);
      traits.may_allocate = heap != nullptr && is_used_in(*heap, reached);
    });
  }
  for (Function* function : allocator) set_inlining(function, true);
}

}  // namespace

const Pass place_team_locals{"slipway-place-team-locals", [](Module& module) {
                               transform_each(optimised_kernels(module), decide_static, make_static);
                             }};
const Pass settle_shared_locals{"slipway-settle-shared-locals", settle};

}  // namespace slipway::passes
