# What the pass plugins make of kernels.
# shellcheck shell=bash disable=SC2154 # tests/toolchain/check sets the variables.

test_llvms_openmp_optimiser_never_runs() {
  expect 0 '^$' cc -O2 --offload-arch=virtual -Rpass=openmp-opt -Rpass-analysis=openmp-opt -Xarch_host -O0 "${both[@]}"
}

test_speed_passes_report() {
  expect 0 "Rpass=slipway" cc -O2 --offload-arch=virtual -Rpass=slipway -c "$sources/library.c"
  expect 0 '^$' cc -O2 --offload-arch=virtual -Rpass=slipway -fno-slipway-speed -c "$sources/library.c"
}

# Prints the kernel's IR, as it is after linking.
linked_kernel() {
  cc -O2 --offload-arch=virtual -save-temps -w "$@" "$sources/shapes.c"
  llvm-dis-22 ./*.opt.bc -o - | sed -n '/^define.*@__omp_offloading.*_l[0-9]*(/,/^}/p'
}

test_collapsed_loop_has_no_barrier_or_runtime_call() {
  linked_kernel -DCOLLAPSE -fno-slipway-speed >plain.ll
  expect 0 barrier cat plain.ll
  linked_kernel -DCOLLAPSE >fast.ll
  expect 0 "store double" cat fast.ll
  expect 1 '^$' grep -E 'barrier.cta|@__kmpc|alloca' fast.ll
}

test_nested_loop_keeps_its_captures_in_registers() {
  expect 0 "trip count" cc -O2 --offload-arch=virtual -Rpass=slipway -DNESTED -c "$sources/shapes.c"
  expect 0 "by value" cc -O2 --offload-arch=virtual -Rpass=slipway -DNESTED -c "$sources/shapes.c"
  linked_kernel -DNESTED >fast.ll
  expect 0 "store double" cat fast.ll
  expect 1 '^$' grep -E '@team_local' fast.ll
}

test_accumulation_gets_a_body_for_disjoint_arrays_and_room_for_loads() {
  linked_kernel -DPRODUCT >fast.ll
  expect 0 "slipway.ballast.*noalias" cat fast.ll
  linked_kernel -DNESTED >fast.ll
  expect 1 '^$' grep -e slipway.ballast -e 'alias.scope' fast.ll
}

test_inner_loop_is_shared_among_lanes_only_along_rows() {
  linked_kernel -DLOOPS -DPLACE='i * columns + j' >fast.ll
  expect 0 bar.warp.sync.*store.double cat fast.ll
  cc -O2 --offload-arch=virtual -Rpass=slipway -DLOOPS -DPLACE='j * rows + i' -c "$sources/shapes.c" 2>remarks
  expect 1 '^$' grep "group of lanes" remarks
}

test_atomic_subtraction_is_one_instruction() {
  linked_kernel -DSCATTER >fast.ll
  expect 0 red.global.add.f64 cat fast.ll
}

test_private_array_stays_in_registers() {
  expect 0 "unrolled the loop" cc -O2 --offload-arch=virtual -Rpass=slipway -DPRIVATE_ARRAY -c "$sources/shapes.c"
  linked_kernel -DPRIVATE_ARRAY >fast.ll
  expect 1 '^$' grep alloca fast.ll
}

test_tile_of_46_kilobytes_is_in_shared_memory() {
  linked_kernel -DLARGE_TILE >fast.ll
  expect 0 'getelementptr[^@]*addrspace.3. @team_local' cat fast.ll
}

test_constant_table_is_not_read_from_the_stack() {
  for flags in -O1 -O3 -fno-slipway-speed; do
    linked_kernel -DTABLE $flags >/dev/null
    llvm-dis-22 ./*.opt.bc -o whole.ll
    expect 0 "getelementptr.*__const.*table" cat whole.ll
    expect 1 '^$' grep 'load double, ptr addrspace(5)' whole.ll
  done
}

test_stated_schedule_is_left_alone() {
  expect 0 "Rpass-missed=slipway" cc -O2 --offload-arch=virtual -Rpass-missed=slipway -DSTATED -c "$sources/shapes.c"
}

plain_resources() {
  cc -O3 --offload-arch=sm_90 -save-temps -w "$@" "$sources/plain.c" 2>/dev/null
  ptxas -v -arch=sm_90 ./*.sm_90.img.s 2>&1 | grep -A2 'Function properties.*_plain_l' | grep -oE '[0-9]+ (registers|bytes (smem|stack))' | xargs
}

test_plain_kernel_pays_for_no_neighbour() {
  needs_toolkit
  local alone
  alone=$(plain_resources -UWITH_NEIGHBOUR)
  expect 0 '^0 bytes stack [0-9]+ registers$' echo "$alone"
  expect 0 "^$alone$" plain_resources -DWITH_NEIGHBOUR
}

test_image_is_compiled_as_a_whole_program() {
  needs_toolkit
  cc -O2 --offload-arch=sm_90 -save-temps -w "${both[@]}"
  expect 0 "Executable file" readelf -h ./*.sm_90.img.cubin
  echo 'int missing(void); int main(void) { int x; _Pragma("omp target map(x)") x = missing(); return x; }' >open.c
  for architecture in sm_90 virtual; do
    expect 1 "open.c:1, in the target region at line 1 of main needs 'missing'.*declare target" cc -O2 -g --offload-arch=$architecture open.c
  done
}

test_simd_loop_is_shared_among_lanes() {
  expect 0 "simd loop runs on a group of lanes" cc -O2 --offload-arch=virtual -Rpass=slipway -DSIMD -c "$sources/shapes.c"
  linked_kernel -DSIMD >fast.ll
  expect 0 shfl cat fast.ll
  expect 1 '^$' grep -E 'barrier.cta|@__kmpc|alloca' fast.ll
}

test_simd_loop_after_an_atomic_is_left_alone() {
  expect 0 "simd loops stay on one thread" cc -O2 --offload-arch=virtual -Rpass-missed=slipway -DSIMD -DATOMIC -c "$sources/shapes.c"
}

test_teams_with_no_parallel_region_become_threads() {
  expect 0 "each thread runs as a team" cc -O2 --offload-arch=virtual -Rpass=slipway -DSERIAL -c "$sources/shapes.c"
}

test_collapsed_loop_divides_by_multiplying() {
  linked_kernel -DCOLLAPSE -fno-slipway-speed >plain.ll
  expect 0 "div i64" cat plain.ll
  expect 0 "division" cc -O2 --offload-arch=virtual -Rpass=slipway -DCOLLAPSE "$sources/shapes.c"
}

test_reduction_folds_once_and_needs_no_copy() {
  expect 0 "keeps its own partial result.*reach the host with no copy" \
    cc -O2 --offload-arch=virtual -Rpass=slipway -c "$sources/library.c"
}

test_kernel_made_spmd_at_link_time_has_no_race() {
  for options in -O1 -O2 "-O2 -fno-slipway-speed"; do
    read -ra words <<<"$options"
    cc "${words[@]}" --offload-arch=virtual -c "$sources/late_spmd.c" -DCALLEE -o callee.o
    cc -O2 --offload-arch=virtual "$sources/late_spmd.c" callee.o
    for seed in 1 2 3; do
      expect 0 "generic-SPMD.*sum 6400" env SLIPWAY_VIRTUAL_SEED=$seed LIBOMPTARGET_INFO=16 ./a.out
    done
  done
}

test_object_means_the_same_under_any_link() {
  cc -O2 --offload-arch=virtual -c "$sources/stated_teams.c"
  for options in -O0 -O1 -O3 "-O2 -fno-slipway-speed"; do
    read -ra words <<<"$options"
    cc "${words[@]}" --offload-arch=virtual stated_teams.o
    expect 0 "^3 teams, 999$" env OMP_TARGET_OFFLOAD=mandatory ./a.out
  done
}

test_workers_serve_regions_under_any_link() {
  for options in -O0 -O2; do
    cc $options --offload-arch=virtual -c "$sources/generic_team.c"
    for level in -O0 -O1 -O2; do
      cc $level --offload-arch=virtual generic_team.o
      expect 0 "forks, 40 arrive" env OMP_TARGET_OFFLOAD=mandatory ./a.out
    done
  done
}
