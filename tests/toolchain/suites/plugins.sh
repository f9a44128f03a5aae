# Offloading libraries in programs that Slipway did not build.
# shellcheck shell=bash disable=SC2154 # tests/toolchain/check sets the variables.

build_plugin() {
  export OMP_TARGET_OFFLOAD=mandatory
  cc -O2 --offload-arch=virtual -fPIC -shared "$sources/plugin.c" -o plugin.so
}

test_program_with_libomp() {
  build_plugin
  clang-22 -std=gnu23 -fopenmp "$sources/plugin_host.c" -L"$library" -Wl,-rpath,"$library"
  expect 0 "^1 device, host 1, value 9, seen 15$" timeout 20 ./a.out with-tasks
}

test_program_with_libgomp() {
  build_plugin
  gcc -fopenmp "$sources/plugin_host.c"
  expect 0 "^1 device, host 1, value 9, seen 0$" timeout 20 ./a.out
}

test_python() {
  build_plugin
  expect 0 "^1 device, host 1, value 9, seen 0$" python3 -c 'import ctypes; ctypes.CDLL("./plugin.so").work(None)'
}

test_host_is_chosen_with_no_device() {
  cc --offload-arch=virtual -x c - <<'END'
#include <omp.h>
int main(int count, char**) {
  int status = 2;
#pragma omp target device(omp_get_initial_device()) map(status)
  status = 0;
#pragma omp target if (count == 2)
  {}
  return status;
}
END
  export OMP_TARGET_OFFLOAD=mandatory SLIPWAY_VIRTUAL_DEVICES=0
  expect 0 "^$" ./a.out
  expect 1 "SLIPWAY_VIRTUAL_DEVICES is 0.*mandatory" ./a.out default-device
}

test_code_for_one_chip_is_known() {
  needs_toolkit
  cc --offload-arch=sm_90a,sm_80 "${both[@]}"
  expect 1 "sm_90a, .*sm_80, " env CUDA_VISIBLE_DEVICES=-1 "$build/bin/slipway" info a.out
}
