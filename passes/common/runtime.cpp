#include "passes/common/runtime.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringMap.h>

#include "passes/common/versions.h"
#include "protocol/fortran.h"

namespace slipway::passes {

using namespace llvm;

namespace {

using namespace effect;
using enum Runtime;

constexpr Effects shares_work = writes_arguments | tells_thread;
constexpr Effects locks = writes_arguments | acts | synchronises;
constexpr Effects among_lanes = tells_hardware | synchronises;

// A # in a name stands for the suffix of each type of loop index. Where an id has several rows, passes call
// the first. A function that is missing here counts as unknown, which is always safe.
constexpr RuntimeFunction table[] = {
    {"__kmpc_target_init", "ipp", none, target_init},
    {"__kmpc_target_deinit", "v", none, target_deinit},
    {"__slipway_begin_bare_kernel", "v", changes_state, begin_bare_kernel},
    {"__kmpc_global_thread_num", "ip", none, global_thread_num},
    {"__kmpc_get_hardware_thread_id_in_block", "i", tells_hardware, hardware_thread},
    {"__kmpc_get_hardware_num_threads_in_block", "i", tells_thread, hardware_threads},
    {"__kmpc_get_warp_size", "i", none},
    {"__slipway_slot", "pi", changes_state | tells_thread | tells_team_size | tells_hardware, slot},
    {"__llvm_omp_indirect_call_lookup", "pp", none, indirect_lookup},

    // Clang 22 and Flang, then Clang 19.
    {"__kmpc_parallel_60", "vpiiiipppli", forks, parallel},
    {"__kmpc_parallel_51", "vpiiiipppl", forks, parallel},
    {"__kmpc_get_shared_variables", "vp", writes_arguments, get_shared_variables},
    {"__slipway_run_region", "vpi", forks, run_region},
    {"__kmpc_alloc_shared", "pl", acts, alloc_shared},
    {"__kmpc_free_shared", "vpl", acts, free_shared},

    {"__kmpc_barrier_simple_spmd", "vpi", among_lanes, block_barrier},
    {"__kmpc_barrier", "vpi", tells_thread | synchronises, barrier},
    {"__kmpc_flush", "vp", acts | synchronises, flush},
    {"__kmpc_master", "ipi", tells_thread},
    {"__kmpc_end_master", "vpi", none},
    {"__kmpc_masked", "ipii", tells_thread},
    {"__kmpc_end_masked", "vpi", none},
    {"__kmpc_single", "ipi", tells_thread},
    {"__kmpc_end_single", "vpi", none},
    {"__kmpc_copyprivate", "vpilppi", shares_work | synchronises, copyprivate},
    {"__kmpc_critical", "vpip", locks},
    {"__kmpc_critical_with_hint", "vpipi", locks},
    {"__kmpc_end_critical", "vpip", locks},
    {"__kmpc_ordered", "vpi", synchronises},
    {"__kmpc_end_ordered", "vpi", synchronises},
    {"omp_set_lock", "vp", locks, set_lock},
    {"omp_set_nest_lock", "vp", locks, set_lock},
    {"omp_unset_lock", "vp", locks, unset_lock},
    {"omp_unset_nest_lock", "vp", locks, unset_lock},
    {"omp_test_lock", "ip", locks},
    {"omp_test_nest_lock", "ip", locks},
    {"__kmpc_warp_active_thread_mask", "l", tells_hardware, active_lanes},
    {"__kmpc_syncwarp", "vl", among_lanes, sync_lanes},

    {"__kmpc_distribute_static_init_#", "vpiippppxx", writes_arguments | tells_team, distribute_init},
    {"__kmpc_distribute_static_fini", "vpi", none, distribute_fini},
    {"__kmpc_for_static_init_#", "vpiippppxx", shares_work, for_init},
    {"__kmpc_for_static_fini", "vpi", none, for_fini},
    {"__kmpc_dispatch_init_#", "vpiixxxx", tells_thread | changes_state},
    {"__kmpc_dispatch_next_#", "ipipppp", shares_work | changes_state, dispatch_next},
    {"__kmpc_dispatch_fini_#", "vpi", none},
    {"__kmpc_dispatch_deinit", "vpi", none},
    {"__kmpc_distribute_static_loop_#", "vpppxxb", unknown, flang_distribute_loop},
    {"__kmpc_for_static_loop_#", "vpppxxxb", unknown, flang_for_loop},
    {"__kmpc_distribute_for_static_loop_#", "vpppxxxxb", unknown, flang_combined_loop},
    {protocol::fortran::schedule_marker, "vilili", unknown, schedule_marker},
    {protocol::fortran::sequential_marker, "vp", unknown, sequential_marker},
    {"__slipway_scheduled_loop_#", "vxppilil", unknown, scheduled_loop},
    {protocol::fortran::fold_function, "vppi", acts | writes_arguments, fold_array},
    {"__slipway_allocate_automatic", "pl", acts, allocate_automatic},
    {"__slipway_enter_combined_loop", "iii", tells_thread | changes_state, enter_combined_loop},
    {"__slipway_leave_combined_loop", "v", changes_state, leave_combined_loop},
    {"__slipway_loop_steps_#", "vxiip", shares_work | tells_team, loop_steps},

    {"__kmpc_nvptx_parallel_reduce_nowait_v2", "iplppp", shares_work, parallel_reduce},
    {"__kmpc_nvptx_teams_reduce_nowait_v2", "ippilppppppp", writes_arguments | acts | tells_team,
     teams_reduce},
    {"__kmpc_reduction_get_fixed_buffer", "p", none},
    {"__kmpc_shuffle_int32", "iiss", among_lanes, shuffle_32},
    {"__kmpc_shuffle_int64", "llss", among_lanes, shuffle_64},
    {"__slipway_inline_results", "p", none, inline_results},
    {"__slipway_signal_as_winner", "v", acts, signal_as_winner},

    {"__slipway_group_lane", "i", tells_hardware, group_lane},
    {"__slipway_group_shift", "i", none, group_shift},
    {"__slipway_group_sync", "vi", among_lanes, group_sync},
    {"__slipway_group_exchange", "lli", among_lanes, group_exchange},

    {"omp_get_thread_num", "i", tells_thread | tells_team_size, thread_number},
    {"omp_get_num_threads", "i", tells_thread | tells_team_size},
    {"omp_get_max_threads", "i", tells_team_size},
    {"omp_get_thread_limit", "i", tells_team_size},
    {"omp_get_level", "i", tells_thread},
    {"omp_in_parallel", "i", tells_thread | tells_team_size},
    {"omp_get_team_num", "i", tells_team},
    {"omp_get_num_teams", "i", tells_team},
    {"omp_is_initial_device", "i", none},
    {"omp_get_device_num", "i", none},
    {"omp_get_wtime", "d", acts},
    {"omp_set_schedule", "vii", changes_state, set_rare_setting},
    {"omp_set_default_allocator", "vx", changes_state, set_rare_setting},
    {"omp_set_default_allocator", "vp", changes_state, set_rare_setting},
    // Every routine of the allocators that takes memory ends in this one.
    {"__slipway_allocate", "plll", acts | changes_state, allocate},

    {"vprintf", "ipp", acts, print},
    {"__slipway_send_packet", "vlpi", acts, print},
    {"__llvm_omp_vprintf", "ippi", acts},
    {"printf", "ip", acts},
    {"__assert_fail", "vppip", acts},
    {"abort", "v", acts},
    {"malloc", "pl", acts, Runtime::malloc},
    {"free", "vp", acts | writes_arguments, Runtime::free},
};

constexpr StringLiteral index_suffixes[] = {"4", "4u", "8", "8u"};

std::string spelled(const RuntimeFunction& row, StringRef index_suffix) {
  StringRef name = row.name;
  return name.consume_back("#") ? (name + index_suffix).str() : name.str();
}

// `index` is the type that x stands for.
Type* type_of(char letter, Type* index, LLVMContext& context) {
  switch (letter) {
    case 'v':
      return Type::getVoidTy(context);
    case 'd':
      return Type::getDoubleTy(context);
    case 'p':
      return PointerType::getUnqual(context);
    case 'x':
      return index;
    default:
      return Type::getIntNTy(context, 8U << StringRef("bsil").find(letter));
  }
}

bool has_signature(const Function& function, StringRef signature) {
  const auto fits = [](char letter, Type* type) {
    return letter == 'p'   ? type->isPointerTy()
           : letter == 'x' ? type->isIntegerTy()
                           : type == type_of(letter, nullptr, type->getContext());
  };
  return all_of_zip(signature, function.getFunctionType()->subtypes(), fits);
}

const RuntimeFunction& first_row(Runtime id) {
  return *find_if(table, [&](const RuntimeFunction& row) { return row.id == id; });
}

}  // namespace

const RuntimeFunction* runtime_function(const Function& function) {
  static const auto rows_by_name = [] {
    StringMap<SmallSetVector<const RuntimeFunction*, 1>> rows;
    for (const RuntimeFunction& row : table)
      for (const StringRef suffix : index_suffixes) rows[spelled(row, suffix)].insert(&row);
    return rows;
  }();
  const auto named = rows_by_name.find(function.getName());
  if (named == rows_by_name.end()) return nullptr;
  const auto* row =
      find_if(named->second, [&](const auto* each) { return has_signature(function, each->signature); });
  return row != named->second.end() ? *row : nullptr;
}

std::optional<Runtime> runtime_call(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  const RuntimeFunction* row = call != nullptr && call->getCalledFunction() != nullptr
                                   ? runtime_function(*call->getCalledFunction())
                                   : nullptr;
  return row != nullptr ? std::optional(row->id) : std::nullopt;
}

SmallVector<CallInst*> calls_in(Function& function, Runtime id) {
  SmallVector<CallInst*> found;
  for (Instruction& instruction : instructions(function))
    if (calls(instruction, id)) found.push_back(cast<CallInst>(&instruction));
  return found;
}

SmallVector<CallInst*> calls_in(Module& module, Runtime id) {
  SmallVector<CallInst*> found;
  for (Function& function : module)
    if (const RuntimeFunction* row = runtime_function(function); row != nullptr && row->id == id)
      for (const Use& use : function.uses())
        if (calls(*use.getUser(), id) && cast<CallInst>(use.getUser())->isCallee(&use))
          found.push_back(cast<CallInst>(use.getUser()));
  return found;
}

CallInst* only_call_in(Function& function, Runtime id) {
  const auto found = calls_in(function, id);
  return found.size() == 1 ? found.front() : nullptr;
}

Function* find_runtime(Module& module, Runtime id) { return module.getFunction(first_row(id).name); }

CallInst* call_runtime(IRBuilderBase& builder, Runtime id, ArrayRef<Value*> arguments) {
  const RuntimeFunction& row = first_row(id);
  const std::size_t index_place = row.signature.find('x');
  Type* index = index_place != StringRef::npos ? arguments[index_place - 1]->getType() : nullptr;
  const auto types =
      map_to_vector(row.signature, [&](char letter) { return type_of(letter, index, builder.getContext()); });
  SmallVector<Attribute::AttrKind> promises{Attribute::NoUnwind};
  if (row.is_convergent()) promises.push_back(Attribute::Convergent);
  const auto attributes = AttributeList::get(builder.getContext(), AttributeList::FunctionIndex, promises);
  const FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      spelled(row, index != nullptr && index->isIntegerTy(32) ? "4u" : "8u"),
      FunctionType::get(types.front(), ArrayRef(types).drop_front(), false), attributes);
  // AMD's stack has pointers of its own type.
  SmallVector<Value*> converted;
  for (const auto& [argument, type] : zip_equal(arguments, drop_begin(types)))
    converted.push_back(type->isPointerTy() ? builder.CreateAddrSpaceCast(argument, type) : argument);
  CallInst* call = builder.CreateCall(callee, converted);
  call->setAttributes(attributes);
  return call;
}

std::optional<std::int64_t> constant_argument(const CallBase& call, unsigned index) {
  const auto* constant = dyn_cast<ConstantInt>(call.getArgOperand(index));
  return constant != nullptr ? std::optional(constant->getSExtValue()) : std::nullopt;
}

}  // namespace slipway::passes
