// The entry points that Clang calls for directives.
#include "abi/clang.h"
#include "abi/runtime.h"
#include "abi/target_tasks.h"
#include "abi/task_work.h"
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
  const Visit visit;
  Device* device = or_fail(Runtime::get().device_for_construct(number), construct);
  if (construct.nowait) take_earlier_work(nullptr);
  if (device == nullptr) return discard(arrays, count);
  constructs::Operation operation(or_fail(device->lease_executor(), construct), construct);
  mapping::MapList& maps = operation.plan().maps;
  const DataClauses clauses = decode(arrays, count, maps);
  if (const Status moved = constructs::move_data(operation); !moved) fail(operation.explain(moved.error()));
  if (construct.kind != ConstructKind::enter_data) return;
  for (const auto& [index, slot] : clauses.returned)
    *slot = as_pointer(maps.translate(maps.items[index], maps.items[index].section_base()));
}

void start(TargetRegion& region, Device& device, const KernelArguments& arguments, std::int32_t teams,
           bool is_task) {
  auto grid = decode(arguments, teams, region.maps());
  if (!grid) fail(region.explain(grid.error()));
  if (grid->teams[0] == 0) grid->default_teams = omp_get_max_teams();
  if (grid->threads[0] == 0) grid->default_thread_limit = omp_get_teams_thread_limit();
  if (grid->dynamic_shared_bytes == 0)
    grid->dynamic_shared_bytes = device.process().settings.dynamic_shared_bytes;
  if (const Status started = region.start(*grid, is_task); !started) fail(region.explain(started.error()));
  dump_table_if_asked(device);
}

int run_target_region(Construct construct, std::int64_t number, std::int32_t teams, const void* id,
                      const KernelArguments& arguments) {
  const Visit visit;
  Runtime& runtime = Runtime::get();
  construct.nowait |= arguments.is_nowait();
  Device* device = or_fail(runtime.device_for_construct(number), construct);
  launch::Kernel* kernel = device != nullptr ? device->find_kernel(id) : nullptr;
  const bool is_task = construct.nowait && is_in_target_task();
  constructs::ExecutorLease executor =
      is_task ? take_earlier_work(kernel != nullptr ? device : nullptr) : nullptr;
  if (kernel == nullptr) {
    if (device != nullptr) or_fail(runtime.excuse_missing_kernel(*device, id), construct, device->number());
    return run_on_host;
  }

  construct.kernel = kernel->symbol.name.c_str();
  if (!executor) executor = or_fail(device->lease_executor(), construct, device->number());
  if (is_task) {
    auto region = std::make_unique<TargetRegion>(std::move(executor), construct, *kernel);
    start(*region, *device, arguments, teams, true);
    leave_to_task(std::move(region), device->defers());
  } else {
    TargetRegion region(std::move(executor), construct, *kernel);
    start(region, *device, arguments, teams, false);
    finish(region);
  }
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

// The nowait forms run inside a task whose dependences are already met. Their further parameters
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
