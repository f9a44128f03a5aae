// The transforms that make kernels faster. The file that defines each gives the rule that allows it.
#pragma once

#include "passes/common/pass.h"

namespace llvm {
class Loop;
class ScalarEvolution;
}  // namespace llvm

namespace slipway::passes {

// In plugin.cpp's order. These run while compiling, before LLVM blurs what was stated and what was left to
// default.
extern const Pass fuse_flang_regions;
extern const Pass flatten_functions;
extern const Pass lift_thread_limits;
extern const Pass merge_reductions;
extern const Pass fuse_combined_loops;
extern const Pass count_flang_loops;
extern const Pass spread_teams_over_threads;
extern const Pass spread_threads_over_lanes;
extern const Pass hand_results_to_host;
extern const Pass pass_captures_by_value;
extern const Pass count_worksharing_loops;
extern const Pass describe_inner_loops;

// These run at link time, with the device runtime in the module.
extern const Pass inline_constructs;
extern const Pass note_need_of_threads;
extern const Pass place_team_locals;
extern const Pass convert_to_spmd;
extern const Pass call_regions_directly;
extern const Pass drop_needless_launch_bounds;
extern const Pass expose_runtime;
extern const Pass promote_slots;
extern const Pass settle_shared_locals;
extern const Pass registerise_small_arrays;
extern const Pass specialise_for_disjoint_arrays;
extern const Pass speed_up_divisions;
extern const Pass describe_kernels;

// These come last before code generation.
extern const Pass merge_adjacent_barriers;
extern const Pass use_native_atomics;
extern const Pass make_room_for_loads;

// A loop pass, at both compile and link time, just before LLVM's unroller.
void unroll_over_private_arrays(llvm::Loop& loop, llvm::ScalarEvolution& evolution);

// What one pass notes on a kernel for another, as function attributes.

// Its threads each run iterations of the outermost loop on their own.
inline constexpr llvm::StringLiteral own_iterations_attribute = "slipway-own-iterations";
// The thread that ends its reduction across teams tells the host.
inline constexpr llvm::StringLiteral winner_signals_attribute = "slipway-winner-signals";

}  // namespace slipway::passes
