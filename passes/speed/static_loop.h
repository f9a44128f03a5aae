// The loop that Clang builds around __kmpc_for_static_init for chunks of one iteration.
#pragma once

#include <llvm/IR/Instructions.h>

#include <optional>

#include "passes/common/static_init.h"

namespace slipway::passes {

// Whether the chunk of a distribute loop is the one that Clang picks in an SPMD kernel when none is stated.
bool has_default_chunk(const llvm::CallInst& distribute);

//   init(&lower, &upper, &stride);
//   for (index = lower; index <= bound; index += stride) body;
class StaticLoop {
 public:
  StaticLoop(llvm::PHINode& index, llvm::BinaryOperator& increment)
      : index_(&index), increment_(&increment) {}
  static std::optional<StaticLoop> match(llvm::CallInst& init);
  // Outside a combined construct, Clang nests a loop over one chunk in a loop over chunks. This makes the
  // outer one run once, so the caller must make the inner one counted.
  static std::optional<StaticLoop> take_from_chunk_loop(llvm::CallInst& init);

  [[nodiscard]] llvm::Type* index_type() const { return index_->getType(); }
  // Whether the body divides a 64-bit value made from the index, as `collapse` does.
  [[nodiscard]] bool divides_index() const;
  // Makes the loop run `count` times, from `first` in steps of `step`. Its end then cannot overflow.
  void make_counted(llvm::Value* first, llvm::Value* step, llvm::Value* count, bool may_unroll);

 private:
  llvm::PHINode* index_;
  llvm::BinaryOperator* increment_;
};

}  // namespace slipway::passes
