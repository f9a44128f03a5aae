# Other compilers, and MPI's wrappers around ours.
# shellcheck shell=bash disable=SC2154 # tests/toolchain/check sets the variables.

fortran() { "$build/bin/slipway-fortran" -O2 --offload-arch=virtual "$@"; }

test_clang_19_is_picked_by_number_or_path() {
  [[ -d $library/clang-19 ]] || exit 77
  for choice in ' 19 ' "$(command -v clang-19)"; do
    SLIPWAY_CLANG=$choice "$build/bin/slipway-cc" -O2 -fopenmp-version=52 --offload-arch=virtual64 -DCALL_ON_DEVICE "${both[@]}"
    expect 0 "clang version 19" strings a.out
    expect 0 "$right" ./a.out
  done
  expect 0 "sum_on_device:[0-9]+" slipway info a.out
}

test_unknown_clang_is_refused() {
  printf '#!/bin/sh\necho 23.1.0\n' >clang
  chmod +x clang
  SLIPWAY_CLANG=./clang expect 1 "is version 23.*only.* 19 to 22" cc --offload-arch=virtual "${both[@]}"
  SLIPWAY_CLANG=99 expect 1 "clang-99 is not installed" cc --offload-arch=virtual "${both[@]}"
}

test_fortran_links_with_c() {
  needs flang-22
  cc -O2 --offload-arch=virtual -c "$sources/library.c"
  local awkward="a \`b\` \$c.F90"
  cp "$sources/mixed.F90" "$awkward"
  fortran -c "$awkward" -o mixed.o
  fortran mixed.o library.o
  expect 0 "21 499500" ./a.out
}

test_fortran_refuses_with_the_line_and_a_rewrite() {
  needs flang-22
  cc -O2 --offload-arch=virtual -c "$sources/library.c"
  expect 1 "needs _FortranAioBeginExternalListInput" fortran -DREADS "$sources/mixed.F90" library.o
  expect 1 "mixed.F90:[0-9]+.*takes no stride.*target update" fortran -c -DSTRIDED_MAP "$sources/mixed.F90"
  expect 1 "mixed.F90:[0-9]+.*cannot compile this directive.*critical" fortran -c -DCOMPARES "$sources/mixed.F90"
}

test_fortran_example_runs_on_the_device() {
  needs flang-22
  fortran -fdo-concurrent-to-openmp=device "$here/../../examples/concurrent.f90"
  LIBOMPTARGET_INFO=16 expect 0 "launch [^ ]*_l15 .*_l19 .*_l23 .*total 10000200000" ./a.out
  SLIPWAY_PROFILE=1 expect 0 "main:14 +target data entry" ./a.out
}

test_fortran_uses_mpi() {
  needs flang-22
  needs mpif90
  OMPI_FC=$build/bin/slipway-fortran mpif90 --offload-arch=virtual "$sources/ranks.f90"
  expect 0 "sum 30" mpirun --allow-run-as-root --oversubscribe --mca btl "self,vader" --mca pml ob1 -n 2 ./a.out
}

test_fortran_builds_for_a_gpu() {
  needs flang-22
  needs_toolkit
  "$build/bin/slipway-fortran" -O2 -g --offload-arch=sm_90 -w "$here/../programs/fortran.f90" 2>warnings
  expect 1 "Images in a.out.*sm_90" env CUDA_VISIBLE_DEVICES= "$build/bin/slipway" info a.out
}

test_ranks_exchange_halos() {
  needs mpirun
  local run=(mpirun --allow-run-as-root --oversubscribe --mca btl "self,vader" --mca pml ob1 -x SLIPWAY_VIRTUAL_DEVICES=3)
  local expected
  mpicc -O2 -fopenmp -w "$here/../../examples/mpi/heat.c" -o on_host
  expected=$("${run[@]}" -n 1 ./on_host | grep heat)
  OMPI_CC=$build/bin/slipway-cc mpicc -O2 --offload-arch=virtual "$here/../../examples/mpi/heat.c"
  "${run[@]}" -n 3 ./a.out | sort >output
  expect 0 "^heat 1e\+06" echo "$expected"
  expect 0 "rank 0 has device 0.rank 1 has device 1.rank 2 has device 2" cat output
  expect 0 "" grep -Fx "$expected" output
}
