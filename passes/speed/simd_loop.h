// The `simd` loops whose iterations a group of lanes can share.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include "passes/common/pass.h"

namespace slipway::passes {

//   for (index = 0; index < count; ++index) { ...; total = total op value; }
struct SimdLoop {
  struct Total {
    llvm::PHINode* value;
    llvm::Instruction::BinaryOps folds;
    llvm::SmallVector<llvm::Instruction*> steps;
  };

  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> blocks;
  llvm::BasicBlock* exit;
  llvm::PHINode* index;
  llvm::BinaryOperator* increment;
  llvm::ICmpInst* test;  // Of the index against the count, or under `loop` against the last index.
  llvm::SmallVector<llvm::Instruction*> makes_count = {};  // In the loop, though the same in each iteration.
  llvm::SmallVector<Total, 1> totals = {};
  llvm::SmallVector<llvm::Instruction*> waits = {};  // Before each, the lanes must wait for each other.
};

Decision<SimdLoop> match_simd_loop(llvm::Loop& loop, const llvm::LoopInfo& loops,
                                   const llvm::DominatorTree& dominators);

}  // namespace slipway::passes
