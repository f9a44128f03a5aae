// Brings Flang's kernels into the form that Clang's have, which the other passes and the runtime know. Flang
// also calls kernels SPMD whose sequential code has no guards, and drops the schedules and barriers of loops.
// Our plugin for it has left markers that tell.
#include <llvm/ADT/BreadthFirstIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/CFG.h>

#include "passes/common/calls.h"
#include "passes/common/compilers.h"
#include "passes/common/inlining.h"
#include "passes/common/kernels.h"
#include "passes/common/regions.h"
#include "passes/repair/repairs.h"
#include "protocol/schedule.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// __kmpc_{for,distribute,distribute_for}_static_loop(ident, body, context, iterations, ...) becomes a loop
// around body(index, context).
void expand_loop(CallInst& call) {
  using enum protocol::Schedule;
  const bool among_teams = calls(call, Runtime::flang_distribute_loop);
  const auto schedule = among_teams                            ? distribute_blocks
                        : calls(call, Runtime::flang_for_loop) ? static_chunked
                                                               : whole_grid;
  Function& function = *call.getFunction();
  Value* ident = call.getArgOperand(0);
  Value* iterations = call.getArgOperand(3);
  Type* type = iterations->getType();
  Constant* one = ConstantInt::get(type, 1);

  IRBuilder<> builder(&function.getEntryBlock().front());
  const auto variable = [&](Type* held) {
    return builder.CreateAddrSpaceCast(builder.CreateAlloca(held), builder.getPtrTy());
  };
  const auto [has_last, lower, upper, stride] =
      std::array{variable(builder.getInt32Ty()), variable(type), variable(type), variable(type)};
  BasicBlock* before = call.getParent();
  BasicBlock* after = before->splitBasicBlock(&call);
  const auto block = [&] { return BasicBlock::Create(call.getContext(), "", &function, after); };
  const auto [start, header, body, end] = std::array{block(), block(), block(), block()};
  before->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(before);
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  builder.CreateCondBr(builder.CreateIsNull(iterations), after, start);

  builder.SetInsertPoint(start);
  builder.CreateStore(ConstantInt::get(type, 0), lower);
  builder.CreateStore(builder.CreateSub(iterations, one), upper);
  call_runtime(builder, among_teams ? Runtime::distribute_init : Runtime::for_init,
               {ident, builder.getInt32(0), builder.getInt32(std::to_underlying(schedule)), has_last, lower,
                upper, stride, one, one});
  Value* first = builder.CreateLoad(type, lower);
  Value* step = among_teams ? static_cast<Value*>(one) : builder.CreateLoad(type, stride);
  Value* bound = among_teams ? builder.CreateAdd(builder.CreateLoad(type, upper), one) : iterations;
  builder.CreateBr(header);

  builder.SetInsertPoint(header);
  PHINode* index = builder.CreatePHI(type, 2);
  builder.CreateCondBr(builder.CreateICmpULT(index, bound), body, end);
  builder.SetInsertPoint(body);
  builder.CreateCall(cast<Function>(call.getArgOperand(1)), {index, call.getArgOperand(2)});
  index->addIncoming(first, start);
  index->addIncoming(builder.CreateAdd(index, step), body);
  builder.CreateBr(header);

  builder.SetInsertPoint(end);
  call_runtime(builder, among_teams ? Runtime::distribute_fini : Runtime::for_fini,
               {ident, builder.getInt32(0)});
  builder.CreateBr(after);
  auto* threads = dyn_cast<CallInst>(call.getArgOperand(4));
  call.eraseFromParent();
  if (threads != nullptr && threads->use_empty()) threads->eraseFromParent();
}

// Only those that start a function count as part of its frame.
void hoist_variables(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if (auto* variable = dyn_cast<AllocaInst>(&instruction); variable != nullptr &&
                                                             isa<Constant>(variable->getArraySize()) &&
                                                             variable != &function.getEntryBlock().front())
      move_before(*variable, function.getEntryBlock().front());
}

constexpr std::array loop_functions{Runtime::flang_distribute_loop, Runtime::flang_for_loop,
                                    Runtime::flang_combined_loop};

CallInst& loop_after(CallInst& marker) {
  for (BasicBlock* block : breadth_first(marker.getParent()))
    for (Instruction& each : *block)
      if (is_contained(loop_functions, runtime_call(each)) &&
          (block != marker.getParent() || marker.comesBefore(&each)))
        return cast<CallInst>(each);
  report_fatal_error(
      "Flang's code for a loop in " + marker.getFunction()->getName() + " is not what Slipway knows", false);
}

void apply_schedule(CallInst& marker) {
  enum : std::uint8_t { team_schedule, team_chunk, schedule, chunk, waits };
  CallInst& loop = loop_after(marker);
  IRBuilder<> builder(loop.getNextNode());
  if (constant_argument(marker, waits) != 0)
    call_runtime(builder, Runtime::barrier, {loop.getArgOperand(0), builder.getInt32(0)});
  if (constant_argument(marker, team_schedule) != 0 || constant_argument(marker, schedule) != 0) {
    builder.SetInsertPoint(&loop);
    SmallVector<Value*> arguments{loop.getArgOperand(3), loop.getArgOperand(1), loop.getArgOperand(2)};
    arguments.append(marker.arg_begin(), marker.arg_begin() + waits);
    call_runtime(builder, Runtime::scheduled_loop, arguments);
    loop.eraseFromParent();
  }
  marker.eraseFromParent();
}

// Flang passes the variable itself, where the runtime takes a list of addresses.
void list_copied_variable(CallInst& call) {
  enum : std::uint8_t { bytes = 2, list, copy };
  IRBuilder<> builder(&call);
  Value* addresses = add_local(*call.getFunction(), builder.getPtrTy());
  builder.CreateStore(call.getArgOperand(list), addresses);
  call.setArgOperand(list, builder.CreateAddrSpaceCast(addresses, builder.getPtrTy()));
  call.setArgOperand(bytes, builder.getInt64(sizeof(void*)));

  auto& direct = *cast<Function>(call.getArgOperand(copy));
  Function* listed = Function::Create(direct.getFunctionType(), GlobalValue::InternalLinkage,
                                      direct.getName() + ".listed", call.getModule());
  IRBuilder<> body(BasicBlock::Create(call.getContext(), "", listed));
  body.CreateCall(&direct, {body.CreateLoad(body.getPtrTy(), listed->getArg(0)),
                            body.CreateLoad(body.getPtrTy(), listed->getArg(1))});
  body.CreateRetVoid();
  call.setArgOperand(copy, listed);
}

void make_generic(Instruction& address) {
  address.mutateType(PointerType::getUnqual(address.getContext()));
  for (User* user : make_early_inc_range(address.users()))
    if (isa<GetElementPtrInst>(user)) {
      make_generic(*cast<Instruction>(user));
    } else if (isa<AddrSpaceCastInst>(user)) {
      user->replaceAllUsesWith(&address);
      cast<Instruction>(user)->eraseFromParent();
    }
}

// For AMD, Flang hands a region some addresses that are relative to one thread's stack.
void widen_addresses(Function& function) {
  PointerType* generic = PointerType::getUnqual(function.getContext());
  const auto is_narrow = [&](const Type* type) { return type->isPointerTy() && type != generic; };
  const auto widened = [&](Type* type) -> Type* {
    auto* list = dyn_cast<StructType>(type);
    if (list == nullptr || !list->isLiteral()) return type;
    return StructType::get(
        function.getContext(),
        map_to_vector(list->elements(), [&](Type* each) { return is_narrow(each) ? generic : each; }),
        list->isPacked());
  };
  SmallVector<Instruction*> accesses;
  for (Instruction& instruction : instructions(function)) {
    if (auto* list = dyn_cast<AllocaInst>(&instruction))
      list->setAllocatedType(widened(list->getAllocatedType()));
    auto* field = dyn_cast<GetElementPtrInst>(&instruction);
    if (field == nullptr || widened(field->getSourceElementType()) == field->getSourceElementType()) continue;
    field->setSourceElementType(widened(field->getSourceElementType()));
    if (!is_narrow(field->getResultElementType())) continue;
    field->setResultElementType(generic);
    for (User* user : field->users()) accesses.push_back(cast<Instruction>(user));
  }
  for (Instruction* access : accesses)
    if (isa<StoreInst>(access))
      access->setOperand(0, IRBuilder<>(access).CreateAddrSpaceCast(access->getOperand(0), generic));
    else
      make_generic(*access);
}

void suit_kernel(Function& kernel) {
  auto environment = Environment::of(kernel);
  if (!environment) return;
  const SmallVector<CallInst*> markers = calls_in(kernel, Runtime::sequential_marker);
  if (!markers.empty()) environment->set_mode(protocol::ExecutionMode::generic);
  for (CallInst* marker : markers) marker->eraseFromParent();
  // Each thread pays for a copy of the array, so the host should start only as many as for any reduction.
  if (any_of(reachable_from(kernel),
             [](Function* each) { return !calls_in(*each, Runtime::fold_array).empty(); }))
    environment->make_room_for_record(1);
}

void expand(Module& module) {
  for_each_definition(module, widen_addresses);
  for_each_definition(module, inline_outlined_regions);
  for (Function& function : module) hoist_variables(function);
  for (CallInst* marker : calls_in(module, Runtime::schedule_marker)) apply_schedule(*marker);
  for (CallInst* call : calls_in(module, Runtime::copyprivate)) list_copied_variable(*call);
  for (const Runtime id : loop_functions)
    for (CallInst* call : calls_in(module, id)) expand_loop(*call);
  for (Function& function : module) {
    // Flang copies a kernel's launch bounds to the functions that it outlines.
    if (!is_kernel(function)) function.removeFnAttr("nvvm.maxntid");
    // Barriers and shuffles must not be moved or duplicated, and Fortran has no exceptions.
    if (!function.isIntrinsic()) function.setConvergent(), function.setDoesNotThrow();
    // Flang promises that no procedure keeps a dummy argument's address, but its workers are handed it.
    if (!function.isIntrinsic() && !is_flang_runtime(function))
      for (Argument& parameter : function.args()) parameter.removeAttr(no_capture_attribute);
  }
  for (Function* kernel : kernels_of(module)) suit_kernel(*kernel);
  for_each_definition(module, flatten);
}

}  // namespace

const Pass expand_flang_constructs{"slipway-expand-flang-constructs", expand};

}  // namespace slipway::passes
