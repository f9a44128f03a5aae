// Flang finds the procedures that the device needs by their calls alone. It removes the others, and with them
// each operation that names one: a `single` with `copyprivate`, or the passing of a procedure as an argument.
#include "passes/flang/ir.h"
#include "passes/flang/repairs.h"

namespace slipway::flang {

void keep_named_procedures(ModuleOp module) {
  const mlir::SymbolTable symbols(module);
  llvm::SetVector<Operation*> needed(llvm::from_range, all_in<omp::TargetOp>(module));
  for (auto procedure : module.getOps<mlir::func::FuncOp>())
    if (!procedure.empty() && runs_on_device(&procedure.front().front())) needed.insert(procedure);
  for (std::size_t next = 0; next < needed.size(); ++next)
    needed[next]->walk([&](Operation* op) {
      op->getAttrDictionary().walk([&](mlir::FlatSymbolRefAttr name) {
        Operation* named = symbols.lookup(name.getAttr());
        if (isa_and_present<mlir::func::FuncOp, omp::PrivateClauseOp, omp::DeclareReductionOp>(named))
          needed.insert(named);
      });
    });
  for (Operation* op : needed)
    if (auto procedure = dyn_cast<omp::DeclareTargetInterface>(op); procedure && !procedure.isDeclareTarget())
      procedure.setDeclareTarget(omp::DeclareTargetDeviceType::nohost, omp::DeclareTargetCaptureClause::to,
                                 /*automap=*/false);
}

}  // namespace slipway::flang
