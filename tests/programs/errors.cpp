// Mistakes that the runtime reports on every device.
//! all | absent | fails: earlier output.*target region at .*errors.cpp:[0-9]+ on device 0: 'x' .* present modifier.*remedy: map it first
//! all | overlap | fails: 'a\[5:10\]' at \[0x[0-9a-f]+, 0x[0-9a-f]+\), 40 bytes partly overlaps the mapping of 'a\[0:10\]' at \[0x
//! all | exhausted | fails: memory is exhausted: no room for 'p.*1 PiB.*the largest:.*4 KiB  'small'
//! all | double_free | fails: omp_target_free: 0x[0-9a-f]+ is not a live allocation
//! all | bad_device | fails: errors.cpp:[0-9]+: there is no device 9
//! all | OMP_DEFAULT_DEVICE=9 absent | fails: there is no device 9.*OMP_DEFAULT_DEVICE
//! all | LIBOMPTARGET_HEAP_SIZE=lots absent | fails: LIBOMPTARGET_HEAP_SIZE cannot be 'lots'.*a size above zero
//! all | LIBOMPTARGET_HEAPSIZE=1G absent | fails: no setting named LIBOMPTARGET_HEAPSIZE.*rename it to LIBOMPTARGET_HEAP_SIZE
//! all | many_threads_fail | fails: ^slipway: error: [^:]*:[0-9]+ on device 0: [^:]*slipway: remedy: [^:]*$
#include "check.h"

namespace {

void use_absent() {
  int x = 0;
#pragma omp target map(present, tofrom : x)
  ++x;
}

void absent() {
  printf("earlier output");
  use_absent();
}

void overlap() {
  int a[20] = {};
#pragma omp target enter data map(to : a[0 : 10])
#pragma omp target enter data map(to : a[5 : 10])
}

void exhausted() {
  static char small[4096];
  [[maybe_unused]] const char* p = opaque(reinterpret_cast<char*>(1UL << 60));
#pragma omp target enter data map(to : small)
#pragma omp target enter data map(alloc : p[ : 1UL << 50])
}

void double_free() {
  void* pointer = omp_target_alloc(8, 0);
  omp_target_free(pointer, 0);
  omp_target_free(pointer, 0);
}

void bad_device() {
#pragma omp target device(opaque(9))
  {
  }
}

void many_threads_fail() {
#pragma omp parallel num_threads(8)
  use_absent();
}

}  // namespace

TEST_MAIN(NAMED_CASE(absent), NAMED_CASE(overlap), NAMED_CASE(exhausted), NAMED_CASE(double_free),
          NAMED_CASE(bad_device), NAMED_CASE(many_threads_fail))
