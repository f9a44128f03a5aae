// Flang lowers a GPU's module as the host's, where each private copy of an array is on the heap. On a GPU it
// is an automatic array.
#include "passes/flang/ir.h"
#include "passes/flang/repairs.h"

namespace slipway::flang {

void keep_copies_on_stack(ModuleOp module) {
  for (Operation& recipe : module.getOps()) {
    if (!isa<omp::PrivateClauseOp, omp::DeclareReductionOp, fir::LocalitySpecifierOp,
             fir::DeclareReductionOp>(recipe))
      continue;
    const SmallVector<fir::AllocMemOp> copies = all_in<fir::AllocMemOp>(&recipe);
    // An assignment may free an allocatable's.
    if (const auto type = recipe.getAttrOfType<mlir::TypeAttr>("type");
        copies.size() != 1 || (isa<omp::PrivateClauseOp, fir::LocalitySpecifierOp>(recipe) &&
                               fir::isAllocatableType(type.getValue())))
      continue;
    fir::AllocMemOp copy = copies.front();
    Builder code(copy);
    copy.replaceAllUsesWith(code.as(
        copy.getType(), code.make<fir::AllocaOp>(copy.getInType(), copy.getTypeparams(), copy.getShape())));
    copy.erase();
    for (fir::FreeMemOp release : all_in<fir::FreeMemOp>(&recipe)) release.erase();
  }
}

}  // namespace slipway::flang
