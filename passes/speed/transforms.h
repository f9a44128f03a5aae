// The transforms that make kernels faster. Each matches what Clang emits for a construct, and leaves the rest
// alone.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>

#include "passes/common/outlined.h"

namespace slipway::passes {

// What compiling finds out about a kernel, kept as function attributes until the link.
inline constexpr llvm::StringLiteral inline_results_attribute = "slipway-inline-results";
inline constexpr llvm::StringLiteral winner_signals_attribute = "slipway-winner-signals";
inline constexpr llvm::StringLiteral iterations_attribute = "slipway-iterations-per-thread";
// Only on kernels whose threads each run iterations of the outermost loop on their own.
inline constexpr llvm::StringLiteral layout_attribute = "slipway-layout";
inline constexpr llvm::StringLiteral inner_work_attribute = "slipway-inner-work";
inline constexpr llvm::StringLiteral inner_constant_attribute = "slipway-inner-constant";
inline constexpr llvm::StringLiteral inner_parameters_attribute = "slipway-inner-parameters";
inline constexpr llvm::StringLiteral disjoint_attribute = "slipway-disjoint-parameters";
inline constexpr llvm::StringLiteral written_attribute = "slipway-written-parameters";

// A kernel parameter's bit in the masks of its traits. Zero for any other value.
std::uint64_t parameter_bit(const llvm::Value& value);
void set_layout(llvm::Function& kernel, protocol::Layout layout);
bool is_reduction_callback(const llvm::Function& function);

// Up to this size of team, a kernel may use as many registers as it likes.
inline constexpr unsigned loop_team_threads = 256;

// For -Rpass=slipway and -Rpass-missed=slipway.
void report(const llvm::Instruction& place, llvm::StringRef text);
void report_missed(const llvm::Instruction& place, llvm::StringRef text);

void set_loop_option(llvm::Instruction& latch, llvm::StringRef option);
// At both compile and link time, just before LLVM's unroller.
void unroll_over_private_arrays(llvm::Loop& loop, llvm::ScalarEvolution& evolution);

// Compile time, before Clang's optimiser blurs what the program stated and what it left to default.

// Replaces a shared local by a variable of the calling thread.
void move_to_stack(llvm::CallInst& allocation, std::uint64_t bytes);
// For the scalars that parallel regions only read.
void pass_captures_by_value(llvm::Module& module);
// Returns whether the limit was Clang's default.
bool lift_thread_limit(Environment environment);
// `distribute parallel for` in an SPMD kernel: no fork, no barrier, one reduction, and one loop over the
// grid.
void fuse_combined_loop(llvm::Function& kernel);
// The same for Flang's form, in which the loop and both reductions are inside the parallel region. The second
// step needs the kernel's variables promoted.
void fuse_flang_loop(llvm::Function& kernel);
void finish_flang_loop(llvm::Function& kernel);
// `teams distribute` with no parallel region inside: each thread is a team.
void spread_teams_over_threads(llvm::Function& kernel, Environment environment);
// In a combined loop whose inner simd loops run along rows: a group of lanes is a thread.
void spread_threads_over_lanes(llvm::Function& kernel, Environment environment);
// For both. The lanes of a group share the simd loops that `pays` accepts. Returns whether there are any.
using SimdTest = llvm::function_ref<bool(const llvm::Loop&, const llvm::PHINode& index)>;
bool spread_simd_over_lanes(llvm::Function& kernel, SimdTest pays = nullptr);
bool stores_to_one_place(const llvm::Loop& loop, const llvm::PHINode& index);
// Whether most accesses step with the inner loop's index, and some start where the outermost loop says.
bool runs_along_own_row(const llvm::Loop& loop, const llvm::PHINode& index);
// Gives the loops of `for` with a default schedule a trip count, so that they can be unrolled.
void count_worksharing_loops(llvm::Module& module);
// For a kernel with sequential code around its parallel regions. Variables must have been promoted.
void describe_inner_loops(llvm::Function& kernel);
void describe_simd_loop(llvm::Function& kernel, const llvm::Value& count);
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

// Gives kernels whose inner loops would gain a second body, which assumes that their arrays do not overlap.
void specialise_for_disjoint_arrays(llvm::Module& module);
// For a kernel with no inner loop.
unsigned iterations_to_fill_a_thread(llvm::Function& kernel);

// The last steps before code generation.

void merge_adjacent_barriers(llvm::Module& module);
// ptxas keeps to 32 registers if it can, even if an inner loop must then wait for each load in turn.
void make_room_for_loads(llvm::Module& module);
// Turns atomic updates into forms that the hardware has, and that do not wait for a value that nothing uses.
void use_native_atomics(llvm::Module& module);

}  // namespace slipway::passes
