#include "passes/common/pointers.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "passes/common/calls.h"
#include "passes/common/regions.h"
#include "passes/common/versions.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// Every use of a local variable's address, through casts and offsets.
void collect_uses(const Value& pointer, SmallVectorImpl<const Use*>& uses) {
  for (const Use& use : pointer.uses())
    if (isa<AddrSpaceCastInst, GetElementPtrInst>(use.getUser()))
      collect_uses(*use.getUser(), uses);
    else if (!cast<Instruction>(use.getUser())->isLifetimeStartOrEnd())
      uses.push_back(&use);
}

bool is_stored_to(const Use& use) {
  return isa<StoreInst>(use.getUser()) && use.getOperandNo() == StoreInst::getPointerOperandIndex();
}

class Follower {
 public:
  explicit Follower(function_ref<bool(const Use&)> is_ignored) : is_ignored_(is_ignored) {}

  PointerUses follow(const Value& pointer) && {
    aliases_.insert(&pointer);
    for (std::size_t next = 0; next < aliases_.size(); ++next)
      for (const Use& use : aliases_[next]->uses())
        if (!is_ignored_ || !is_ignored_(use)) visit(use, *cast<Instruction>(use.getUser()));
    return std::move(found_);
  }

 private:
  void lose(const Instruction& place) {
    found_.writes.push_back(&place);
    found_.is_lost = true;
  }

  void visit(const Use& use, const Instruction& user) {
    if (isa<GetElementPtrInst, AddrSpaceCastInst, PHINode, SelectInst, FreezeInst>(user)) {
      aliases_.insert(&user);
    } else if (isa<LoadInst>(user)) {
      found_.is_atomic |= user.isAtomic();
    } else if (is_stored_to(use) ||
               (isa<AtomicRMWInst, AtomicCmpXchgInst>(user) && use.getOperandNo() == 0)) {
      found_.writes.push_back(&user);
      found_.is_atomic |= user.isAtomic();
    } else if (const auto* store = dyn_cast<StoreInst>(&user)) {
      visit_copy(*store);
    } else if (const auto* call = dyn_cast<CallBase>(&user); call != nullptr && call->isArgOperand(&use)) {
      visit_argument(*call, use.getOperandNo());
    } else if (isa<ReturnInst>(user)) {
      returning_.insert(user.getFunction());
      insert_all(aliases_, entered_by_[user.getFunction()]);
    } else if (!isa<ICmpInst>(user) && !is_only_subtracted(user)) {
      lose(user);
    }
  }

  static bool is_only_subtracted(const Instruction& number) {
    return isa<PtrToIntInst>(number) && all_of(number.users(), [](const User* user) {
             return isa<SubOperator>(user) && all_of(user->operands(), IsaPred<PtrToIntInst>);
           });
  }

  // The pointer itself is stored.
  void visit_copy(const StoreInst& store) {
    const auto* holder = dyn_cast<AllocaInst>(getUnderlyingObject(store.getPointerOperand(), 0));
    if (holder == nullptr) {
      found_.is_published = true;
      return lose(store);
    }
    SmallVector<const Use*> readers;
    collect_uses(*holder, readers);
    erase_if(readers, [](const Use* use) { return is_stored_to(*use); });
    for (const Use* use : readers) {
      const auto& reader = *cast<Instruction>(use->getUser());
      if (isa<LoadInst>(reader) && reader.getType()->isPointerTy()) {
        aliases_.insert(&reader);
      } else if (calls(reader, Runtime::parallel)) {
        visit_capture(cast<CallInst>(reader), store);
      } else if (Reduction::of(reader)) {
        found_.writes.push_back(&reader);
      } else {
        found_.is_published |= calls(reader, Runtime::copyprivate);
        lose(store);
      }
    }
    // Whoever can read the holder can read the pointer.
    if (found_.is_lost && !found_.is_published && holders_.insert(holder).second) {
      Follower outer(nullptr);
      outer.holders_ = holders_;
      found_.is_published = std::move(outer).follow(*holder).is_published;
    }
  }

  void visit_capture(const CallInst& call, const StoreInst& store) {
    const auto fork = Fork::of(call);
    if (!fork) return lose(call);
    found_.captured_as.push_back(&fork->parameter(find(fork->stores, &store) - fork->stores.begin()));
    aliases_.insert(found_.captured_as.back());
  }

  void visit_argument(const CallBase& call, unsigned index) {
    if (call.isByValArgument(index) || (isa<MemTransferInst>(call) && index == 1)) return;
    if (const Function* callee = visible_callee(call)) {
      if (index >= callee->arg_size()) return lose(call);
      aliases_.insert(callee->getArg(index));
      entered_by_[callee].push_back(&call);
      if (returning_.contains(callee)) aliases_.insert(&call);
      return;
    }
    const Effects effects = effects_of(call);
    if ((effects & effect::keeps_arguments) != 0) return lose(call);
    if ((effects & effect::writes_arguments) != 0) found_.writes.push_back(&call);
    if (call.getType()->isPointerTy()) aliases_.insert(&call);
  }

  function_ref<bool(const Use&)> is_ignored_;
  PointerUses found_;
  SetVector<const Value*> aliases_;
  DenseMap<const Function*, SmallVector<const Value*>> entered_by_;
  SmallPtrSet<const Function*, 4> returning_;  // The functions that may return the pointer.
  SmallPtrSet<const Value*, 4> holders_;
};

// A callee may write through its parameters, which its caller then answers for.
bool writes_only_its_own(const Instruction& instruction, bool parameters_too) {
  return all_of(instruction.operands(), [&](const Use& operand) {
    return !operand->getType()->isPointerTy() || all_of(objects_behind(*operand), [&](const Value* object) {
      return isa<AllocaInst>(object) || (parameters_too && isa<Argument>(object));
    }) || !may_write_through(operand);
  });
}

}  // namespace

PointerUses uses_of(const Value& pointer, function_ref<bool(const Use&)> is_ignored) {
  return Follower(is_ignored).follow(pointer);
}

SmallVector<const Value*> objects_behind(const Value& pointer) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(&pointer, objects, nullptr, 0);
  return objects;
}

bool is_local(const Value& pointer) { return all_of(objects_behind(pointer), IsaPred<AllocaInst>); }

bool may_be_local(const Value& value) {
  return value.getType()->isPointerTy() && any_of(objects_behind(value), IsaPred<AllocaInst>);
}

bool may_write_through(const Use& operand) {
  const unsigned index = operand.getOperandNo();
  const auto* call = dyn_cast<CallBase>(operand.getUser());
  if (call == nullptr)
    return is_stored_to(operand) || (isa<AtomicRMWInst, AtomicCmpXchgInst>(operand.getUser()) && index == 0);
  if (!call->isArgOperand(&operand) || call->isByValArgument(index) ||
      (isa<MemTransferInst>(call) && index == 1))
    return false;
  if (const Function* callee = visible_callee(*call))
    return index >= callee->arg_size() || !uses_of(*callee->getArg(index)).writes.empty();
  const auto* global = dyn_cast<GlobalVariable>(operand->stripPointerCasts());
  return (effects_of(*call) & effect::writes_arguments) != 0 && (global == nullptr || !global->isConstant());
}

bool is_repeatable(const Instruction& instruction, Effects allowed) {
  if ((effects_through(instruction, Regions::skip) & ~(allowed | effect::writes_arguments)) != 0 ||
      !writes_only_its_own(instruction, false))
    return false;
  const auto* call = dyn_cast<CallBase>(&instruction);
  Function* callee = call != nullptr ? visible_callee(*call) : nullptr;
  return callee == nullptr || all_of(visible_from(*callee, Regions::skip), [](Function* function) {
           return all_of(instructions(*function),
                         [](Instruction& each) { return writes_only_its_own(each, true); });
         });
}

}  // namespace slipway::passes
