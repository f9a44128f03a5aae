#include "passes/flang/ir.h"

#include <mlir/IR/IRMapping.h>

namespace slipway::flang {

Builder::Builder(Operation* before)
    : FirOpBuilder(before, fir::getKindMapping(before)), location(before->getLoc()) {}

Value Builder::in_memory(Value value) {
  const Value address = temporary(value.getType());
  make<fir::StoreOp>(value, address);
  return address;
}

Value Builder::word_address(Value memory, std::size_t byte) {
  const Type words = fir::SequenceType::get({fir::SequenceType::getUnknownExtent()}, getI64Type());
  return make<fir::CoordinateOp>(getRefType(getI64Type()), as(getRefType(words), memory),
                                 index(static_cast<std::int64_t>(byte / sizeof(std::int64_t))));
}

void Builder::call(StringRef name, ArrayRef<Value> arguments) {
  const auto type = getFunctionType(ValueRange(arguments).getTypes(), {});
  auto function = getModule().lookupSymbol<mlir::func::FuncOp>(name);
  if (!function) {
    function = createFunction(location, name, type);
    cast<omp::DeclareTargetInterface>(*function).setDeclareTarget(omp::DeclareTargetDeviceType::any,
                                                                  omp::DeclareTargetCaptureClause::to, false);
  }
  if (function.getFunctionType() == type) {
    make<fir::CallOp>(function, arguments);
    return;
  }
  // A descriptor goes by address whether its type is a box or a reference to one.
  SmallVector<Value> operands{
      as(type, make<fir::AddrOfOp>(function.getFunctionType(), getSymbolRefAttr(name)))};
  operands.append(arguments.begin(), arguments.end());
  make<fir::CallOp>(mlir::SymbolRefAttr(), ArrayRef<Type>(), operands);
}

Value Builder::copy_of(mlir::Region& region, ValueRange arguments) {
  if (region.empty()) return {};
  mlir::IRMapping copies;
  copies.map(region.getArguments(), arguments);
  for (Operation& op : region.front().without_terminator()) clone(op, copies);
  const ValueRange yielded = region.front().getTerminator()->getOperands();
  return yielded.empty() ? Value() : copies.lookup(yielded.front());
}

unsigned line_of(Operation* op) {
  const auto place = op->getLoc()->findInstanceOf<mlir::FileLineColLoc>();
  return place ? place.getLine() : 0;
}

bool is_device_module(ModuleOp module) {
  return cast<omp::OffloadModuleInterface>(*module).getIsTargetDevice();
}

bool runs_on_device(Operation* op) {
  auto function = op->getParentOfType<omp::DeclareTargetInterface>();
  return op->getParentOfType<omp::TargetOp>() ||
         (function && function.isDeclareTarget() &&
          function.getDeclareTargetDeviceType() != omp::DeclareTargetDeviceType::host);
}

Value undeclared(Value value) {
  while (auto declaration = value.getDefiningOp<hlfir::DeclareOp>()) value = declaration.getMemref();
  return value;
}

std::string name_of_variable(Value variable) {
  auto declaration = variable.getDefiningOp<hlfir::DeclareOp>();
  return declaration ? declaration.getUniqName().strref().rsplit('E').second.str() : "";
}

Operation* outermost_wrapper(Operation* op) {
  while (isa<omp::LoopWrapperInterface>(op->getParentOp())) op = op->getParentOp();
  return op;
}

void at_each_exit(Operation* construct, llvm::function_ref<void(Builder&)> write) {
  for (mlir::Block& block : construct->getRegion(0))
    if (isa<omp::TerminatorOp, omp::YieldOp>(block.back())) {
      Builder code(&block.back());
      write(code);
    }
}

omp::PrivateClauseOp privatiser_of(Operation* construct, unsigned index) {
  return mlir::SymbolTable::lookupNearestSymbolFrom<omp::PrivateClauseOp>(
      construct, cast<mlir::SymbolRefAttr>(construct->getAttrOfType<mlir::ArrayAttr>("private_syms")[index]));
}

void remove_private(Operation* construct, unsigned index) {
  auto target = cast<omp::TargetOp>(construct);
  target.getRegion().eraseArgument(
      cast<omp::BlockArgOpenMPOpInterface>(construct).getPrivateBlockArgsStart() + index);
  target.getPrivateVarsMutable().erase(index);
  SmallVector<mlir::Attribute> names(target.getPrivateSymsAttr().getValue());
  names.erase(names.begin() + index);
  target.setPrivateSymsAttr(names.empty() ? nullptr : mlir::ArrayAttr::get(target.getContext(), names));
}

}  // namespace slipway::flang
