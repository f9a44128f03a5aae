//! virtual virtual64 | SLIPWAY_VIRTUAL_DEVICES=3 | ok
//! virtual | SLIPWAY_VIRTUAL_DEVICES=3 OMP_DEFAULT_DEVICE=2 LIBOMPTARGET_INFO=16 default_device | ok: ^(slipway: device 2: [^:]*)+slipway: device 2: [^:]*$
//! virtual | SLIPWAY_VIRTUAL_DEVICES=2 memory_of_another_device | fails: on device 1: .*read of 4 bytes
//! virtual | invalid_device_in_routine | fails: omp_target_alloc: the device number is omp_invalid_device
//! virtual | OMP_TARGET_OFFLOAD=default invalid_device_in_routine | fails: omp_invalid_device
//! virtual | absent_device_in_routine | fails: omp_target_is_present: there is no device 9
//! virtual | OMP_TARGET_OFFLOAD=default absent_device_in_routine | ok
#include "check.h"

int counter = 5;
#pragma omp declare target enter(counter)

namespace {

void separate_environments() {
  CHECK(omp_get_num_devices() == 3);
  int values[3] = {}, x = 0;
#pragma omp target enter data map(to : x) device(1)
#pragma omp parallel for num_threads(3)
  for (int device = 0; device < 3; ++device) {
#pragma omp target device(device)
    counter += omp_get_device_num();
#pragma omp target device(device) map(from : values[device : 1])
    values[device] = counter;
  }
  CHECK_EACH(device, 3, values[device] == 5 + device && omp_target_is_present(&x, device) == (device == 1));
}

void copy_between_devices() {
  int sent = 77, received = 0;
  void* first = omp_target_alloc(sizeof sent, 0);
  void* second = omp_target_alloc(sizeof sent, 2);
  CHECK(omp_target_memcpy(first, &sent, sizeof sent, 0, 0, 0, 3) == 0 &&
        omp_target_memcpy(second, first, sizeof sent, 0, 0, 2, 0) == 0);
  CHECK(omp_target_memcpy(&received, second, sizeof sent, 0, 0, 3, 2) == 0 && received == 77);
}

void default_device() {
  int number = -1;
#pragma omp target map(from : number)
  number = omp_get_device_num();
  CHECK(number == 2);
}

void memory_of_another_device() {
  const auto* elsewhere = static_cast<volatile int*>(omp_target_alloc(sizeof(int), 0));
#pragma omp target device(1) is_device_ptr(elsewhere)
  opaque(+*elsewhere);
}

void every_number_of_the_host() {
  int x = 0;
  for (const int host : {opaque(-1), omp_get_initial_device()}) {
    int on_host[2] = {};
#pragma omp target enter data map(to : x) device(host)
#pragma omp target device(host) map(on_host[0])
    on_host[0] = omp_is_initial_device();
#pragma omp target device(host) map(on_host[1]) nowait
    on_host[1] = omp_is_initial_device();
#pragma omp taskwait
    CHECK(on_host[0] && on_host[1] && !omp_target_is_present(&x, 0));
  }
}

void default_device_changes() {
  int seen[4] = {};
  void* blocks[4] = {};
  for (int device = 0; device < 4; ++device) {
    omp_set_default_device(device);
    blocks[device] = omp_alloc(100, llvm_omp_target_host_mem_alloc);
#pragma omp target map(seen[device]) nowait
    seen[device] = omp_get_device_num();
  }
  for (int device = 0; device < 4; ++device) {
    omp_set_default_device(3 - device);
    omp_free(blocks[device], llvm_omp_target_host_mem_alloc);
  }
#pragma omp taskwait
  CHECK_EACH(device, 4, seen[device] == device && blocks[device] != nullptr);
}

void invalid_device_in_routine() { omp_target_alloc(8, omp_invalid_device); }
void absent_device_in_routine() { CHECK(omp_target_is_present(&counter, 9) == 0); }

}  // namespace

TEST_MAIN(CASE(every_number_of_the_host), CASE(default_device_changes), NAMED_CASE(invalid_device_in_routine),
          NAMED_CASE(absent_device_in_routine), CASE(separate_environments), CASE(copy_between_devices),
          NAMED_CASE(default_device), NAMED_CASE(memory_of_another_device))
