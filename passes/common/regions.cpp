#include "passes/common/regions.h"

#include <llvm/Analysis/ValueTracking.h>

#include "passes/common/calls.h"
#include "passes/common/versions.h"

namespace slipway::passes {

using namespace llvm;

namespace {

bool collect_stores(const Value& pointer, const CallInst& call, SmallVectorImpl<StoreInst*>& stores) {
  return all_of(pointer.users(), [&](const User* user) {
    if (isa<GetElementPtrInst, AddrSpaceCastInst>(user)) return collect_stores(*user, call, stores);
    if (const auto* store = dyn_cast<StoreInst>(user);
        store != nullptr && store->getValueOperand() != &pointer) {
      stores.push_back(const_cast<StoreInst*>(store));
      return true;
    }
    return user == &call || cast<Instruction>(user)->isLifetimeStartOrEnd();
  });
}

}  // namespace

std::optional<SmallVector<StoreInst*>> stores_filling(const CallInst& call, unsigned argument) {
  constexpr unsigned pointer_bytes = 8;
  const DataLayout& layout = call.getDataLayout();
  const Value* array = call.getArgOperand(argument)->stripPointerCasts();
  SmallVector<StoreInst*> stores;
  if (isa<ConstantPointerNull>(array)) return stores;
  if (!isa<AllocaInst>(array) || !collect_stores(*array, call, stores)) return {};
  SmallVector<StoreInst*> in_order(stores.size());
  for (StoreInst* store : stores) {
    APInt offset(layout.getIndexTypeSizeInBits(store->getPointerOperandType()), 0);
    const Value* base = store->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true);
    const std::uint64_t index = offset.getZExtValue() / pointer_bytes;
    if (base != array || index >= in_order.size() || in_order[index] != nullptr ||
        layout.getTypeStoreSize(store->getValueOperand()->getType()) != pointer_bytes)
      return {};
    in_order[index] = store;
  }
  return in_order;
}

std::optional<Fork> Fork::of(const CallInst& call) {
  auto* body = dyn_cast<Function>(call.getArgOperand(fork_argument::body));
  auto stores = stores_filling(call, fork_argument::captures);
  if (body == nullptr || !stores || body->arg_size() != parameters_before_captures + stores->size())
    return {};
  return Fork{const_cast<CallInst*>(&call), body, std::move(*stores)};
}

const Value* Fork::passed_for(const Value* value) const {
  const auto* own = dyn_cast<Argument>(value);
  const bool is_capture =
      own != nullptr && own->getParent() == body && own->getArgNo() >= parameters_before_captures;
  return is_capture ? capture(own->getArgNo() - parameters_before_captures) : value;
}

bool Fork::takes_chunks_of(const CallInst& distribute) const {
  const auto passes = [&](unsigned index, unsigned argument) {
    const Value* bound = capture(index);
    while (isa<CastInst>(bound)) bound = cast<CastInst>(bound)->getOperand(0);
    return loads_argument(bound, distribute, argument);
  };
  return stores.size() >= 2 && passes(0, loop_argument::lower) && passes(1, loop_argument::upper);
}

bool is_region_body(const Function& function) {
  return any_of(function.uses(), [](const Use& use) {
    return use.getOperandNo() == fork_argument::body && calls(*use.getUser(), Runtime::parallel);
  });
}

std::optional<Reduction> Reduction::of(const Value& value) {
  const auto id = runtime_call(value);
  if (id != Runtime::parallel_reduce && id != Runtime::teams_reduce) return {};
  return Reduction{const_cast<CallInst*>(cast<CallInst>(&value)), id == Runtime::teams_reduce ? 4U : 2U};
}

// It is the only function of the program that the shuffle callback calls.
Function* Reduction::combiner() const {
  Functions callees;
  if (Function* shuffles = callback(shuffle))
    for (Instruction& instruction : instructions(*shuffles))
      if (const auto* inner = dyn_cast<CallInst>(&instruction);
          inner != nullptr && visible_callee(*inner) != nullptr)
        callees.insert(inner->getCalledFunction());
  return callees.size() == 1 ? callees.front() : nullptr;
}

BasicBlock* Reduction::result_block() const {
  using namespace PatternMatch;
  BasicBlock* winner = nullptr;
  BasicBlock* others = nullptr;
  const bool matches =
      match(call->getParent()->getTerminator(),
            m_Br(m_SpecificICmp(ICmpInst::ICMP_EQ, m_Specific(call), m_One()), winner, others));
  return matches && winner->getSinglePredecessor() != nullptr ? winner : nullptr;
}

}  // namespace slipway::passes
