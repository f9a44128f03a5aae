// A reduction may have any type (OpenMP 5.2 section 5.5.5). The callbacks in which Clang moves values between
// lanes, warps and teams lose bytes of some, and misalign others. They are written again here, to move bytes
// whatever the type. Only Clang's combiner is kept. device/reduction.cpp says what each callback must do.
#include <llvm/IR/DebugInfo.h>

#include "passes/common/kernels.h"
#include "passes/common/regions.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// What a warp passes to the first one between two barriers.
constexpr std::uint64_t most_gathered_bytes = 256;
constexpr Align storage_alignment = Align::Constant<16>();

struct Plan {
  Reduction reduction;
  Function* combiner;
  StructType* record;  // Of the reduced variables.
  Align alignment;     // Enough for any of them.
};

// The shuffle callback declares a list of pointers, and after it a variable of each reduced type.
StructType* record_type(Function& shuffle) {
  SmallVector<Type*> types;
  std::optional<std::uint64_t> count;
  for (Instruction& instruction : shuffle.getEntryBlock()) {
    const auto* variable = dyn_cast<AllocaInst>(&instruction);
    if (variable != nullptr && count)
      types.push_back(variable->getAllocatedType());
    else if (variable != nullptr && variable->getAllocatedType()->isArrayTy())
      count = variable->getAllocatedType()->getArrayNumElements();
  }
  return count == types.size() ? StructType::get(shuffle.getContext(), types) : nullptr;
}

Decision<Plan> decide(CallInst& call) {
  const Reduction reduction = *Reduction::of(call);
  Function* combiner = reduction.combiner();
  StructType* record = combiner != nullptr ? record_type(*reduction.callback(Reduction::shuffle)) : nullptr;
  if (record == nullptr) {
    call.getContext().emitError(
        &call,
        "a GPU cannot reduce an array section whose length is known only at run time; give "
        "it a constant length, or use atomic updates");
    return does_not_apply();
  }
  Align alignment = storage_alignment;
  for (const Instruction& instruction : call.getFunction()->getEntryBlock())
    if (const auto* variable = dyn_cast<AllocaInst>(&instruction))
      alignment = std::max(alignment, variable->getAlign());
  return Plan{reduction, combiner, record, alignment};
}

// Writes the new body of one callback.
class Callback : public IRBuilder<> {
 public:
  struct Variable {
    unsigned index;
    Value* own;
    std::uint64_t bytes;
    Align alignment;
  };

  Callback(const Plan& plan, Reduction::Callback which, unsigned list_parameter)
      : IRBuilder<>(plan.record->getContext()), plan_(plan), function_(*plan.reduction.callback(which)) {
    const auto linkage = function_.getLinkage();
    function_.deleteBody();
    function_.setLinkage(linkage);
    function_.setConvergent();
    SetInsertPoint(add_block());
    list_ = parameter(list_parameter);
    const DataLayout& layout = function_.getDataLayout();
    for (const auto& [index, type] : enumerate(plan.record->elements()))
      variables.push_back({static_cast<unsigned>(index),
                           CreateLoad(getPtrTy(), CreateConstGEP1_32(getPtrTy(), list_, index)),
                           layout.getTypeAllocSize(type), layout.getABITypeAlign(type)});
  }
  ~Callback() { CreateRetVoid(); }

  Value* parameter(unsigned index) { return function_.getArg(index); }
  Value* field(Value* records, Value* number, const Variable& variable) {
    return CreateInBoundsGEP(plan_.record, records, {number, getInt32(variable.index)});
  }

  void only_if(Value* condition, function_ref<void()> write) {
    BasicBlock* body = add_block();
    BasicBlock* after = add_block();
    CreateCondBr(condition, body, after);
    SetInsertPoint(body);
    write();
    CreateBr(after);
    SetInsertPoint(after);
  }

  // Few pieces are written out, so that the variable can stay in registers.
  void for_each_piece(std::uint64_t bytes, std::uint64_t piece,
                      function_ref<void(Value* offset, std::uint64_t)> write) {
    const std::uint64_t whole = bytes / piece * piece;
    if (whole <= most_gathered_bytes) {
      for (std::uint64_t offset = 0; offset < whole; offset += piece) write(getInt64(offset), piece);
    } else {
      BasicBlock* before = GetInsertBlock();
      BasicBlock* body = add_block();
      CreateBr(body);
      SetInsertPoint(body);
      PHINode* offset = CreatePHI(getInt64Ty(), 2);
      write(offset, piece);
      Value* next = CreateAdd(offset, getInt64(piece));
      offset->addIncoming(getInt64(0), before);
      offset->addIncoming(next, GetInsertBlock());
      BasicBlock* after = add_block();
      CreateCondBr(CreateICmpULT(next, getInt64(whole)), body, after);
      SetInsertPoint(after);
    }
    if (whole < bytes) write(getInt64(whole), bytes - whole);
  }

  // Lets `fill` write a second copy of each variable, and folds them all into the list if the condition
  // holds.
  void fold(Value* condition, function_ref<void(const Variable&, Value* other)> fill) {
    Value* others = add_local(function_, ArrayType::get(getPtrTy(), variables.size()));
    for (const Variable& variable : variables) {
      AllocaInst* other = add_local(function_, plan_.record->getElementType(variable.index));
      other->setAlignment(plan_.alignment);
      CreateStore(CreateAddrSpaceCast(other, getPtrTy()),
                  CreateConstGEP1_32(getPtrTy(), others, variable.index));
      fill(variable, other);
    }
    only_if(condition, [&] { CreateCall(plan_.combiner, {list_, CreateAddrSpaceCast(others, getPtrTy())}); });
  }

  SmallVector<Variable> variables;

 private:
  BasicBlock* add_block() { return BasicBlock::Create(getContext(), "", &function_); }

  const Plan& plan_;
  Function& function_;
  Value* list_;
};

// (list, lane, distance, algorithm)
void write_shuffle(const Plan& plan) {
  Callback code(plan, Reduction::shuffle, 0);
  Value* width = code.getInt16(lane_count(*plan.combiner->getParent()));
  code.fold(code.CreateIsNull(code.parameter(1)), [&](const Callback::Variable& variable, Value* other) {
    const bool is_wide = variable.alignment >= 8;
    const Align alignment = std::min(variable.alignment, Align(is_wide ? 8 : 4));
    code.for_each_piece(variable.bytes, is_wide ? 8 : 4, [&](Value* offset, std::uint64_t bytes) {
      Type* type = code.getIntNTy(bytes * CHAR_BIT);
      // Padding has no value.
      Value* own =
          code.CreateFreeze(code.CreateAlignedLoad(type, code.CreatePtrAdd(variable.own, offset), alignment));
      Value* fetched =
          call_runtime(code, is_wide ? Runtime::shuffle_64 : Runtime::shuffle_32,
                       {code.CreateZExt(own, code.getIntNTy(is_wide ? 64 : 32)), code.parameter(2), width});
      code.CreateAlignedStore(code.CreateTrunc(fetched, type), code.CreatePtrAdd(other, offset), alignment);
    });
  });
}

// One buffer serves every reduction of its size in the program, since barriers keep them apart.
GlobalVariable* gather_buffer(Module& module, std::uint64_t bytes_per_warp) {
  const std::string name = "__slipway_gather_" + std::to_string(PowerOf2Ceil(bytes_per_warp));
  if (GlobalVariable* existing = module.getGlobalVariable(name)) return existing;
  Type* type =
      ArrayType::get(Type::getInt8Ty(module.getContext()),
                     PowerOf2Ceil(bytes_per_warp) * (protocol::most_team_threads / lane_count(module)));
  auto* buffer =
      new GlobalVariable(module, type, false, GlobalValue::LinkOnceODRLinkage, UndefValue::get(type), name,
                         nullptr, GlobalValue::NotThreadLocal, shared_address_space);
  buffer->setVisibility(GlobalValue::HiddenVisibility);
  buffer->setAlignment(storage_alignment);
  return buffer;
}

void copy(IRBuilder<>& builder, Value* own, Value* other, bool to_other, std::uint64_t bytes,
          Align alignment) {
  builder.CreateMemCpy(to_other ? other : own, alignment, to_other ? own : other, alignment, bytes);
}

// (list, warps):  barrier; if (lane == 0) buffer[warp] = list; barrier; if (thread < warps) list =
// buffer[thread];
void write_gather(const Plan& plan) {
  Module& module = *plan.combiner->getParent();
  Callback code(plan, Reduction::gather, 0);
  Value* thread = call_runtime(code, Runtime::hardware_thread);
  Value* lanes = code.getInt32(lane_count(module));
  const auto exchange = [&](function_ref<void(Value * place, bool to_buffer)> move) {
    for (const bool to_buffer : {true, false}) {
      call_runtime(code, Runtime::barrier, {ConstantPointerNull::get(code.getPtrTy()), code.getInt32(0)});
      code.only_if(to_buffer ? code.CreateIsNull(code.CreateURem(thread, lanes))
                             : code.CreateICmpULT(thread, code.parameter(1)),
                   [&] { move(to_buffer ? code.CreateUDiv(thread, lanes) : thread, to_buffer); });
    }
  };
  if (const std::uint64_t bytes = module.getDataLayout().getTypeAllocSize(plan.record);
      bytes <= most_gathered_bytes)
    return exchange([&](Value* place, bool to_buffer) {
      for (const Callback::Variable& variable : code.variables)
        copy(code, variable.own, code.field(gather_buffer(module, bytes), place, variable), to_buffer,
             variable.bytes, std::min(variable.alignment, storage_alignment));
    });
  for (const Callback::Variable& variable : code.variables)
    code.for_each_piece(variable.bytes, most_gathered_bytes, [&](Value* offset, std::uint64_t bytes) {
      exchange([&](Value* place, bool to_buffer) {
        Value* shared = code.CreateGEP(ArrayType::get(code.getInt8Ty(), most_gathered_bytes),
                                       gather_buffer(module, most_gathered_bytes), place);
        copy(code, code.CreatePtrAdd(variable.own, offset), shared, to_buffer, bytes,
             std::min(variable.alignment, storage_alignment));
      });
    });
}

// (records, number, list).
void write_record_operations(const Plan& plan) {
  // The host sizes the scratch memory by Clang's record, which is smaller than ours if a variable is packed.
  Module& module = *plan.combiner->getParent();
  Function* caller = plan.reduction.call->getFunction();
  while (!is_kernel(*caller) && caller->hasOneUser() && isa<Instruction>(caller->user_back()))
    caller = cast<Instruction>(caller->user_back())->getFunction();
  if (auto environment = Environment::of(*caller))
    environment->make_room_for_record(
        static_cast<std::int64_t>(module.getDataLayout().getTypeAllocSize(plan.record).getFixedValue()));
  for (const auto which : {Reduction::store, Reduction::load, Reduction::fold_into_list}) {
    Callback code(plan, which, 2);
    const auto move = [&](const Callback::Variable& variable, Value* own) {
      copy(code, own, code.field(code.parameter(0), code.parameter(1), variable), which == Reduction::store,
           variable.bytes, variable.alignment);
    };
    if (which == Reduction::fold_into_list)
      code.fold(code.getTrue(), move);
    else
      for (const Callback::Variable& variable : code.variables) move(variable, variable.own);
  }
}

void rewrite(const Plan& plan) {
  // The callbacks rely on each type's natural alignment, which a packed variable lacks.
  for (Instruction& instruction : plan.reduction.call->getFunction()->getEntryBlock())
    if (auto* variable = dyn_cast<AllocaInst>(&instruction))
      variable->setAlignment(std::max(
          variable->getAlign(), variable->getDataLayout().getABITypeAlign(variable->getAllocatedType())));
  write_shuffle(plan);
  write_gather(plan);
  if (calls(*plan.reduction.call, Runtime::teams_reduce)) write_record_operations(plan);
}

void rebuild(Module& module) {
  // Clang 21's combiners have the source lines of another function, which is invalid once they are inlined.
  for (Function& function : module)
    if (function.getSubprogram() == nullptr) stripDebugInfo(function);
  for (const Runtime id : {Runtime::parallel_reduce, Runtime::teams_reduce}) {
    // And these calls have no line, which whatever is inlined there needs.
    for (CallInst* call : calls_in(module, id))
      if (DISubprogram* scope = call->getFunction()->getSubprogram();
          scope != nullptr && !call->getDebugLoc())
        call->setDebugLoc(DILocation::get(module.getContext(), 0, 0, scope));
    transform_each(calls_in(module, id), decide, rewrite);
  }
}

}  // namespace

const Pass rebuild_reductions{"slipway-rebuild-reductions", rebuild};

}  // namespace slipway::passes
