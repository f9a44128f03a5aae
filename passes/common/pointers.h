// Where a pointer comes from, and what may be done with it.
#pragma once

#include <llvm/IR/Instructions.h>

namespace slipway::passes {

// What may happen through a pointer, in the functions and parallel regions that it is passed to as well. It
// is followed through the local variables that unoptimised code keeps it in.
struct PointerUses {
  llvm::SmallVector<const llvm::Instruction*> writes;    // With whatever takes it out of sight.
  llvm::SmallVector<const llvm::Argument*> captured_as;  // By the bodies of parallel regions.
  bool is_atomic = false;
  bool is_lost = false;       // It goes where it cannot be followed.
  bool is_published = false;  // It is lost by being put where other threads can read it.

  [[nodiscard]] bool escapes() const { return !captured_as.empty() || is_lost; }
};
PointerUses uses_of(const llvm::Value& pointer,
                    llvm::function_ref<bool(const llvm::Use&)> is_ignored = nullptr);

llvm::SmallVector<const llvm::Value*> objects_behind(const llvm::Value& pointer);
// Whether it surely points to a local variable of its own function.
bool is_local(const llvm::Value& pointer);
// Whether it is a pointer that may have been computed from the address of one.
bool may_be_local(const llvm::Value& value);

// Whether the instruction may write to what its operand points to.
bool may_write_through(const llvm::Use& operand);

// Whether several threads can each run the instruction, with the effect of one running it. So it writes only
// local variables, and of the other effects it has at most those that are `allowed`.
bool is_repeatable(const llvm::Instruction& instruction, std::uint16_t allowed);

}  // namespace slipway::passes
