# The wrappers, and the programs that they link.
# shellcheck shell=bash disable=SC2154 # tests/toolchain/check sets the variables.

test_options() {
  for options in -O0 -O1 "-O2 -g" "-O3 -ffast-math"; do
    read -ra words <<<"$options"
    cc "${words[@]}" --offload-arch=virtual -DCALL_ON_DEVICE "${both[@]}"
    expect 0 "$right" ./a.out
  done
}

test_static_library_built_without_the_speed_passes() {
  cc -O2 --offload-arch=virtual -fno-slipway-speed -c "$sources/library.c"
  cc -O2 --offload-arch=virtual -DCALL_ON_DEVICE -c "$sources/caller.c"
  ar rcs libsum.a library.o
  cc -O2 --offload-arch=virtual caller.o -L. -lsum
  expect 0 "$right" ./a.out
}

test_shared_library() {
  cc -O2 --offload-arch=virtual -fPIC -shared "$sources/library.c" -o libsum.so
  cc -O2 --offload-arch=virtual "$sources/caller.c" -L. -lsum -Wl,-rpath,"$PWD"
  expect 0 "$right" ./a.out
}

test_several_architectures() {
  cc -O2 "--offload-arch=Virtual, cpu" "${both[@]}"
  expect 0 "$right" ./a.out
  expect 0 "$right" env SLIPWAY_VIRTUAL_DEVICES=0 ./a.out
}

test_unknown_architecture() { expect 1 "unknown architecture 'h100'.*sm_90" cc --offload-arch=h100 "${both[@]}"; }

test_amd_code_links_but_runs_on_the_host() {
  cc -O2 --offload-arch=gfx90a,gfx942 "${both[@]}"
  expect 0 gfx942 llvm-objdump-22 --offloading a.out
  expect 0 "host 21 0" ./a.out
  expect 1 "no AMD back end" env OMP_TARGET_OFFLOAD=mandatory ./a.out
}

test_fallback_without_a_gpu() {
  needs_toolkit
  export CUDA_VISIBLE_DEVICES=
  cc -O2 --offload-arch=sm_80,sm_90 "${both[@]}"
  expect 0 "^host 21 0$" ./a.out
  expect 1 "mandatory forbids running on the host" env OMP_TARGET_OFFLOAD=mandatory ./a.out
}

test_device_symbols() {
  for archive in "$library"/clang-22/*/libompdevice.a; do
    expect 0 '^$' comm -23 <(grep -v '^#' "$here/device-symbols.txt" | xargs -n1 | sort) \
      <(llvm-nm-22 --defined-only --format=just-symbols "$archive" | sort)
  done
}

test_core_library_needs_neither_llvm_nor_cuda() {
  ldd "$library/libomptarget.so" >needed
  expect 0 libc.so cat needed
  expect 1 '^$' grep -iE 'libllvm|libcuda' needed
}

test_unknown_vendor_fails_to_build() {
  expect 1 "target.h.*error" clang++-22 -std=c++23 -fsyntax-only -I"$here/../.." "$here/../../device/lanes.cpp"
}

test_host_symbols() {
  expect 0 '^$' comm -23 <(grep -v '^#' "$here/host-symbols.txt" | xargs -n1 | sort) \
    <(llvm-nm-22 -D --defined-only --format=just-symbols "$library/libomptarget.so" | sed 's/@.*//' | sort)
}

test_python_loads_a_library() {
  cc -O2 --offload-arch=virtual -fPIC -shared "$sources/library.c" -o libsum.so
  expect 0 '^499500$' python3 -c 'import ctypes; print(ctypes.CDLL("./libsum.so").sum_on_device(1000))'
}

test_driver_table_agrees_with_the_toolkit() {
  needs_toolkit
  clang++-22 -std=c++23 -fsyntax-only -I"$here/../../src" -I"$(toolkit_headers)" \
    "$sources/driver_table.cc"
}

test_programs_in_old_and_new_standards() {
  for standard in c99 c23 c++11 c++23; do
    local wrapper=(slipway-cc)
    [[ $standard != c++* ]] || wrapper=(slipway-c++ -x c++)
    "$build/bin/${wrapper[0]}" "${wrapper[@]:1}" -std=$standard -Wall -Werror -O2 --offload-arch=virtual "$sources/any_standard.c"
    expect 0 "^4950 on the device$" ./a.out
  done
}
