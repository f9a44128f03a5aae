// The routines that ask about devices, and those that control logging.
#include <cstring>
#include <format>

#include "abi/runtime.h"
#include "constructs/target.h"

namespace slipway::abi {
namespace {

constexpr int invalid_device = -2;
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
  return invalid_device;
}

// libomp calls this for omp_pause_resource. Even a hard pause keeps the program's mappings, which OpenMP
// allows.
int tgt_pause_resource(int /*kind*/, int number) {
  if (number != -1 && (number < 0 || number >= Runtime::get().device_count())) return 1;
  for (constructs::Device* device : Runtime::get().started_devices())
    if (number == -1 || device->number() == number) {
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
