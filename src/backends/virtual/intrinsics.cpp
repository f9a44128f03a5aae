// The hardware's intrinsics, and the vendors' math libraries.
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "backends/virtual/rewriter.h"
#include "protocol/annotations.h"
#include "protocol/reductions.h"

namespace slipway::virtual_gpu {

using namespace llvm;

namespace {

// For a name that ends in ".x", ".y" or ".z".
std::size_t axis_offset(StringRef name) { return (name.back() - 'x') * sizeof(std::uint32_t); }

// LLVM 22's x86 back end stops at the vector form.
Value* frexp_by_element(IRBuilderBase& builder, CallInst& call) {
  auto* type = cast<StructType>(call.getType());
  std::array<Value*, 2> parts{PoisonValue::get(type->getElementType(0)),
                              PoisonValue::get(type->getElementType(1))};
  for (unsigned element = 0; element < cast<FixedVectorType>(parts[0]->getType())->getNumElements();
       ++element) {
    Value* pair = builder.CreateIntrinsic(
        Intrinsic::frexp, {parts[0]->getType()->getScalarType(), parts[1]->getType()->getScalarType()},
        {builder.CreateExtractElement(call.getArgOperand(0), element)});
    for (const unsigned part : {0U, 1U})
      parts.at(part) =
          builder.CreateInsertElement(parts.at(part), builder.CreateExtractValue(pair, part), element);
  }
  return builder.CreateInsertValue(builder.CreateInsertValue(PoisonValue::get(type), parts[0], 0), parts[1],
                                   1);
}

}  // namespace

Value* Rewriter::emulate(CallInst& call) {
  if (const auto* assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
    return emulate_assembly(call, assembly->getAsmString().trim());
  StringRef name = call.getCalledOperand()->getName();
  if (name == "vprintf")
    return call_hook(hooks::print, thread_, call.getArgOperand(0), call.getArgOperand(1), site());
  if (name.consume_front("llvm.nvvm.")) return emulate_nvidia(call, name);
  if (name.consume_front("llvm.amdgcn.")) return emulate_amd(call, name);
  switch (call.getIntrinsicID()) {
    case Intrinsic::not_intrinsic:
      return emulate_math(call, name);
    case Intrinsic::frexp:
      return call.getArgOperand(0)->getType()->isVectorTy() ? frexp_by_element(builder_, call) : &call;
    case Intrinsic::trap:
    case Intrinsic::debugtrap:
    case Intrinsic::ubsantrap:
      return stop("the thread executed a trap");
    case Intrinsic::read_register:
    case Intrinsic::read_volatile_register: {
      const auto* node = cast<MDNode>(cast<MetadataAsValue>(call.getArgOperand(0))->getMetadata());
      return cast<MDString>(node->getOperand(0))->getString() == "exec"
                 ? among_lanes(LaneOperation::ballot, nullptr, builder_.getTrue())
                 : nullptr;
    }
    case Intrinsic::readsteadycounter:
      return builder_.CreateUDiv(call_hook(hooks::nanoseconds), builder_.getInt64(10));
    case Intrinsic::stacksave:
      return builder_.CreatePtrDiff(builder_.getInt8Ty(), builder_.CreateStackSave(),
                                    window_of(private_address_space));
    case Intrinsic::stackrestore:
      return builder_.CreateStackRestore(builder_.CreatePtrAdd(
          window_of(private_address_space), convert(call.getArgOperand(0), builder_.getInt64Ty())));
    default:
      return &call;  // The host has it too.
  }
}

Value* Rewriter::emulate_assembly(CallInst& call, StringRef text) {
  if (text == SLIPWAY_NOTE_HEAP_OBJECT)
    return call_hook(hooks::heap_object, thread_, call.getArgOperand(1), call.getArgOperand(0));
  if (text == SLIPWAY_NOTE_HEAP_BLOCK)
    return call_hook(hooks::heap_block, thread_, call.getArgOperand(0), site());
  if (text == SLIPWAY_NOTE_PRINT)
    return call_hook(hooks::print, thread_, call.getArgOperand(0), call.getArgOperand(1), site());
  if (text.ends_with("%dynamic_smem_size;")) return read_nvidia_register("dynamic_smem_size");
  for (const auto& [operation, name] : protocol::reduction_forms) {
    if (!text.starts_with("red.") || !text.contains(std::string(".") + name)) continue;
    Value* address = convert(call.getArgOperand(0), builder_.getPtrTy());
    Value* value = call.getArgOperand(1);
    const std::uint64_t bytes = function_.getDataLayout().getTypeStoreSize(value->getType());
    check(address, builder_.getInt64(bytes), bytes, true);
    return builder_.CreateAtomicRMW(operation, address, value, {}, AtomicOrdering::Monotonic);
  }
  const bool is_fence =
      text.starts_with("fence.acq_rel.") || text.starts_with("fence.sc.") || text.starts_with("membar.");
  if (is_fence) builder_.CreateFence(AtomicOrdering::SequentiallyConsistent);
  if (is_fence || text.starts_with("nanosleep.")) return call_hook(hooks::yield, thread_, site());
  next_barrier_is_aligned_ |= text == SLIPWAY_NOTE_ALIGNED;
  const bool does_nothing =
      text.empty() || text == SLIPWAY_NOTE_ALIGNED || text.starts_with(SLIPWAY_NOTE_BALLAST);
  return does_nothing && call.getType()->isVoidTy() ? thread_ : nullptr;
}

Value* Rewriter::among_lanes(LaneOperation operation, Value* mask, Value* value, Value* source) {
  return call_hook(hooks::among_lanes, thread_, builder_.getInt32(static_cast<unsigned>(operation)),
                   mask != nullptr ? mask : builder_.getInt64(0), value,
                   source != nullptr ? source : builder_.getInt32(0), site());
}

Value* Rewriter::shuffle(Value* mask, Value* value, Value* source) {
  const unsigned width = function_.getDataLayout().getTypeSizeInBits(value->getType());
  if (width > 64) return nullptr;
  Value* whole = convert(value, builder_.getInt64Ty());
  Value* low = among_lanes(LaneOperation::shuffle, mask, whole, source);
  if (width <= 32) return low;
  return builder_.CreateOr(
      low, builder_.CreateShl(
               among_lanes(LaneOperation::shuffle, mask, builder_.CreateLShr(whole, 32), source), 32));
}

Value* Rewriter::emulate_nvidia(CallInst& call, StringRef name) {
  const auto argument = [&](unsigned index) { return call.getArgOperand(index); };
  if (name.consume_front("read.ptx.sreg.")) return read_nvidia_register(name);
  if (name.consume_front("barrier.cta.sync."))
    return call_hook(hooks::barrier, thread_, argument(0),
                     name.ends_with("count") ? argument(1) : builder_.getInt32(0),
                     builder_.getInt32(name.starts_with("aligned")), site());
  if (name.consume_front("shfl.sync."))
    return name.ends_with("p") ? nullptr : shuffle_as_nvidia(call, name.split('.').first);
  if (name == "activemask") return among_lanes(LaneOperation::ballot, nullptr, builder_.getTrue());
  if (name == "bar.warp.sync") return among_lanes(LaneOperation::sync, argument(0), builder_.getFalse());
  if (name == "vote.ballot.sync") return among_lanes(LaneOperation::ballot, argument(0), argument(1));
  if (name == "vote.any.sync")
    return builder_.CreateIsNotNull(among_lanes(LaneOperation::ballot, argument(0), argument(1)));
  if (name == "vote.all.sync")
    return builder_.CreateIsNull(
        among_lanes(LaneOperation::ballot, argument(0), builder_.CreateNot(argument(1))));
  if (name == "isspacep.shared") return call_hook(hooks::is_shared, thread_, argument(0));
  if (name == "isspacep.local") return call_hook(hooks::is_private, thread_, argument(0));
  if (name.starts_with("membar.")) return emulate_assembly(call, name);
  if (name == "nanosleep") return call_hook(hooks::yield, thread_, site());
  return nullptr;
}

Value* Rewriter::read_nvidia_register(StringRef name) {
  if (name.starts_with("tid.")) return load_register(offsetof(Registers, index) + axis_offset(name));
  if (name.starts_with("ntid.")) return load_team_register(offsetof(TeamRegisters, size) + axis_offset(name));
  if (name.starts_with("ctaid."))
    return load_team_register(offsetof(TeamRegisters, index) + axis_offset(name));
  if (name.starts_with("nctaid."))
    return load_team_register(offsetof(TeamRegisters, grid) + axis_offset(name));
  if (name == "dynamic_smem_size") return load_team_register(offsetof(TeamRegisters, dynamic_shared_bytes));
  if (name == "laneid") return load_register(offsetof(Registers, lane));
  if (name == "warpsize") return builder_.getInt32(code_.lanes);
  if (name == "globaltimer" || name == "clock" || name == "clock64") return call_hook(hooks::nanoseconds);
  return nullptr;
}

// As the PTX manual defines shfl.sync. The last operand holds the segment's mask above the lane to clamp at.
Value* Rewriter::shuffle_as_nvidia(CallInst& call, StringRef mode) {
  Value* lane = load_register(offsetof(Registers, lane));
  Value* operand = builder_.CreateAnd(call.getArgOperand(2), 31);
  Value* segment_mask = builder_.CreateAnd(builder_.CreateLShr(call.getArgOperand(3), 8), 31);
  const auto in_segment = [&](Value* offset) {
    return builder_.CreateOr(
        builder_.CreateAnd(lane, segment_mask),
        builder_.CreateAnd(builder_.CreateAnd(offset, 31), builder_.CreateNot(segment_mask)));
  };
  Value* bound = in_segment(call.getArgOperand(3));
  Value* source = mode == "up"     ? builder_.CreateSub(lane, operand)
                  : mode == "down" ? builder_.CreateAdd(lane, operand)
                  : mode == "bfly" ? builder_.CreateXor(lane, operand)
                                   : in_segment(operand);
  Value* is_in_range =
      mode == "up" ? builder_.CreateICmpSGE(source, bound) : builder_.CreateICmpSLE(source, bound);
  return shuffle(call.getArgOperand(0), call.getArgOperand(1),
                 builder_.CreateSelect(is_in_range, source, lane));
}

Value* Rewriter::emulate_amd(CallInst& call, StringRef name) {
  const auto argument = [&](unsigned index) { return call.getArgOperand(index); };
  const auto ballot = [&](Value* vote) { return among_lanes(LaneOperation::ballot, nullptr, vote); };
  if (name.starts_with("workitem.id.")) return load_register(offsetof(Registers, index) + axis_offset(name));
  if (name.starts_with("workgroup.id."))
    return load_team_register(offsetof(TeamRegisters, index) + axis_offset(name));
  if (name == "implicitarg.ptr") return team_field(offsetof(TeamRegisters, hidden_arguments));
  if (name == "dispatch.ptr") return team_field(offsetof(TeamRegisters, dispatch_packet));
  if (name == "wavefrontsize") return builder_.getInt32(code_.lanes);
  if (name.consume_front("mbcnt.")) {
    Value* lane = convert(load_register(offsetof(Registers, lane)), builder_.getInt64Ty());
    Value* below = builder_.CreateNot(builder_.CreateShl(builder_.getInt64(-1), lane));
    Value* half = convert(builder_.CreateLShr(below, name == "hi" ? 32 : 0), builder_.getInt32Ty());
    return builder_.CreateAdd(
        argument(1), builder_.CreateUnaryIntrinsic(Intrinsic::ctpop, builder_.CreateAnd(half, argument(0))));
  }
  if (name.starts_with("ballot.")) return ballot(argument(0));
  if (name.starts_with("icmp.") || name.starts_with("fcmp."))
    return ballot(
        builder_.CreateCmp(static_cast<CmpInst::Predicate>(cast<ConstantInt>(argument(2))->getZExtValue()),
                           argument(0), argument(1)));
  if (name == "ds.bpermute") return shuffle(nullptr, argument(1), builder_.CreateLShr(argument(0), 2));
  if (name.starts_with("readlane.")) return shuffle(nullptr, argument(0), argument(1));
  if (name.starts_with("readfirstlane."))
    return shuffle(
        nullptr, argument(0),
        builder_.CreateBinaryIntrinsic(Intrinsic::cttz, ballot(builder_.getTrue()), builder_.getFalse()));
  if (name == "s.barrier")
    return call_hook(hooks::barrier, thread_, builder_.getInt32(0), builder_.getInt32(0),
                     builder_.getInt32(std::exchange(next_barrier_is_aligned_, false)), site());
  if (name == "wave.barrier" || name == "s.sleep") return call_hook(hooks::yield, thread_, site());
  if (name == "is.shared") return call_hook(hooks::is_shared, thread_, argument(0));
  if (name == "is.private") return call_hook(hooks::is_private, thread_, argument(0));
  if (name == "s.memtime" || name == "s.memrealtime")
    return builder_.CreateUDiv(call_hook(hooks::nanoseconds), builder_.getInt64(10));

  // Clang's math headers use a few of the hardware's own approximations.
  const auto [operation, type] = name.split('.');
  const StringRef in_library = StringSwitch<StringRef>(operation)
                                   .Case("rsq", "rsqrt")
                                   .Case("log", "log2")
                                   .Cases({"rcp", "sqrt", "exp2"}, operation)
                                   .Default("");
  return in_library.empty() ? nullptr : emulate_math(call, ("__ocml_" + in_library + "_" + type).str());
}

Value* Rewriter::emulate_math(CallInst& call, StringRef name) {
  auto found = find_math_function(name);
  if (!found) return nullptr;
  if (found->by_value) {
    const MathFunction& function = math_.emplace_back(std::move(*found));
    const auto* vector = dyn_cast<FixedVectorType>(call.getType());
    if (vector == nullptr) return call_by_value(call, function, {});
    Value* result = PoisonValue::get(call.getType());
    for (unsigned element = 0; element < vector->getNumElements(); ++element)
      result = builder_.CreateInsertElement(result, call_by_value(call, function, element), element);
    return result;
  }

  SmallVector<Value*> arguments;
  SmallVector<Type*> types;
  for (Value* argument : call.args()) {
    arguments.push_back(argument->getType()->isPointerTy() ? to_host(argument) : argument);
    types.push_back(arguments.back()->getType());
  }
  return builder_.CreateCall(FunctionType::get(call.getType(), types, false), address_of(found->in_c_library),
                             arguments);
}

Value* Rewriter::call_by_value(CallInst& call, const MathFunction& function,
                               std::optional<unsigned> element) {
  std::array<Value*, most_math_arguments> values{};
  values.fill(builder_.getInt64(0));
  for (unsigned index = 0; index < std::min<std::size_t>(call.arg_size(), values.size()); ++index) {
    Value* value = call.getArgOperand(index);
    if (value->getType()->isVectorTy())
      value =
          element ? builder_.CreateExtractElement(value, *element) : convert(value, builder_.getInt32Ty());
    Type* type = value->getType();
    values.at(index) = type->isPointerTy()         ? to_host(value)
                       : type->isFloatingPointTy() ? builder_.CreateFPExt(value, builder_.getDoubleTy())
                                                   : builder_.CreateSExt(value, builder_.getInt64Ty());
  }
  Value* result = call_hook(evaluate, address_of(&function), values[0], values[1], values[2], values[3]);
  Type* type = call.getType()->getScalarType();
  if (type->isVoidTy()) return result;
  return type->isFloatingPointTy() ? builder_.CreateFPTrunc(convert(result, builder_.getDoubleTy()), type)
                                   : convert(result, type);
}

}  // namespace slipway::virtual_gpu
