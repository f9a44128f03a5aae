// The transforms that make kernels faster. Each matches what Clang emits for a construct, and leaves the rest
// alone.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>

#include "passes/common/outlined.h"

namespace slipway::passes {

// What compiling finds out about a kernel, kept as function attributes until the link.
inline constexpr llvm::StringLiteral inline_results_attribute = "slipway-inline-results";
inline constexpr llvm::StringLiteral winner_signals_attribute = "slipway-winner-signals";
inline constexpr llvm::StringLiteral iterations_attribute = "slipway-iterations-per-thread";
inline constexpr llvm::StringLiteral lanes_per_team_attribute = "slipway-lanes-per-team";

// Up to this size of team, a kernel may use as many registers as it likes.
inline constexpr unsigned loop_team_threads = 256;

// For -Rpass=slipway and -Rpass-missed=slipway.
void report(const llvm::Instruction& place, llvm::StringRef text);
void report_missed(const llvm::Instruction& place, llvm::StringRef text);

// Compile time, before Clang's optimiser blurs what the program stated and what it left to default.

// Replaces a shared local by a variable of the calling thread.
void move_to_stack(llvm::CallInst& allocation, std::uint64_t bytes);
void lift_thread_limit(Environment environment);
// `distribute parallel for` in an SPMD kernel: no fork, no barrier, one reduction, and one loop over the
// grid.
void fuse_combined_loop(llvm::Function& kernel);
// The same for Flang's form, in which the loop and both reductions are inside the parallel region. The second
// step needs the kernel's variables promoted.
void fuse_flang_loop(llvm::Function& kernel);
void finish_flang_loop(llvm::Function& kernel);
// `teams distribute` with no parallel region inside: each thread is a team.
void spread_teams_over_threads(llvm::Function& kernel, Environment environment);
// In such a kernel, makes a group of lanes the team, to share its simd loops. Returns whether it did.
bool spread_simd_over_lanes(llvm::Function& kernel);
// Gives the loops of `for` with a default schedule a trip count, so that they can be unrolled.
void count_worksharing_loops(llvm::Module& module);
// Passes whole values between warps, where Clang passes four bytes for every two barriers.
void widen_warp_gathers(llvm::Module& module);
// Lets the thread that ends a reduction across teams take scalars from, and give them to, the host directly.
void hand_results_to_host(llvm::Function& kernel);

// The block that a reduction's winner enters to fold its result into the program's variables, or null.
llvm::BasicBlock* result_block(llvm::CallInst& reduction);

// Link time, with the device runtime in the module.

void inline_functions_with_constructs(llvm::Module& module);
void drop_needless_launch_bounds(llvm::Module& module);
// Keeps the runtime's state and shared locals visible as calls until the steps below have dealt with them.
void hold_back_runtime_calls(llvm::Module& module);
// In a kernel made SPMD, marks the stores that sequential code leaves to thread 0. After inlining, variables
// that only such stores write get a copy in each thread instead of shared memory.
void mark_guarded_stores(llvm::Module& module);
void privatise_guarded_variables(llvm::Module& module);
void note_kernel_features(llvm::Module& module);
// Moves a kernel's slots into local variables, unless a function that it calls needs them too.
void promote_slots(llvm::Module& module);
// Moves shared locals that stay with their thread onto its stack, and measures the rest.
void settle_shared_locals(llvm::Module& module);
// Whether the function may touch memory of the program that its parameters do not point into.
bool follows_pointers(llvm::Function& function);
// Writes each kernel's traits, and lets the slots that remain be inlined.
void publish_traits(llvm::Module& module);
// Keeps the small private arrays of a reduction in registers, though their index is not constant.
void registerise_small_arrays(llvm::Module& module);
// Replaces 64-bit divisions in loops by multiplications, where the divisor does not change.
void speed_up_divisions(llvm::Module& module);

// The last steps before code generation.

void merge_adjacent_barriers(llvm::Module& module);
// In separately compiled code, ptxas makes an atomic update fetch the old value even if nothing uses it.
void drop_unused_atomic_results(llvm::Module& module);

}  // namespace slipway::passes
