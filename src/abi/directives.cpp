// The entry points that Clang calls for directives.
#include <atomic>
#include <chrono>
#include <thread>

#include "abi/clang.h"
#include "abi/runtime.h"
#include "abi/task_chains.h"
#include "constructs/data.h"

namespace slipway::abi {
namespace {

using constructs::Device;
using constructs::TargetRegion;
using observe::Construct;
using observe::ConstructKind;

constexpr int ran_on_device = 0;
constexpr int run_on_host = 1;

template <class T>
T or_fail(Result<T> result, const Construct& construct, int device = -1) {
  if (!result) [[unlikely]]
    fail(constructs::locate(result.error(), construct, device));
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

Construct construct_at(ConstructKind kind, const Ident* ident, const void* return_address) {
  return {
      .kind = kind, .source = ident != nullptr ? ident->source : nullptr, .return_address = return_address};
}

void dump_table_if_asked(Device& device) {
  if (device.process().events.is_on() && Runtime::get().log().shows(observe::Log::table_dump))
    observe::print_info(device.number(), constructs::describe_table(device.table()));
}

void run_data_construct(const Construct& construct, std::int64_t number, std::int32_t count,
                        const MapArrays& arrays) {
  if (construct.nowait) note_call_from_task();
  Device* device = or_fail(Runtime::get().device_for_construct(number), construct);
  if (construct.nowait) take_inheritance(nullptr);
  if (device == nullptr) return discard(arrays, count);
  constructs::Plan plan(*device, or_fail(device->lease_lane(), construct), construct);
  const DataClauses clauses = decode(arrays, count, plan.maps());
  const Status status = construct.kind == ConstructKind::enter_data ? constructs::enter_data(plan)
                        : construct.kind == ConstructKind::exit_data
                            ? constructs::exit_data(plan)
                            : constructs::update_data(plan, clauses.strided);
  if (!status) fail(plan.explain(status.error()));
  if (construct.kind != ConstructKind::enter_data) return;
  for (const auto& [index, slot] : clauses.returned) {
    const mapping::MapItem& item = plan.maps().items[index];
    *slot = as_pointer(plan.translate(item, item.section_base()));
  }
}

void start(TargetRegion& region, const KernelArguments& arguments, std::int32_t teams) {
  auto request = decode(arguments, teams, region.plan().maps());
  if (!request) fail(region.explain(request.error()));
  if (region.plan().construct().nowait) request->bequest = bequest_to_heir();
  launch::GridRequest& grid = request->grid;
  if (grid.teams[0] == 0) grid.default_teams = omp_get_max_teams();
  if (grid.threads[0] == 0) grid.default_thread_limit = omp_get_teams_thread_limit();
  if (grid.dynamic_shared_bytes == 0)
    grid.dynamic_shared_bytes = region.plan().device().process().settings.dynamic_shared_bytes;
  if (const Status started = region.start(*request); !started) fail(region.explain(started.error()));
  dump_table_if_asked(region.plan().device());
}

void finish(TargetRegion& region) {
  if (const Status finished = region.finish(); !finished) fail(region.explain(finished.error()));
}

// Where libomp lets the running task end later, by polling __tgt_target_nowait_query.
void** async_handle() {
  const std::int32_t thread = __kmpc_global_thread_num(nullptr);
  return __kmpc_omp_has_task_team(thread) ? __kmpc_omp_get_target_async_handle_ptr(thread) : nullptr;
}

// A nowait region, which may outlive the call that starts it.
class PendingRegion : public TargetRegion {
 public:
  using TargetRegion::TargetRegion;
  [[nodiscard]] observe::Duration age() const { return observe::Clock::now() - created_; }

  // A trip through libomp's task queue costs more than a short kernel.
  bool ends_soon() {
    for (const auto longest = age() + std::chrono::microseconds(20); !kernel_has_ended();)
      if (age() > longest) return false;
    return true;
  }

 private:
  observe::Clock::time_point created_ = observe::Clock::now();
};

int run_target_region(Construct construct, std::int64_t number, std::int32_t teams, const void* id,
                      const KernelArguments& arguments) {
  Runtime& runtime = Runtime::get();
  construct.nowait |= arguments.is_nowait();
  if (construct.nowait) note_call_from_task();
  Device* device = or_fail(runtime.device_for_construct(number), construct);
  launch::Kernel* kernel = device != nullptr ? device->find_kernel(id) : nullptr;
  constructs::LaneLease lane =
      construct.nowait ? take_inheritance(kernel != nullptr ? device : nullptr) : nullptr;
  if (kernel == nullptr) {
    if (device != nullptr) or_fail(runtime.excuse_missing_kernel(*device, id), construct, device->number());
    if (construct.nowait) note_host_fallback();
    return run_on_host;
  }

  construct.kernel = kernel->symbol.name.c_str();
  if (!lane) lane = or_fail(device->lease_lane(), construct, device->number());
  void** handle = construct.nowait ? async_handle() : nullptr;
  if (handle == nullptr || *handle != nullptr) {
    TargetRegion region(*device, std::move(lane), construct, *kernel);
    start(region, arguments, teams);
    finish(region);
    return ran_on_device;
  }
  auto region = std::make_unique<PendingRegion>(*device, std::move(lane), construct, *kernel);
  start(*region, arguments, teams);
  if (region->stays_queued() || region->ends_soon())
    finish(*region);
  else
    std::atomic_ref(*handle).store(region.release(), std::memory_order_release);
  return ran_on_device;
}

}  // namespace

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming)
extern "C" {

void __tgt_register_lib(const Descriptor* descriptor) {
  auto program = decode(*descriptor);
  if (!program) fail(program.error());
  Runtime::get().add_program(std::move(*program));
}

void __tgt_unregister_lib(const Descriptor* descriptor) {
  forget_task_entries();
  Runtime::get().remove_program(descriptor);
}

int __tgt_target_kernel(const Ident* ident, std::int64_t device, std::int32_t teams, std::int32_t /*threads*/,
                        const void* region, const KernelArguments* arguments) {
  return run_target_region(construct_at(ConstructKind::target, ident, __builtin_return_address(0)), device,
                           teams, region, *arguments);
}

void __tgt_target_nowait_query(void** handle) {
  // libomp may poll from a different thread each time.
  const std::atomic_ref owner(*handle);
  auto* region = static_cast<PendingRegion*>(owner.load(std::memory_order_acquire));
  if (region == nullptr) return;
  if (!region->kernel_has_ended()) {
    // libomp asks again at once, which would keep a core busy for as long as the kernel runs.
    if (region->age() > std::chrono::milliseconds(10))
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    return owner.store(region, std::memory_order_release);
  }
  const std::unique_ptr<PendingRegion> ended(region);
  finish(*ended);
  owner.store(nullptr, std::memory_order_release);
}

// The nowait forms run inside a task whose dependences libomp has already resolved. Their further parameters
// are never used.
#define SLIPWAY_DATA_ENTRY(name, kind, is_nowait)                                                     \
  void name(const Ident* ident, std::int64_t device, std::int32_t count, void** bases, void** begins, \
            const std::int64_t* sizes, const std::int64_t* types, const char* const* names,           \
            const mapping::Mapper* mappers) {                                                         \
    Construct construct = construct_at(ConstructKind::kind, ident, __builtin_return_address(0));      \
    construct.nowait = is_nowait;                                                                     \
    run_data_construct(construct, device, count, {bases, begins, sizes, types, names, mappers});      \
  }
SLIPWAY_DATA_ENTRY(__tgt_target_data_begin_mapper, enter_data, false)
SLIPWAY_DATA_ENTRY(__tgt_target_data_begin_nowait_mapper, enter_data, true)
SLIPWAY_DATA_ENTRY(__tgt_target_data_end_mapper, exit_data, false)
SLIPWAY_DATA_ENTRY(__tgt_target_data_end_nowait_mapper, exit_data, true)
SLIPWAY_DATA_ENTRY(__tgt_target_data_update_mapper, update, false)
SLIPWAY_DATA_ENTRY(__tgt_target_data_update_nowait_mapper, update, true)
#undef SLIPWAY_DATA_ENTRY

std::int64_t __tgt_mapper_num_components(const mapping::MapList* list) { return std::ssize(list->items); }

void __tgt_push_mapper_component(mapping::MapList* list, void* base, void* begin, std::int64_t bytes,
                                 std::int64_t type, const char* name) {
  list->add_component({as_host_address(base), as_host_address(begin), static_cast<std::size_t>(bytes), name,
                       static_cast<std::uint16_t>(type)});
}

// Clang calls these for CUDA's <<<...>>> under -foffload-via-llvm, the first of them first.
void __llvmPushCallConfiguration() {
  fail({Errc::unsupported, "Slipway runs OpenMP constructs, not CUDA kernels built with -foffload-via-llvm",
        "build the CUDA sources without that flag, or with nvcc, and link them in"});
}
void __llvmPopCallConfiguration() { __llvmPushCallConfiguration(); }
void llvmLaunchKernel() { __llvmPushCallConfiguration(); }

}  // extern "C"
// NOLINTEND(*-reserved-identifier, *-identifier-naming)

}  // namespace slipway::abi
