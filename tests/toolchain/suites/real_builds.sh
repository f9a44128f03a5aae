# Command lines that were written for other compilers, or by build systems.
# shellcheck shell=bash disable=SC2154 # tests/toolchain/check sets the variables.

export OMP_TARGET_OFFLOAD=mandatory
program=$sources/any_standard.c
ran="^4950 on the device$"

test_environment_replaces_a_named_gpu() {
  for flags in "-fopenmp-targets=nvptx64-nvidia-cuda -Xopenmp-target -march=sm_80" "--offload-arch=sm_60 -fopenmp=libgomp -lgomp" \
    "-fopenmp-targets=amdgcn-amd-amdhsa -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx908 -Xlinker -E"; do
    read -ra words <<<"$flags"
    SLIPWAY_OFFLOAD_ARCH=" Virtual" expect 0 '^$' cc -Wall -Werror "${words[@]}" "$program"
    expect 0 "$ran" ./a.out
  done
  SLIPWAY_OFFLOAD_ARCH=virtual expect 0 "gfx90a" cc --offload-arch virtual64 --showme "$program"
  expect 0 "offload-arch=sm_86" cc -fopenmp-targets=nvptx64 -Xopenmp-target -march=sm_86 --showme "$program"
}

test_flags_for_the_host_stay_there() {
  cat >hooks.c <<'END'
#include <stdio.h>
[[gnu::no_instrument_function]] void __cyg_profile_func_enter(void*, void*) { puts("entered"); }
[[gnu::no_instrument_function]] void __cyg_profile_func_exit(void*, void*) {}
END
  echo '.section .note.GNU-stack,"",@progbits' >extra.S
  expect 0 '^$' cc -O2 -g -gsplit-dwarf -Werror --offload-arch=virtual -fcf-protection -fstack-protector-strong -fstack-clash-protection \
    -Wp,-D_FORTIFY_SOURCE=2 -finstrument-functions -march=native -Wl,--as-needed,-z,now "$program" hooks.c extra.S
  expect 0 "^entered.*4950 on the device$" ./a.out
}

test_response_file_and_standard_input() {
  echo '--offload-arch=virtual -fno-slipway-speed -o "two words"' >options
  cc @options -x c - <"$program"
  expect 0 "$ran" "./two words"
}

test_precompiled_header() {
  mkdir include
  sed 's/int main(void)/static inline int run(void)/' "$program" >include/all.h
  echo 'int main(void) { return run(); }' >main.c
  cc --offload-arch=virtual -x c-header include/all.h -o include/all.h.pch -MD -MF all.d
  expect 0 "all.h.pch: include/all.h" cat all.d
  for flags in "-include include/all.h" "-include-pch include/all.h.pch" \
    "-Xclang -include-pch -Xclang include/all.h.pch -Xclang -include -Xclang include/all.h"; do
    read -ra words <<<"$flags"
    cc --offload-arch=virtual "${words[@]}" main.c
    expect 0 "$ran" ./a.out
  done
}

test_ccache_sees_the_device() {
  needs ccache
  export CCACHE_DIR=$PWD/cache
  # shellcheck disable=SC2317 # expect calls it.
  build_with() {
    printf '#include <stdio.h>\nint main() { int x = 0;\n#pragma omp target map(x)\nx = 0\n#ifdef __NVPTX__\n+ %s\n#endif\n;\nprintf("%%d", x); }\n' "$2" >main.c
    touch -d '1 minute ago' main.c
    SLIPWAY_OFFLOAD_ARCH=$1 ccache "$build/bin/slipway-cc" -c main.c
    cc "--offload-arch=$1" main.o
    ./a.out
  }
  expect 0 '^1$' build_with virtual 1
  expect 0 '^2$' build_with virtual 2
  expect 0 '^0$' build_with cpu 2
  expect 0 '^2$' build_with virtual 2
  expect 0 'preprocessed_cache_hit.1' ccache --print-stats
}

test_only_code_that_offloads_needs_an_architecture() {
  ! nvidia-smi -L &>/dev/null || exit 77
  printf '#include <omp.h>\nint main() { return omp_get_num_devices() + omp_target_is_present(0, 0); }\n' >plain.c
  cc plain.c
  ./a.out
  expect 1 "any_standard.c:[0-9]+.*no GPU to build for.*virtual" cc -c "$program"
  printf 'int twice(int x) { return 2 * x; }\n#pragma omp declare target enter(twice)\n' >function.c
  expect 1 "no GPU to build for" cc -c function.c
  cc --offload-arch=virtual -c "$program"
  expect 1 "link needs their architecture" cc any_standard.o
  needs flang-22
  echo end >plain.f90
  "$build/bin/slipway-fortran" plain.f90
  ./a.out
  expect 1 "link needs their architecture" "$build/bin/slipway-fortran" any_standard.o
  expect 1 "source offloads.*no GPU" "$build/bin/slipway-fortran" -c "$sources/mixed.F90"
}

test_linker_tells_its_version() {
  expect 0 "GNU ld" cc --offload-arch=virtual -Wl,--version
}

test_what_cannot_work_is_refused() {
  cc --offload-arch=virtual -E "$program" -o saved.i
  expect 1 "slipway-cc: error: .*preprocessed source" cc --offload-arch=virtual saved.i
  expect 1 "drop -static" cc --offload-arch=virtual -static "$program"
  expect 1 "-o lacks its value" cc --offload-arch=virtual "$program" -o
}

test_warning_draws_no_notes() {
  echo 'int sign(int x) { if (x > 0) return 1; }' | cat - "$program" >main.c
  cc --offload-arch=virtual -c main.c 2>messages
  expect 1 '^$' grep note: messages
}

test_options_for_ptxas() {
  needs_toolkit
  cc -O2 --offload-arch=sm_90 -Xcuda-ptxas -v -c "$program"
  expect 0 "ptxas info.*registers" cc -O2 --offload-arch=sm_90 any_standard.o
  expect 1 "Kernels.  main:[0-9]+" env CUDA_VISIBLE_DEVICES=-1 "$build/bin/slipway" info a.out
  expect 1 "ptxas.*no-such" cc -O2 --offload-arch=sm_90 -Xcuda-ptxas --no-such any_standard.o
}

test_virtual_gpu_under_an_address_space_limit() {
  cc -O2 --offload-arch=virtual -x c - <<'END'
#include <omp.h>
int main() {
  for (long bytes = 1 << 20; bytes < 4L << 30; bytes *= 3) {
    char* block = omp_target_alloc(bytes, 0);
#pragma omp target teams distribute is_device_ptr(block)
    for (int team = 1; team <= 8; ++team) block[bytes - team] = 1;
    omp_target_free(block, 0);
  }
}
END
  ulimit -v 16000000
  expect 0 '^$' ./a.out
}
