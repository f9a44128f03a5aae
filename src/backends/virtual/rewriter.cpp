#include "backends/virtual/rewriter.h"

#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace slipway::virtual_gpu {

using namespace llvm;

namespace {

// A return address and a few saved registers.
constexpr std::size_t call_overhead_bytes = 32;

bool has_window(unsigned address_space) {
  return address_space == shared_address_space || address_space == private_address_space;
}

// Another thread's progress may show here, so a loop around it may be a wait.
bool observes_others(const Instruction& instruction) {
  if (isa<FenceInst>(instruction)) return true;
  if (isa<StoreInst>(instruction) || instruction.use_empty()) return false;
  return instruction.isAtomic() || instruction.isVolatile();
}

bool may_meet_other_lanes(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  if (call == nullptr) return observes_others(instruction);
  const Function* callee = call->getCalledFunction();
  return callee == nullptr || !callee->isDeclaration() || (callee->isIntrinsic() && call->isConvergent());
}

// Visiting a loop's exits first puts them after all of its blocks.
void visit_in_post_order(BasicBlock& block, const LoopInfo& loops, SmallPtrSetImpl<BasicBlock*>& seen,
                         std::vector<BasicBlock*>& order) {
  if (!seen.insert(&block).second) return;
  SmallVector<BasicBlock*> next;
  if (loops.isLoopHeader(&block)) loops.getLoopFor(&block)->getUniqueExitBlocks(next);
  append_range(next, reverse(to_vector(successors(&block))));
  for (BasicBlock* successor : next) visit_in_post_order(*successor, loops, seen, order);
  order.push_back(&block);
}

// The user's line, rather than that of a system header inlined there.
std::string source_of(const DebugLoc& place) {
  const DILocation* location = place.get();
  while (location != nullptr && location->getInlinedAt() != nullptr &&
         (location->getFilename().starts_with("/usr/") || location->getLine() == 0))
    location = location->getInlinedAt();
  return location == nullptr || location->getLine() == 0
             ? ""
             : (location->getFilename() + ":" + Twine(location->getLine())).str();
}

}  // namespace

std::size_t frame_bytes(const Function& function) {
  std::size_t bytes = 0;
  if (function.isDeclaration()) return bytes;
  for (const Instruction& instruction : function.getEntryBlock())
    if (const auto* variable = dyn_cast<AllocaInst>(&instruction);
        variable != nullptr && variable->isStaticAlloca())
      bytes += variable->getAllocationSize(function.getDataLayout()).value_or(TypeSize::getZero());
  return bytes;
}

void Rewriter::rewrite(bool is_recursive) {
  SmallPtrSet<const Instruction*, 16> meeting_points;
  const std::vector<Instruction*> instructions = in_lock_step_order(meeting_points);
  builder_.SetInsertPoint(&function_.getEntryBlock().front());
  thread_ = call_hook(hooks::current_thread);
  Value* frame = builder_.getInt64(frame_bytes(function_) + call_overhead_bytes);
  if (is_recursive) call_hook(hooks::grow_stack, thread_, frame, site());

  for (Instruction* instruction : instructions) {
    builder_.SetInsertPoint(instruction);
    if (meeting_points.contains(instruction) || observes_others(*instruction))
      call_hook(hooks::yield, thread_, site());
    if (is_recursive && isa<ReturnInst>(instruction)) call_hook(hooks::shrink_stack, thread_, frame);
    rewrite(*instruction);
  }
}

// Lanes in lock step go round a loop together, and leave it together.
std::vector<Instruction*> Rewriter::in_lock_step_order(SmallPtrSetImpl<const Instruction*>& meeting_points) {
  const DominatorTree dominators(function_);
  const LoopInfo loops(dominators);
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (!code_.is_lock_step ||
        none_of(loop->blocks(), [](const BasicBlock* block) { return any_of(*block, may_meet_other_lanes); }))
      continue;
    SmallVector<BasicBlock*> blocks;
    loop->getLoopLatches(blocks);
    for (const BasicBlock* latch : blocks) meeting_points.insert(latch->getTerminator());
    blocks.clear();
    loop->getUniqueExitBlocks(blocks);
    for (BasicBlock* exit : blocks) meeting_points.insert(&*exit->getFirstInsertionPt());
  }

  SmallPtrSet<BasicBlock*, 32> seen;
  std::vector<BasicBlock*> blocks;
  visit_in_post_order(function_.getEntryBlock(), loops, seen, blocks);
  std::vector<Instruction*> instructions;
  for (BasicBlock* block : reverse(blocks))
    for (Instruction& instruction : make_range(block->getFirstNonPHIIt(), block->end()))
      instructions.push_back(&instruction);
  return instructions;
}

void Rewriter::rewrite(Instruction& instruction) {
  if (instruction.isAtomic()) setAtomicSyncScopeID(&instruction, SyncScope::System);
  if (auto* load = dyn_cast<LoadInst>(&instruction))
    rewrite_access(*load, 0, load->getType(), load->getAlign(), false);
  else if (auto* store = dyn_cast<StoreInst>(&instruction))
    rewrite_access(*store, 1, store->getValueOperand()->getType(), store->getAlign(), true);
  else if (auto* change = dyn_cast<AtomicRMWInst>(&instruction))
    rewrite_access(*change, 0, change->getType(), change->getAlign(), true);
  else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    rewrite_access(*exchange, 0, exchange->getNewValOperand()->getType(), exchange->getAlign(), true);
  else if (auto* allocation = dyn_cast<AllocaInst>(&instruction))
    rewrite_allocation(*allocation);
  else if (auto* cast = dyn_cast<AddrSpaceCastInst>(&instruction))
    rewrite_cast(*cast);
  else if (auto* call = dyn_cast<CallInst>(&instruction))
    rewrite_call(*call);
  else if (isa<UnreachableInst>(instruction))
    stop("reached code that the compiler took to be unreachable, after undefined behaviour or a throw");
}

void Rewriter::rewrite_allocation(AllocaInst& allocation) {
  if (!allocation.isStaticAlloca()) {
    Value* bytes = builder_.CreateMul(
        builder_.CreateZExt(allocation.getArraySize(), builder_.getInt64Ty()),
        builder_.getInt64(function_.getDataLayout().getTypeAllocSize(allocation.getAllocatedType())));
    call_hook(hooks::grow_stack, thread_, bytes, site());
    call_hook(hooks::shrink_stack, thread_, bytes);
  }
  if (allocation.getAddressSpace() == 0) return;
  AllocaInst* on_host = builder_.CreateAlloca(allocation.getAllocatedType(), 0U, allocation.getArraySize());
  on_host->setAlignment(allocation.getAlign());
  Value* offset = builder_.CreatePtrDiff(builder_.getInt8Ty(), on_host, window_of(private_address_space));
  Value* in_window = builder_.CreateIntToPtr(offset, allocation.getType());
  allocation.replaceAllUsesWith(in_window);
  allocation.eraseFromParent();
}

void Rewriter::rewrite_cast(AddrSpaceCastInst& cast) {
  Value* source = cast.getPointerOperand();
  const auto null_in = [&](Type* pointer) {
    // AMD has a real address 0 in these spaces.
    const bool is_all_ones = code_.is_lock_step && has_window(pointer->getPointerAddressSpace());
    return builder_.CreateIntToPtr(builder_.getInt64(is_all_ones ? -1 : 0), pointer);
  };
  Value* address = builder_.CreatePtrToInt(to_host(source), builder_.getInt64Ty());
  if (has_window(cast.getDestAddressSpace()))
    address = builder_.CreateSub(
        address, builder_.CreatePtrToInt(window_of(cast.getDestAddressSpace()), builder_.getInt64Ty()));
  cast.replaceAllUsesWith(builder_.CreateSelect(builder_.CreateICmpEQ(source, null_in(source->getType())),
                                                null_in(cast.getType()),
                                                builder_.CreateIntToPtr(address, cast.getType())));
  cast.eraseFromParent();
}

void Rewriter::rewrite_access(Instruction& access, unsigned operand, Type* type, Align alignment,
                              bool writes) {
  const DataLayout& layout = function_.getDataLayout();
  Value* pointer = access.getOperand(operand);
  const bool is_own_variable =
      isa<AllocaInst>(getUnderlyingObject(pointer)) && isDereferenceablePointer(pointer, type, layout);
  Value* address = to_host(pointer);
  const std::uint64_t bytes = layout.getTypeStoreSize(type);
  constexpr std::uint64_t widest_access = 16;
  if (!is_own_variable)
    check(address, builder_.getInt64(bytes), std::min({alignment.value(), bit_floor(bytes), widest_access}),
          writes);
  access.setOperand(operand, address);
}

void Rewriter::rewrite_block_access(CallInst& call) {
  auto& access = cast<MemIntrinsic>(call);
  Value* bytes = builder_.CreateZExt(access.getLength(), builder_.getInt64Ty());
  Value* to = to_host(access.getRawDest());
  check(to, bytes, 1, true);
  if (auto* transfer = dyn_cast<MemTransferInst>(&access)) {
    Value* from = to_host(transfer->getRawSource());
    check(from, bytes, 1, false);
    builder_.CreateMemMove(to, {}, from, {}, bytes);
  } else {
    builder_.CreateMemSet(to, cast<MemSetInst>(access).getValue(), bytes, {});
  }
  call.eraseFromParent();
}

void Rewriter::rewrite_call(CallInst& call) {
  if (isa<MemIntrinsic>(call)) return rewrite_block_access(call);
  const auto* callee = dyn_cast<Function>(call.getCalledOperand());
  if (call.isInlineAsm() || (callee != nullptr && callee->isDeclaration())) {
    Value* result = emulate(call);
    if (result == &call) return;
    if (result == nullptr)
      stop(call.isInlineAsm()      ? "the virtual GPU does not emulate the inline assembly '" +
                                         cast<InlineAsm>(call.getCalledOperand())->getAsmString().str() + "'"
           : callee->isIntrinsic() ? "the virtual GPU does not emulate " + callee->getName().str()
                                   : "called " + callee->getName().str() +
                                         ", which no file of the program defines for the device");
    if (!call.getType()->isVoidTy())
      call.replaceAllUsesWith(result != nullptr ? convert(result, call.getType())
                                                : PoisonValue::get(call.getType()));
    call.eraseFromParent();
    return;
  }

  if (callee == nullptr) call_hook(hooks::check_call_target, thread_, call.getCalledOperand(), site());
  call_hook(hooks::begin_call, thread_, site());
  call.setCallingConv(CallingConv::C);
  call.setTailCallKind(CallInst::TCK_None);
  for (unsigned index = 0; index < call.arg_size(); ++index)
    call.removeParamAttr(index, Attribute::StructRet);
  builder_.SetInsertPoint(call.getNextNode());
  call_hook(hooks::end_call, thread_);
}

void Rewriter::check(Value* address, Value* bytes, std::uint64_t alignment, bool writes) {
  call_hook(writes ? hooks::check_write : hooks::check_read, thread_, address, bytes,
            builder_.getInt64(alignment), site());
}

Value* Rewriter::to_host(Value* pointer) {
  const unsigned address_space = pointer->getType()->getPointerAddressSpace();
  if (address_space == 0) return pointer;
  Value* number = builder_.CreatePtrToInt(pointer, builder_.getInt64Ty());
  return has_window(address_space) ? builder_.CreatePtrAdd(window_of(address_space), number)
                                   : builder_.CreateIntToPtr(number, builder_.getPtrTy());
}

Value* Rewriter::window_of(unsigned address_space) {
  return address_space == shared_address_space
             ? load_team_register(offsetof(TeamRegisters, shared_memory), builder_.getPtrTy())
             : load_register(offsetof(Registers, stack), builder_.getPtrTy());
}

Value* Rewriter::site(std::string message) {
  code_.sites.push_back({source_of(builder_.getCurrentDebugLocation()), std::move(message)});
  return builder_.getInt32(code_.sites.size() - 1);
}

Value* Rewriter::stop(std::string message) {
  return call_hook(hooks::stop, thread_, site(std::move(message)));
}

Value* Rewriter::load_register(std::size_t offset, Type* type) {
  return builder_.CreateLoad(type != nullptr ? type : builder_.getInt32Ty(),
                             builder_.CreatePtrAdd(thread_, builder_.getInt64(offset)));
}

Value* Rewriter::team_field(std::size_t offset) {
  return builder_.CreatePtrAdd(load_register(offsetof(Registers, team), builder_.getPtrTy()),
                               builder_.getInt64(offset));
}

Value* Rewriter::load_team_register(std::size_t offset, Type* type) {
  return builder_.CreateLoad(type != nullptr ? type : builder_.getInt32Ty(), team_field(offset));
}

// Keeps the bits, and widens with zeros.
Value* Rewriter::convert(Value* value, Type* type) {
  if (value->getType() == type) return value;
  const auto as_integer = [&](Type* of) {
    return builder_.getIntNTy(function_.getDataLayout().getTypeSizeInBits(of));
  };
  Value* number = builder_.CreateBitOrPointerCast(value, as_integer(value->getType()));
  return builder_.CreateBitOrPointerCast(builder_.CreateZExtOrTrunc(number, as_integer(type)), type);
}

}  // namespace slipway::virtual_gpu
