# The slipway command, traces, OMPT and NVTX.
# shellcheck shell=bash disable=SC2154 # tests/toolchain/check sets the variables.

build_wasteful() { cc -O2 --offload-arch=virtual -w "$@" "$sources/wasteful.c"; }

# Prints the process, name and arguments of each slice. It fails unless the file is JSON.
slices() {
  python3 -c 'import json, sys
for event in json.load(open(sys.argv[1], encoding="utf-8"))["traceEvents"]:
    if event["ph"] == "X" and event["dur"] >= 0:
        print(event["pid"], ascii(event["name"]), event["args"])' "$1"
}

test_info_lists_devices_and_settings() {
  expect 0 'LIBOMPTARGET_HEAP_SIZE +64 MiB.*SLIPWAY_DEFER +\(off\).*mock GPU, --offload-arch=sm_80.*2 GiB' \
    env LD_PRELOAD="$mock" LIBOMPTARGET_HEAP_SIZE=' 64 MiB ' "$build/bin/slipway" info
  CUDA_VISIBLE_DEVICES='' expect 1 "virtual GPU.*error: .*NVIDIA.*remedy" slipway info
  SLIPWAY_DEFER=maybe expect 1 "SLIPWAY_DEFER cannot be 'maybe'" slipway info
}

test_info_lists_kernels() {
  build_wasteful
  expect 0 "Images in a.out.*virtual, .*SPMD .* main:[0-9]+.*generic .* main:[0-9]+" slipway info a.out
  OMP_TARGET_OFFLOAD=disabled expect 1 "disabled" slipway info a.out
}

test_info_says_why_a_program_cannot_offload() {
  expect 1 "cannot be read: No such file" slipway info missing
  expect 1 "not a 64-bit Linux executable" slipway info "$sources/wasteful.c"
  expect 1 "has no device code.*slipway-cc" slipway info /bin/true
  cc -O2 --offload-arch=gfx90a "${both[@]}"
  expect 1 "no AMD back end" slipway info a.out
  needs_toolkit
  cc -O2 --offload-arch=sm_90 "${both[@]}"
  LD_PRELOAD=$mock expect 1 "is sm_80, but the code was built only for sm_90.*--offload-arch=sm_80" slipway info a.out
}

test_profile_names_places_and_waste() {
  build_wasteful -gline-tables-only
  expect 0 "wasteful.c:[0-9]+ +target region +6 .* x 256 +4.578 MiB at .* GB/s +4.578 MiB at" slipway profile ./a.out
  expect 0 "'a\[0:count\]' \(781.2 KiB\) was mapped afresh 6 times" slipway profile ./a.out
  expect 0 "grid has 1 team for 4 multiprocessors" slipway profile ./a.out
  expect 0 "generic mode" slipway profile ./a.out
  build_wasteful
  expect 0 "main:[0-9]+ +target region +6 " slipway profile -- ./a.out
}

test_profile_passes_arguments_and_status_on() {
  build_wasteful
  expect 1 "present modifier.*slipway: profile" slipway profile ./a.out fail --trace info
  expect 1 "cannot be run: No such file" slipway profile ./missing
  expect 1 "no program to profile" slipway profile
}

test_trace_is_json_whatever_the_names() {
  local name=$'a "b"\\ \xff\t.c'
  cp "$sources/wasteful.c" "$name"
  cc -O2 -gline-tables-only --offload-arch=virtual -w "$name"
  expect 0 "" slipway profile --trace "my trace.json" ./a.out
  expect 0 "1 'to device' \{'bytes': 800000.*1 'target region at a \"b\".*'threads': 256.*0 'target region at" slices "my trace.json"
}

test_trace_survives_failures() {
  build_wasteful
  expect 1 "present modifier" env LIBOMPTARGET_PROFILE=failed.json ./a.out fail
  expect 0 "target region at main" slices failed.json
  expect 137 "" env LIBOMPTARGET_PROFILE=killed.json ./a.out kill
  expect 0 "" slices killed.json
  expect 1 "trace cannot be written to no/such.json" env LIBOMPTARGET_PROFILE=no/such.json ./a.out
}

test_each_rank_has_its_own_trace() {
  build_wasteful
  OMPI_COMM_WORLD_RANK=3 expect 0 "profile of rank 3" slipway profile --trace run.json ./a.out
  expect 0 "target region" slices run.3.json
}

test_log_can_be_turned_on_by_the_program() {
  build_wasteful -gline-tables-only
  expect 0 "copy to the host: a\[0:count\].*mapping table:.* 800000 +1  a\[0:count\]" ./a.out log
}

test_ompt_callbacks() {
  build_wasteful
  for form in -UEMI -DEMI; do
    clang-22 -std=gnu23 $form -fPIC -shared -I"$library/include" "$sources/ompt_tool.c" -o tool.so
    OMP_TOOL_LIBRARIES=./tool.so ./a.out | tr '\n' ' ' >events
    expect 0 "^initialize 0 virtual load 0 (begin 1 data 1 800000 data 2 800000 submit 0 data 3 800000 data 4 800000 end 1 ){6}" cat events
    expect 0 "begin 2 .* end 2 .*begin 9 submit 1 end 9 .*begin 4 data 3 800000 end 4 begin 3 .*data 1 64 data 2 64 data 4 64 unload 0 finalize 0 $" cat events
  done
}

test_ompt_device_tracing() {
  build_wasteful
  clang-22 -std=gnu23 -DTRACE -fPIC -shared -I"$library/include" "$sources/ompt_tool.c" -o tool.so
  expect 0 "traced 9 kernels in 9 regions, 12000064 bytes" env OMP_TOOL_LIBRARIES=./tool.so ./a.out
}

test_nvtx_ranges() {
  needs_toolkit
  build_wasteful
  clang-22 -std=gnu23 -fPIC -shared -I"$(toolkit_headers)" "$sources/nvtx_tool.c" -o tool.so
  NVTX_INJECTION64_PATH=./tool.so ./a.out >ranges
  expect 0 "push target region at main:[0-9]+.pop" cat ranges
  expect 0 "^$(grep -c push ranges)$" grep -c pop ranges
}
