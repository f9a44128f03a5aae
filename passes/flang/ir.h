// What the repairs of Flang's MLIR share.
#pragma once

#include <flang/Optimizer/Builder/FIRBuilder.h>
#include <flang/Optimizer/HLFIR/HLFIROps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/OpenMP/OpenMPDialect.h>

namespace slipway::flang {

namespace omp = mlir::omp;
using llvm::ArrayRef;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;
using llvm::isa_and_present;
using llvm::SmallVector;
using llvm::StringRef;
using mlir::ModuleOp;
using mlir::Operation;
using mlir::Type;
using mlir::Value;
using mlir::ValueRange;

// Writes before an operation, with its source location. A word is 64 bits, and may be an address.
class Builder : public fir::FirOpBuilder {
 public:
  explicit Builder(Operation* before);

  template <class Op, class... Arguments>
  Op make(Arguments&&... arguments) {
    return Op::create(*this, location, std::forward<Arguments>(arguments)...);
  }
  Value as(Type type, Value value) { return createConvert(location, type, value); }
  Value word(std::int64_t value) { return createIntegerConstant(location, getI64Type(), value); }
  Value word(Value value) { return as(getI64Type(), value); }
  Value index(std::int64_t value) { return createIntegerConstant(location, getIndexType(), value); }
  Value plus(Value left, Value right) { return make<mlir::arith::AddIOp>(left, right); }
  Value minus(Value left, Value right) { return make<mlir::arith::SubIOp>(left, right); }
  Value choose(Value condition, Value yes, Value no) {
    return make<mlir::arith::SelectOp>(condition, yes, no);
  }
  Value load(Value address) { return make<fir::LoadOp>(address); }
  Value temporary(Type type) { return createTemporary(location, type); }
  // The address of a new variable that holds the value.
  Value in_memory(Value value);
  Value word_address(Value memory, std::size_t byte);

  // Declares the function too, by the types of the arguments of its first call.
  void call(StringRef name, ArrayRef<Value> arguments);
  // Copies a region of one block here. Returns what it yields, if anything.
  Value copy_of(mlir::Region& region, ValueRange arguments);

  mlir::Location location;
};

unsigned line_of(Operation* op);
bool is_device_module(ModuleOp module);
bool runs_on_device(Operation* op);
template <class Op>
SmallVector<Op> all_in(Operation* root) {
  SmallVector<Op> found;
  root->walk<mlir::WalkOrder::PreOrder>([&](Op op) { found.push_back(op); });
  return found;
}
// What a value is another name for, past declarations.
Value undeclared(Value value);
// In the source. Empty unless it is declared.
std::string name_of_variable(Value variable);
// The first of the wrappers of a loop, or the operation itself.
Operation* outermost_wrapper(Operation* op);
// Calls `write` at each way out of a construct's region.
void at_each_exit(Operation* construct, llvm::function_ref<void(Builder&)> write);
omp::PrivateClauseOp privatiser_of(Operation* construct, unsigned index);
// Takes one variable out of a construct's list of private ones. Its argument must have no uses.
void remove_private(Operation* construct, unsigned index);

}  // namespace slipway::flang
