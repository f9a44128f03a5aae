// Flang calls the host's math library, and its own runtime, of which the device has only a part.
#include <llvm/ADT/SmallVectorExtras.h>

#include "passes/common/calls.h"
#include "passes/common/compilers.h"
#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

constexpr std::array math_names{"acos",  "acosh", "asin", "asinh",  "atan",   "atan2", "atanh", "cbrt",
                                "cos",   "cosh",  "erf",  "erfc",   "exp",    "exp10", "exp2",  "fmod",
                                "hypot", "j0",    "j1",   "lgamma", "log",    "log10", "log2",  "pow",
                                "sin",   "sinh",  "tan",  "tanh",   "tgamma", "y0",    "y1"};

Value* call_vendor(IRBuilder<>& builder, StringRef name, ArrayRef<Value*> arguments) {
  Type* type = arguments.front()->getType();
  const std::string symbol =
      is_nvptx(*builder.GetInsertBlock()->getModule())
          ? ("__nv_" + name + (type->isFloatTy() ? "f" : "")).str()
          : ("__ocml_" + (name == "powi" ? "pown" : name) + (type->isFloatTy() ? "_f32" : "_f64")).str();
  const auto types = map_to_vector(arguments, [](const Value* argument) { return argument->getType(); });
  CallInst* call = builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                                          symbol, FunctionType::get(type, types, false)),
                                      arguments);
  call->setDoesNotThrow();
  call->setDoesNotAccessMemory();
  return call;
}

// Null if the back end can do it as it is.
Value* replacement_for(CallInst& call) {
  if (call.arg_empty() ||
      !(call.getArgOperand(0)->getType()->isFloatTy() || call.getArgOperand(0)->getType()->isDoubleTy()))
    return nullptr;
  IRBuilder<> builder(&call);
  const SmallVector<Value*> arguments(call.args());
  StringRef name = call.getCalledFunction()->getName();
  if (name.consume_front("llvm."))
    name = name.split('.').first;
  else if (call.getType()->isFloatTy())
    name.consume_back("f");

  if (is_contained(math_names, name) || (name == "powi" && !isa<Constant>(arguments[1])))
    return call_vendor(builder, name, arguments);
  if (name == "lround" || name == "llround")
    return builder.CreateFPToSI(builder.CreateUnaryIntrinsic(Intrinsic::round, arguments[0]), call.getType());
  if (!name.starts_with("_FortranAMod")) return nullptr;
  Value* divisor = arguments[1];
  Value* rest = call_vendor(builder, "fmod", {arguments[0], divisor});
  if (!name.contains("Modulo")) return rest;
  Value* zero = ConstantFP::getZero(call.getType());
  Value* has_other_sign =
      builder.CreateSelect(builder.CreateFCmpOLT(divisor, zero), builder.CreateFCmpOGT(rest, zero),
                           builder.CreateFCmpOLT(rest, zero));
  return builder.CreateSelect(has_other_sign, builder.CreateFAdd(rest, divisor), rest);
}

void replace_math(Module& module) {
  for (Function& function : module)
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
      auto* call = dyn_cast<CallInst>(&instruction);
      const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (Value* replacement =
              callee != nullptr && callee->isDeclaration() ? replacement_for(*call) : nullptr) {
        call->replaceAllUsesWith(replacement);
        call->eraseFromParent();
      }
    }
}

void name_missing(Module& module) {
  std::string missing;
  for (Function* kernel : kernels_of(module))
    for (const Function* function : reachable_from(*kernel))
      if (function->isDeclaration() && is_flang_runtime(*function))
        missing += ("\n  " + kernel->getName() + " needs " + function->getName()).str();
  // NVIDIA's link would go on after an ordinary error.
  if (!missing.empty())
    report_fatal_error(
        Twine("Slipway does not provide these parts of Flang's runtime on the device; write each statement "
              "or intrinsic as a loop, or move it to the host:") +
            missing,
        /*gen_crash_diag=*/false);
}

}  // namespace

const Pass call_vendor_math{"slipway-call-vendor-math", replace_math};
const Pass name_missing_fortran_routines{"slipway-name-missing-fortran-routines", name_missing};

}  // namespace slipway::passes
