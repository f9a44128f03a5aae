// Flang tells the host library no construct's place, or "FIRModule". Each gets its procedure and line.
#include <flang/Optimizer/Support/InternalNames.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "passes/flang/ir.h"
#include "passes/flang/repairs.h"

namespace slipway::flang {
namespace {

// Empty unless the call is a construct.
StringRef line_of_construct(const llvm::CallInst& call) {
  constexpr unsigned region_argument = 4, names_argument = 7;
  const StringRef callee = call.getCalledOperand()->getName();
  // The region's name ends as in _l12.region_id.
  if (callee == "__tgt_target_kernel")
    return call.getArgOperand(region_argument)->getName().rsplit("_l").second.take_while(llvm::isDigit);
  if (!callee.starts_with("__tgt_target_data_")) return "";
  // An item's name ends as in ;12;7;; with the directive's line and column.
  const auto* names = dyn_cast<llvm::GlobalVariable>(call.getArgOperand(names_argument));
  const llvm::Constant* first = names != nullptr ? names->getInitializer()->getAggregateElement(0U) : nullptr;
  StringRef name;
  if (first == nullptr || !llvm::getConstantStringInfo(first, name)) return "";
  return name.rtrim(';').rsplit(';').first.rsplit(';').second;
}

std::string procedure_name(const llvm::Function& function) {
  StringRef name = function.getName().split('.').first;
  if (name == "_QQmain") return "main";
  return name.consume_back("_") ? name.str() : fir::NameUniquer::deconstruct(name).second.name;
}

}  // namespace

void name_places(llvm::Module& module) {
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = dyn_cast<llvm::CallInst>(&instruction);
      const StringRef line = call != nullptr ? line_of_construct(*call) : "";
      if (line.empty()) continue;
      llvm::IRBuilder<> code(call);
      llvm::Constant* zero = code.getInt32(0);
      llvm::Constant* place = llvm::ConstantStruct::getAnon(
          {zero, zero, zero, zero,
           code.CreateGlobalString((";" + procedure_name(function) + ";;" + line + ";0;;").str())});
      call->setArgOperand(0, new llvm::GlobalVariable(module, place->getType(), true,
                                                      llvm::GlobalValue::PrivateLinkage, place));
    }
}

}  // namespace slipway::flang
