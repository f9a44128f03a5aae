// The calls that start a parallel region or end one with a reduction.
#pragma once

#include <llvm/IR/Instructions.h>

#include <optional>

#include "passes/common/runtime.h"

namespace slipway::passes {

// The stores that fill the array of pointers which `call` takes, in order. Empty unless each of its places is
// written exactly once, and the array has no other use.
std::optional<llvm::SmallVector<llvm::StoreInst*>> stores_filling(const llvm::CallInst& call,
                                                                  unsigned argument);

// A parallel region. Its body takes two thread numbers, then each capture.
struct Fork {
  static constexpr unsigned parameters_before_captures = 2;
  // Empty if what the body is passed cannot be told.
  static std::optional<Fork> of(const llvm::CallInst& call);

  [[nodiscard]] llvm::Value* capture(unsigned index) const { return stores[index]->getValueOperand(); }
  [[nodiscard]] llvm::Argument& parameter(unsigned index) const {
    return *body->getArg(parameters_before_captures + index);
  }
  // What the fork passes for a parameter of its body. Any other value stands for itself.
  [[nodiscard]] const llvm::Value* passed_for(const llvm::Value* value) const;
  // Whether it is the region of a `distribute parallel for`, and not one inside that loop's body.
  [[nodiscard]] bool takes_chunks_of(const llvm::CallInst& distribute) const;

  llvm::CallInst* call;
  llvm::Function* body;
  llvm::SmallVector<llvm::StoreInst*> stores;
};

bool is_region_body(const llvm::Function& function);

// A reduction within a team or across teams. It takes a list of pointers to the thread's private copies.
struct Reduction {
  enum Callback : std::uint8_t { shuffle = 1, gather, store, fold_into_record, load, fold_into_list };
  static std::optional<Reduction> of(const llvm::Value& value);

  [[nodiscard]] llvm::Function* callback(Callback which) const {
    return llvm::dyn_cast<llvm::Function>(call->getArgOperand(list_argument + which));
  }
  // The function that folds a second list into a first.
  [[nodiscard]] llvm::Function* combiner() const;
  // The block that the one thread with the total enters, to fold it into the program's variables. May be
  // null.
  [[nodiscard]] llvm::BasicBlock* result_block() const;

  llvm::CallInst* call;
  unsigned list_argument;
};

}  // namespace slipway::passes
