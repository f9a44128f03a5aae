// Suits the calls of Flang's runtime to the device's version of it.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "passes/flang/ir.h"
#include "passes/flang/repairs.h"
#include "protocol/fortran.h"

namespace slipway::flang {

bool prints_on_device(ModuleOp module) {
  return llvm::any_of(all_in<fir::CallOp>(module), [](fir::CallOp call) {
    return call.getCallee() &&
           call.getCallee()->getLeafReference().strref().starts_with("_FortranAioBegin") &&
           runs_on_device(call);
  });
}

void register_output(llvm::Module& module) {
  llvm::IRBuilder<> code(module.getContext());
  llvm::FunctionType* plain = llvm::FunctionType::get(code.getVoidTy(), false);
  SmallVector<llvm::Constant*> functions;
  for (const char* name : protocol::fortran::output_functions)
    functions.push_back(cast<llvm::Constant>(module.getOrInsertFunction(name, plain).getCallee()));
  llvm::Constant* table = llvm::ConstantStruct::getAnon(functions);
  auto* start =
      llvm::Function::Create(plain, llvm::GlobalValue::InternalLinkage, "slipway.register_output", module);
  code.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", start));
  code.CreateCall(
      module.getOrInsertFunction(protocol::fortran::output_registration_function, code.getVoidTy(),
                                 code.getPtrTy()),
      new llvm::GlobalVariable(module, table->getType(), true, llvm::GlobalValue::PrivateLinkage, table));
  code.CreateRetVoid();
  llvm::appendToGlobalCtors(module, start, UINT16_MAX);
}

// A descriptor from the host names the host's description of its type, which these need not read.
void simplify_assignments(ModuleOp module) {
  for (fir::CallOp call : all_in<fir::CallOp>(module)) {
    if (!call.getCallee() || !llvm::is_contained({"_FortranAAssign", "_FortranAAssignTemporary"},
                                                 call.getCallee()->getLeafReference()))
      continue;
    auto conversion = call.getOperand(1).getDefiningOp<fir::ConvertOp>();
    const Type source = conversion ? conversion.getValue().getType() : Type();
    if (!source || fir::isPolymorphicType(source)) continue;
    if (const Type element = hlfir::getFortranElementType(source);
        isa<fir::RecordType>(element) && !fir::isRecordWithAllocatableMember(element)) {
      Builder(call).call(protocol::fortran::plain_assignment_function,
                         {call.getOperand(0), call.getOperand(1)});
      call.erase();
    }
  }
}

}  // namespace slipway::flang
