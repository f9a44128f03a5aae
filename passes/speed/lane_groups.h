// Clang runs a `simd` loop on one thread. Where a thread works alone, a group of lanes can stand in for it:
// all of them run its sequential code alike, and they share its simd loops.
#pragma once

#include "passes/speed/simd_loop.h"

namespace slipway::passes {

struct LaneGroups {
  llvm::SmallVector<SimdLoop, 1> loops;
  llvm::SmallVector<llvm::Instruction*>
      stores;  // Of the sequential code, which the first lane alone performs.
};

using SimdTest = llvm::function_ref<bool(const llvm::Loop&, const llvm::PHINode& index)>;
// For the simd loops that `pays` accepts. The kernel must be one that cannot tell its threads apart.
Decision<LaneGroups> plan_lane_groups(llvm::Function& kernel, SimdTest pays = nullptr);
void form_lane_groups(llvm::Function& kernel, const LaneGroups& plan);

}  // namespace slipway::passes
