#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "passes/speed/transforms.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr std::uint64_t largest_gathered_bytes = 256;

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

// One buffer serves every reduction of its size in the module, since barriers keep them apart.
GlobalVariable* gather_buffer(Module& module, std::uint64_t record_bytes) {
  const std::string name = "__slipway_gather_" + std::to_string(record_bytes);
  if (GlobalVariable* existing = module.getGlobalVariable(name)) return existing;
  Type* type =
      ArrayType::get(Type::getInt8Ty(module.getContext()), record_bytes * (1024 / lane_count(module)));
  auto* buffer =
      new GlobalVariable(module, type, false, GlobalValue::LinkOnceODRLinkage, UndefValue::get(type), name,
                         nullptr, GlobalValue::NotThreadLocal, shared_address_space);
  buffer->setVisibility(GlobalValue::HiddenVisibility);
  buffer->setAlignment(Align(16));
  return buffer;
}

//   barrier; if (lane == 0) buffer[warp] = list; barrier; if (thread < warps) list = buffer[thread];
void rebuild_gather(Function& gather, StructType& record, Value* ident) {
  Module& module = *gather.getParent();
  const DataLayout& layout = module.getDataLayout();
  const auto linkage = gather.getLinkage();
  gather.deleteBody();
  gather.setLinkage(linkage);
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", &gather));
  ReturnInst* end = builder.CreateRetVoid();
  builder.SetInsertPoint(end);
  Value* thread = builder.CreateCall(
      runtime_function(module, "__kmpc_get_hardware_thread_id_in_block", builder.getInt32Ty(), {}));
  Value* lanes = builder.getInt32(lane_count(module));

  const auto barrier_then_copy = [&](Value* takes_part, Value* index, bool into_buffer) {
    builder
        .CreateCall(runtime_function(module, "__kmpc_barrier", builder.getVoidTy(),
                                     {builder.getPtrTy(), builder.getInt32Ty()}),
                    {ident, builder.getInt32(0)})
        ->setConvergent();
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(takes_part, end, false));
    for (unsigned field = 0; field < record.getNumElements(); ++field) {
      Type* type = record.getElementType(field);
      const Align alignment = layout.getABITypeAlign(type);
      Value* own = builder.CreateLoad(
          builder.getPtrTy(), builder.CreateConstGEP1_32(builder.getPtrTy(), gather.getArg(0), field));
      Value* shared = builder.CreateInBoundsGEP(
          &record, gather_buffer(module, layout.getTypeAllocSize(&record)), {index, builder.getInt32(field)});
      builder.CreateMemCpy(into_buffer ? shared : own, alignment, into_buffer ? own : shared, alignment,
                           layout.getTypeAllocSize(type));
    }
    builder.SetInsertPoint(end);
  };
  barrier_then_copy(builder.CreateIsNull(builder.CreateURem(thread, lanes)),
                    builder.CreateUDiv(thread, lanes), true);
  barrier_then_copy(builder.CreateICmpULT(thread, gather.getArg(1)), thread, false);
}

}  // namespace

void widen_warp_gathers(Module& module) {
  for (const auto& [name, shuffle_argument] : {std::pair("__kmpc_nvptx_parallel_reduce_nowait_v2", 3U),
                                               std::pair("__kmpc_nvptx_teams_reduce_nowait_v2", 5U)})
    for (const CallInst* reduction : calls_to(module, name)) {
      auto* shuffle = dyn_cast<Function>(reduction->getArgOperand(shuffle_argument));
      auto* gather = dyn_cast<Function>(reduction->getArgOperand(shuffle_argument + 1));
      StructType* record = shuffle != nullptr && gather != nullptr && !reduction->getFunction()->hasOptNone()
                               ? record_type(*shuffle)
                               : nullptr;
      if (record == nullptr) continue;
      const DataLayout& layout = module.getDataLayout();
      if (layout.getTypeAllocSize(record) <= largest_gathered_bytes && layout.getABITypeAlign(record) <= 16)
        rebuild_gather(*gather, *record, reduction->getArgOperand(0));
      else
        report_missed(*reduction, "the reduction's values are too large to pass between warps at once");
    }
}

}  // namespace slipway::passes
