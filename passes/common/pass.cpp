#include "passes/common/pass.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/StructuralHash.h>
#include <llvm/IR/Verifier.h>

#include "passes/common/kernels.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr const char* remark_name = "slipway";
constexpr bool checks_passes = SLIPWAY_CHECK_PASSES;

template <class Remark>
void emit(const Instruction& place, StringRef kind, StringRef text) {
  Remark remark(remark_name, kind, &place);
  remark.insert(text);
  place.getContext().diagnose(remark);
}

std::uint64_t hash_of(const Function& function) { return checks_passes ? StructuralHash(function, true) : 0; }

}  // namespace

void report(const Instruction& place, StringRef text) {
  emit<OptimizationRemark>(place, "Transformed", text);
}

void report(const Declined& declined) {
  if (declined.place != nullptr)
    emit<OptimizationRemarkMissed>(*declined.place, "LeftAlone", declined.reason);
}

ReadOnly::ReadOnly(const Function& function) : function_(function), hash_(hash_of(function)) {}

ReadOnly::~ReadOnly() {
  if (hash_of(function_) != hash_)
    report_fatal_error("a pass changed " + function_.getName() + " while deciding");
}

SmallVector<Function*> optimised_functions(Module& module) {
  SmallVector<Function*> functions;
  for (Function& function : module)
    if (!function.isDeclaration() && !function.hasOptNone()) functions.push_back(&function);
  return functions;
}

SmallVector<Function*> optimised_kernels(Module& module) {
  SmallVector<Function*> kernels = optimised_functions(module);
  erase_if(kernels, [](Function* function) { return !Environment::of(*function); });
  return kernels;
}

void run(const Pass& pass, Module& module) {
  pass.run(module);
  if (checks_passes && verifyModule(module, &errs()))
    report_fatal_error(Twine(pass.name) + " left invalid code");
}

}  // namespace slipway::passes
