// The routines that ask about devices, and those that control logging.
#include <cstring>
#include <format>

#include "abi/process.h"
#include "abi/runtime.h"
#include "abi/target_tasks.h"

namespace slipway::abi {
namespace {

constexpr const char* host_uid = "HOST";

}  // namespace

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming)
extern "C" {

int omp_get_num_devices() { return Runtime::get().device_count(); }
int omp_get_initial_device() { return Runtime::get().device_count(); }
int omp_get_device_num() { return Runtime::get().device_count(); }
// libomp looks this name up first.
int __tgt_get_num_devices() { return Runtime::get().device_count(); }

const char* omp_get_uid_from_device(int number) {
  const int count = Runtime::get().device_count();
  if (number == count || number == Runtime::initial_device) return host_uid;
  return number >= 0 && number < count ? Runtime::get().peek(number).info().uid.c_str() : nullptr;
}

int omp_get_device_from_uid(const char* uid) {
  for (int number = Runtime::get().device_count(); uid != nullptr && number >= 0; --number)
    if (std::strcmp(uid, omp_get_uid_from_device(number)) == 0) return number;
  return Runtime::invalid_device;
}

int __wrap_omp_pause_resource(int kind, int number) {
  if (kind == hard_pause && number == omp_get_initial_device()) stop_task_workers();
  return omp_pause_resource(kind, number);
}

// libomp calls this for every device number but the host's usual one. Even a hard pause keeps the program's
// mappings, which OpenMP allows.
int tgt_pause_resource(int kind, int number) {
  if (number == Runtime::initial_device) return __wrap_omp_pause_resource(kind, omp_get_initial_device());
  if (number != all_devices && (number < 0 || number >= Runtime::get().device_count())) return 1;
  if (number == all_devices) stop_task_workers();
  const Visit visit;
  for (constructs::Device* device : Runtime::get().started_devices())
    if (number == all_devices || device->number() == number) {
      if (const Status settled = constructs::settle(*device); !settled) fail(settled.error());
      device->release_idle_memory();
    }
  return 0;
}

void __tgt_set_info_flag(std::uint32_t mask) { Runtime::get().set_info_mask(mask); }

void ompx_dump_mapping_tables() {
  for (constructs::Device* device : Runtime::get().started_devices())
    observe::print_info(device->number(), constructs::describe_table(device->table()));
}

}  // extern "C"
// NOLINTEND(*-reserved-identifier, *-identifier-naming)

}  // namespace slipway::abi
