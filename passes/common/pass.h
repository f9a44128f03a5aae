// What a pass is. A transform first decides, changing nothing, and only then rewrites.
#pragma once

#include <llvm/IR/Module.h>

#include <expected>
#include <string>

namespace slipway::passes {

// `opt -passes=NAME` runs it.
struct Pass {
  llvm::StringLiteral name;
  void (*run)(llvm::Module&);
};

// With no place, the code is not what the pass is for, and nobody needs to hear of it.
struct Declined {
  const llvm::Instruction* place = nullptr;
  std::string reason = {};
};
template <class Plan>
using Decision = std::expected<Plan, Declined>;

inline std::unexpected<Declined> does_not_apply() { return std::unexpected(Declined{}); }
inline std::unexpected<Declined> decline(const llvm::Instruction& place, const llvm::Twine& reason) {
  return std::unexpected(Declined{&place, reason.str()});
}

// For -Rpass=slipway and -Rpass-missed=slipway.
void report(const llvm::Instruction& place, llvm::StringRef text);
void report(const Declined& declined);

// In a build with SLIPWAY_CHECK_PASSES, ends the program if the function changes during this object's life.
class ReadOnly {
 public:
  explicit ReadOnly(const llvm::Function& function);
  ~ReadOnly();

 private:
  const llvm::Function& function_;
  std::uint64_t hash_;
};

// `subject` is a function, or something in one.
template <class Subject, class Plan>
void transform(Subject& subject, Decision<Plan> (*decide)(Subject&), void (*rewrite)(const Plan&)) {
  const Decision<Plan> decision = [&] {
    const llvm::Function* function = nullptr;
    if constexpr (std::is_same_v<Subject, llvm::Function>)
      function = &subject;
    else
      function = subject.getFunction();
    const ReadOnly unchanged(*function);
    return decide(subject);
  }();
  decision ? rewrite(*decision) : report(decision.error());
}

template <class Subjects, class Subject, class Plan>
void transform_each(const Subjects& subjects, Decision<Plan> (*decide)(Subject&),
                    void (*rewrite)(const Plan&)) {
  for (Subject* subject : subjects) transform(*subject, decide, rewrite);
}

// Those with a body, and without `optnone`.
llvm::SmallVector<llvm::Function*> optimised_functions(llvm::Module& module);
llvm::SmallVector<llvm::Function*> optimised_kernels(llvm::Module& module);
// In a build with SLIPWAY_CHECK_PASSES, it then runs LLVM's verifier.
void run(const Pass& pass, llvm::Module& module);

}  // namespace slipway::passes
