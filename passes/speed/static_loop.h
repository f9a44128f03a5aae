// The loops that Clang builds around a static schedule with chunks of one iteration.
#pragma once

#include <llvm/IR/Instructions.h>

#include <optional>

namespace slipway::passes {

// Whether the chunk of a distribute loop is the one that Clang picks in an SPMD kernel when none is stated.
bool has_default_chunk(const llvm::CallInst& distribute);
void set_loop_option(llvm::Instruction& latch, llvm::StringRef option);

//   init(&lower, &upper, &stride);
//   for (index = lower; index <= bound; index += stride) body;
class StaticLoop {
 public:
  StaticLoop(llvm::PHINode& index, llvm::BinaryOperator& increment)
      : index_(&index), increment_(&increment) {}
  static std::optional<StaticLoop> match(const llvm::CallInst& init);
  // Outside a combined construct, Clang nests a loop over one chunk in a loop over chunks.
  static std::optional<StaticLoop> match_chunk_loop(const llvm::CallInst& init);

  [[nodiscard]] llvm::Type* index_type() const { return index_->getType(); }
  // Whether the body divides a 64-bit value made from the index, as `collapse` does.
  [[nodiscard]] bool divides_index() const;
  // Makes the loop run `count` times, from `first` in steps of `step`. Its end then cannot overflow.
  void make_counted(llvm::Value* first, llvm::Value* step, llvm::Value* count, bool may_unroll) const;

 private:
  static std::optional<StaticLoop> starting_at_lower_bound(llvm::PHINode& index, const llvm::CallInst& init);

  llvm::PHINode* index_;
  llvm::BinaryOperator* increment_;
  // What moves a loop over chunks on to the next.
  llvm::StoreInst* next_lower_ = nullptr;
  llvm::StoreInst* next_upper_ = nullptr;
};

}  // namespace slipway::passes
