// With lastprivate(conditional:), a variable ends with the value that the latest iteration assigned, and
// keeps its own if none did (OpenMP 5.2 section 5.4.5). Clang tracks that in two globals, which it never
// resets and which all teams share. Here each thread tracks its own latest, and the team agrees on one when
// the construct ends.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "passes/common/compilers.h"
#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// Where a construct reads the value to hand it to the original variable.
struct Ending {
  SmallVector<LoadInst*> reads;
  SmallVector<StoreInst*> copies_out;
  CallInst* barrier;  // Before it, in a construct of the team. A simd loop has none.
};

struct Plan {
  Function* function;
  GlobalVariable* iteration;
  GlobalVariable* value;
  SmallVector<StoreInst*> assignments = {};  // Of the iteration.
  SmallVector<Ending, 1> endings = {};
};

bool accesses(const Instruction& instruction, const Value* object) {
  const Value* address = getLoadStorePointerOperand(&instruction);
  return address != nullptr && getUnderlyingObject(address) == object;
}

//   private = value; original = private;
Ending ending_in(BasicBlock& block, const GlobalVariable& value) {
  BasicBlock* before = block.getSinglePredecessor();
  Instruction* last = before != nullptr ? before->getTerminator()->getPrevNode() : nullptr;
  Ending ending{{}, {}, last != nullptr && calls(*last, Runtime::barrier) ? cast<CallInst>(last) : nullptr};
  const Value* own = nullptr;
  SmallPtrSet<const Value*, 8> carriers;
  for (Instruction& instruction : block) {
    const bool carries = any_of(instruction.operands(), [&](Value* each) { return carriers.contains(each); });
    if (auto* store = dyn_cast<StoreInst>(&instruction)) {
      if (carries && own == nullptr) own = getUnderlyingObject(store->getPointerOperand());
      if (carries && !accesses(*store, own)) ending.copies_out.push_back(store);
    } else if (accesses(instruction, &value)) {
      ending.reads.push_back(cast<LoadInst>(&instruction));
      carriers.insert(&instruction);
    } else if (carries || accesses(instruction, own)) {
      carriers.insert(&instruction);
    }
  }
  return ending;
}

Decision<Plan> decide(Function& function, GlobalVariable& iteration, GlobalVariable& value) {
  Plan plan{&function, &iteration, &value};
  for (BasicBlock& block : function) {
    for (Instruction& instruction : block)
      if (isa<StoreInst>(instruction) && accesses(instruction, &iteration))
        plan.assignments.push_back(cast<StoreInst>(&instruction));
    if (Ending ending = ending_in(block, value); !ending.reads.empty())
      plan.endings.push_back(std::move(ending));
  }
  // On the host, a construct with no barrier may be a taskloop, whose tasks are separate calls.
  const bool is_known = is_gpu_module(*function.getParent()) ||
                        all_of(plan.endings, [](const Ending& ending) { return ending.barrier != nullptr; });
  if (plan.endings.empty() || !is_known) return does_not_apply();
  return plan;
}

// For __kmpc_copyprivate, on lists of one pointer to a pointer.
Function* pointer_copier(Module& module) {
  IRBuilder<> builder(module.getContext());
  Type* pointer = builder.getPtrTy();
  Function* copier = Function::Create(FunctionType::get(builder.getVoidTy(), {pointer, pointer}, false),
                                      GlobalValue::InternalLinkage, "slipway.copy_pointer", module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", copier));
  Value* source = builder.CreateLoad(pointer, builder.CreateLoad(pointer, copier->getArg(1)));
  builder.CreateStore(source, builder.CreateLoad(pointer, copier->getArg(0)));
  builder.CreateRetVoid();
  return copier;
}

// Leaves the team's latest value in `value`, and returns its stamp. The threads meet in a record of thread
// 0's.
Value* agree(IRBuilder<>& builder, const CallInst& barrier, Value* stamp, AllocaInst& value) {
  Function& function = *value.getFunction();
  Type* pointer = builder.getPtrTy();
  Type* type = value.getAllocatedType();
  auto* record = StructType::get(stamp->getType(), type);
  const auto local = [&](Type* held) {
    return builder.CreateAddrSpaceCast(add_local(function, held), pointer);
  };
  const auto [own, place, list] = std::array{local(record), local(pointer), local(pointer)};
  const SmallVector<Value*> where(barrier.args());
  builder.CreateStore(builder.getInt64(0), own);
  builder.CreateStore(own, place);
  builder.CreateStore(place, list);
  Value* is_first = builder.CreateIsNull(call_runtime(builder, Runtime::thread_number));
  call_runtime(builder, Runtime::copyprivate,
               {where[0], where[1], builder.getInt64(sizeof(void*)), list,
                pointer_copier(*function.getParent()), builder.CreateZExt(is_first, builder.getInt32Ty())});
  Value* common = builder.CreateLoad(pointer, place);
  Value* common_value = builder.CreateStructGEP(record, common, 1);
  builder.CreateAtomicRMW(AtomicRMWInst::UMax, common, stamp, {}, AtomicOrdering::Monotonic);
  call_runtime(builder, Runtime::barrier, where);

  Value* latest = builder.CreateLoad(stamp->getType(), common);
  Instruction* resume = &*builder.GetInsertPoint();
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(
      builder.CreateAnd(builder.CreateICmpEQ(latest, stamp), builder.CreateIsNotNull(stamp)), resume, false));
  builder.CreateStore(builder.CreateLoad(type, &value), common_value);
  builder.SetInsertPoint(resume);
  call_runtime(builder, Runtime::barrier, where);
  builder.CreateStore(builder.CreateLoad(type, common_value), &value);
  call_runtime(builder, Runtime::barrier, where);
  return latest;
}

AllocaInst* make_private(GlobalVariable& global, Function& function) {
  AllocaInst* local = add_local(function, global.getValueType());
  local->setAlignment(std::max(local->getAlign(), global.getAlign().valueOrOne()));
  const DataLayout& layout = function.getDataLayout();
  for (Instruction& access : instructions(function)) {
    if (!accesses(access, &global)) continue;
    Use& address = access.getOperandUse(access.getNumOperands() - 1);
    APInt offset(layout.getIndexTypeSizeInBits(address->getType()), 0);
    address->stripAndAccumulateConstantOffsets(layout, offset, true);
    address = IRBuilder<>(&access).CreateConstGEP1_64(Type::getInt8Ty(function.getContext()), local,
                                                      offset.getZExtValue());
  }
  return local;
}

// A stamp is the iteration's number plus one, or zero before any assignment.
void rewrite(const Plan& plan) {
  Function& function = *plan.function;
  IRBuilder<> builder(function.getContext());
  AllocaInst* iteration = make_private(*plan.iteration, function);
  AllocaInst* value = make_private(*plan.value, function);
  AllocaInst* stamp = add_local(function, builder.getInt64Ty());
  const auto reset = [&] {
    builder.CreateStore(Constant::getNullValue(iteration->getAllocatedType()), iteration);
    builder.CreateStore(builder.getInt64(0), stamp);
  };
  builder.SetInsertPoint(function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  reset();
  for (StoreInst* assignment : plan.assignments) {
    builder.SetInsertPoint(assignment);
    Value* number = builder.CreateZExt(assignment->getValueOperand(), builder.getInt64Ty());
    builder.CreateStore(builder.CreateAdd(number, builder.getInt64(1)), stamp);
  }
  for (const Ending& ending : plan.endings) {
    builder.SetInsertPoint(ending.barrier != nullptr ? ending.barrier->getNextNode() : ending.reads.front());
    Value* latest = builder.CreateLoad(builder.getInt64Ty(), stamp);
    if (ending.barrier != nullptr) latest = agree(builder, *ending.barrier, latest, *value);
    reset();
    Value* is_assigned = builder.CreateIsNotNull(latest);
    for (StoreInst* store : ending.copies_out)
      move_before(*store, *SplitBlockAndInsertIfThen(is_assigned, store, false));
  }
}

// One variable's rewriting would hide the next one's barrier, so all the plans come first.
void track(Module& module) {
  SmallVector<Plan, 0> plans;
  for (GlobalVariable& iteration : module.globals())
    if (GlobalVariable* value = conditional_value_of(iteration))
      for (Function& function : module)
        if (auto plan = decide(function, iteration, *value)) plans.push_back(std::move(*plan));
  for_each(plans, rewrite);
}

}  // namespace

const Pass track_conditional_lastprivates{"slipway-track-conditional-lastprivates", track};

}  // namespace slipway::passes
