//! virtual virtual64 | SLIPWAY_VIRTUAL_DEVICES=3 | ok
//! virtual | SLIPWAY_VIRTUAL_DEVICES=3 OMP_DEFAULT_DEVICE=2 LIBOMPTARGET_INFO=16 default_device | ok: ^(slipway: device 2: [^:]*)+slipway: device 2: [^:]*$
//! virtual | SLIPWAY_VIRTUAL_DEVICES=2 memory_of_another_device | fails: on device 1: .*read of 4 bytes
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

}  // namespace

TEST_MAIN(CASE(separate_environments), CASE(copy_between_devices), NAMED_CASE(default_device),
          NAMED_CASE(memory_of_another_device))
