// Corrections to what Clang and Flang emit, without which some valid programs give wrong results. The file
// that defines each says why.
#pragma once

#include "passes/common/pass.h"

namespace slipway::passes {

// In plugin.cpp's order.
extern const Pass retire_openmp_opt;
extern const Pass copy_struct_arguments;
extern const Pass keep_allocated_locals_private;
extern const Pass rebuild_reductions;
extern const Pass expand_flang_constructs;
extern const Pass move_automatic_arrays;
extern const Pass prepare_kernels;
extern const Pass track_conditional_lastprivates;
extern const Pass count_scan_rounds;
extern const Pass demote_spmd_kernels;
extern const Pass add_worker_entries;
extern const Pass move_large_locals;
extern const Pass serialise_locked_code;
extern const Pass drop_vectorisation_demands;

extern const Pass protect_simd_privates;

extern const Pass call_vendor_math;
extern const Pass translate_indirect_calls;
extern const Pass mark_program;

extern const Pass refuse_without_device;
extern const Pass name_missing_fortran_routines;
extern const Pass drop_needless_translations;
extern const Pass share_locals;

extern const Pass publish_traits;
extern const Pass suit_back_end;

}  // namespace slipway::passes
