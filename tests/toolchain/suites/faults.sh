# A driver that fails, and images that cannot run.
# shellcheck shell=bash disable=SC2154 # tests/toolchain/check sets the variables.

# Makes each call of the driver fail in turn. Every run must end in the right result, or in one error.
survives_each_failure() {
  local call=0 output=mock status
  cc -O2 --offload-arch=virtual -w "$sources/survivor.c"
  while [[ $output == *mock* ]]; do
    status=0 call=$((call + 1))
    output=$(timeout 10 env "$@" OMP_TARGET_OFFLOAD=mandatory LD_PRELOAD="$mock" MOCK_CUDA_FAIL_AT=$call ./a.out 2>&1) || status=$?
    [[ $status == 0 && $output =~ right$|right.slipway:\ profile ]] && continue
    [[ $status == 1 && $(grep -c '^slipway: error: ' <<<"$output") == 1 && $output != *wrong* ]] && continue
    printf 'call %s: status %s\n%s\n' "$call" "$status" "$output"
    exit 1
  done
  ((call > 80))
}

test_each_call_fails() { survives_each_failure; }
test_each_call_runs_out_of_memory() { survives_each_failure MOCK_CUDA_ERROR=2 SLIPWAY_PROFILE=1; }
test_each_call_fails_in_deferred_mode() { survives_each_failure SLIPWAY_DEFER=1; }

test_image_for_another_gpu() {
  cc -O2 --offload-arch=virtual "${both[@]}"
  export MOCK_CUDA_SM=90
  expect 0 "^slipway: warning: target regions run on the host: the mock GPU is sm_80.*host 21 0$" env LD_PRELOAD="$mock" ./a.out
  expect 1 "built only for sm_90.*--offload-arch=sm_80" env LD_PRELOAD="$mock" OMP_TARGET_OFFLOAD=mandatory ./a.out
}

test_driver_is_too_old() {
  needs_toolkit
  cc -O2 --offload-arch=sm_90 "${both[@]}"
  echo 'int cuInit(unsigned flags) { return flags; }' | clang-22 -shared -x c - -o libcuda.so.1
  expect 1 "driver is too old.*CUDA 12 or later" env LD_LIBRARY_PATH=. OMP_TARGET_OFFLOAD=mandatory ./a.out
}

# Overwrites part of a.out, from an offset into its image.
damage() {
  local start
  start=$(LC_ALL=C grep -aobP 'BC\xc0\xde' a.out | head -n 1 | cut -d: -f1)
  head -c 2000 /dev/zero | dd of=a.out bs=1 seek=$((start + $1)) conv=notrunc status=none
}

test_damaged_image() {
  export OMP_TARGET_OFFLOAD=mandatory
  for offset in 0 8; do
    cc -O2 --offload-arch=virtual "${both[@]}"
    damage $offset
    expect 1 "(damaged|could not compile).*remedy: rebuild" ./a.out
  done
  expect 1 "damaged" env LD_PRELOAD="$mock" ./a.out
}

test_device_runtime_of_another_version() {
  cp -r "$build/bin" "$build/lib" .
  local image=lib/slipway/clang-22/nvptx64-nvidia-cuda/image.bc
  llvm-dis-22 $image -o - | sed -E 's/^(@__slipway_protocol_version = .* i32) [0-9]+/\1 999/' | llvm-as-22 -o other.bc
  mv other.bc $image
  bin/slipway-cc -O2 -fopenmp-version=52 --offload-arch=virtual "${both[@]}"
  expect 1 "speaks protocol 999.*relink" env OMP_TARGET_OFFLOAD=mandatory ./a.out
  expect 1 "speaks protocol 999" slipway info a.out
}
