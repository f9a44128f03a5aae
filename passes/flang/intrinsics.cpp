// Flang's loops for `cshift` promise that no index is negative, which is false, on the host too, for an array
// with a lower bound under 1.
#include "passes/flang/ir.h"
#include "passes/flang/repairs.h"

namespace slipway::flang {

void allow_negative_indices(Operation* function) {
  function->walk([](mlir::arith::ArithIntegerOverflowFlagsInterface arithmetic) {
    using mlir::arith::IntegerOverflowFlags;
    if (const auto flags = arithmetic.getOverflowAttr(); flags && arithmetic.hasNoUnsignedWrap())
      arithmetic->setAttr(arithmetic.getIntegerOverflowAttrName(),
                          mlir::arith::IntegerOverflowFlagsAttr::get(
                              flags.getContext(), bitEnumClear(flags.getValue(), IntegerOverflowFlags::nuw)));
  });
}

}  // namespace slipway::flang
