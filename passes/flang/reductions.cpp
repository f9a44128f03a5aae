// Flang reduces an array on a GPU by handing one thread's address to another. On the host its teams would
// wait for each other for ever, so there is one, which needs no copy.
#include <llvm/ADT/TypeSwitch.h>

#include "passes/flang/ir.h"
#include "passes/flang/repairs.h"
#include "protocol/fortran.h"

namespace slipway::flang {
namespace {

using protocol::fortran::Fold;

// Up to here an array stays in registers, and is reduced as a scalar is.
constexpr std::int64_t most_elements_by_value = 32;

// One variable of a reduction clause.
struct Reduced {
  Operation* construct;
  unsigned index;

  [[nodiscard]] mlir::MutableOperandRange variables() const {
    return llvm::TypeSwitch<Operation*, mlir::MutableOperandRange>(construct)
        .Case<omp::TeamsOp, omp::ParallelOp, omp::WsloopOp, omp::SimdOp, omp::SectionsOp>(
            [](auto op) { return op.getReductionVarsMutable(); });
  }
  [[nodiscard]] Value original() const { return variables()[index].get(); }
  [[nodiscard]] mlir::BlockArgument own() const {
    return cast<omp::BlockArgOpenMPOpInterface>(construct).getReductionBlockArgs()[index];
  }
  [[nodiscard]] omp::DeclareReductionOp declaration() const {
    return mlir::SymbolTable::lookupNearestSymbolFrom<omp::DeclareReductionOp>(
        construct,
        cast<mlir::SymbolRefAttr>(construct->getAttrOfType<mlir::ArrayAttr>("reduction_syms")[index]));
  }

  // With no replacement, the variable leaves the clause.
  void redeclare(omp::DeclareReductionOp replacement) const {
    mlir::Builder attributes(construct);
    SmallVector<mlir::Attribute> names(
        construct->getAttrOfType<mlir::ArrayAttr>("reduction_syms").getValue());
    SmallVector<bool> by_reference(
        construct->getAttrOfType<mlir::DenseBoolArrayAttr>("reduction_byref").asArrayRef());
    if (replacement) {
      names[index] = mlir::SymbolRefAttr::get(replacement);
      by_reference[index] = false;
    } else {
      names.erase(names.begin() + index);
      by_reference.erase(by_reference.begin() + index);
      construct->getRegion(0).eraseArgument(own().getArgNumber());
      variables().erase(index);
    }
    construct->setAttr("reduction_syms", attributes.getArrayAttr(names));
    construct->setAttr("reduction_byref", attributes.getDenseBoolArrayAttr(by_reference));
    if (!names.empty()) return;
    construct->removeAttr("reduction_syms");
    construct->removeAttr("reduction_byref");
  }

  void replace_by(Value variable) const {
    own().replaceAllUsesWith(variable);
    redeclare({});
  }
};

// Outer constructs come first. Removing a variable leaves the places of those that follow it in the list.
SmallVector<Reduced> reduced_in(ModuleOp module) {
  SmallVector<Reduced> found;
  for (auto construct : all_in<omp::BlockArgOpenMPOpInterface>(module))
    if (isa<omp::TeamsOp, omp::ParallelOp, omp::WsloopOp, omp::SimdOp, omp::SectionsOp>(*construct))
      for (unsigned index = construct.numReductionBlockArgs(); index > 0; --index)
        found.push_back({construct, index - 1});
  return found;
}

// Flang names its declarations after the operator.
std::optional<Fold> fold_of(omp::DeclareReductionOp declaration) {
  return llvm::StringSwitch<std::optional<Fold>>(declaration.getSymName().split('_').first)
      .Case("add", Fold::add)
      .Case("multiply", Fold::multiply)
      .Case("max", Fold::max)
      .Case("min", Fold::min)
      .Case("and", Fold::all)
      .Case("or", Fold::any)
      .Case("eqv", Fold::equivalence)
      .Case("neqv", Fold::difference)
      .Case("iand", Fold::bit_and)
      .Case("ior", Fold::bit_or)
      .Case("ieor", Fold::bit_xor)
      .Default(std::nullopt);
}

// Flang's declaration for the descriptor has the first value, and the arithmetic on one element.
omp::DeclareReductionOp declare_by_value(omp::DeclareReductionOp model, fir::SequenceType array) {
  const std::string name = (model.getSymName() + "_by_value").str();
  if (auto known = model->getParentOfType<ModuleOp>().lookupSymbol<omp::DeclareReductionOp>(name))
    return known;
  Builder code(model);
  auto declaration = code.make<omp::DeclareReductionOp>(name, array, mlir::TypeAttr());
  const auto write = [&](mlir::Region& region, unsigned operands,
                         llvm::function_ref<Value(ValueRange)> element) {
    mlir::Block* block = code.createBlock(&region, {}, SmallVector<Type>(operands, array),
                                          SmallVector(operands, code.location));
    Value result = code.make<fir::UndefOp>(array);
    for (std::int64_t index = 0; index < array.getShape().front(); ++index) {
      const mlir::ArrayAttr place = code.getArrayAttr(code.getIndexAttr(index));
      const auto elements = llvm::map_to_vector(block->getArguments(), [&](Value whole) -> Value {
        return code.make<fir::ExtractValueOp>(array.getEleTy(), whole, place);
      });
      result = code.make<fir::InsertValueOp>(array, result, element(elements), place);
    }
    code.make<omp::YieldOp>(result);
  };
  Operation* first_value = nullptr;
  model.getInitializerRegion().walk(
      [&](hlfir::AssignOp fill) { first_value = fill.getRhs().getDefiningOp(); });
  write(declaration.getInitializerRegion(), 1,
        [&](ValueRange) { return code.clone(*first_value)->getResult(0); });
  Operation* step = nullptr;
  model.getReductionRegion().walk([&](fir::StoreOp store) { step = store.getValue().getDefiningOp(); });
  write(declaration.getReductionRegion(), 2, [&](ValueRange elements) {
    Operation* copy = code.clone(*step);
    copy->setOperands(elements);
    return copy->getResult(0);
  });
  return declaration;
}

class DeviceReductions {
 public:
  void repair(const Reduced& reduced) {
    const auto box = dyn_cast<fir::BaseBoxType>(fir::unwrapRefType(reduced.own().getType()));
    if (!box) return;
    const std::optional<Fold> fold = fold_of(reduced.declaration());
    auto array = dyn_cast<fir::SequenceType>(box.getEleTy());
    if (!fold || isa<fir::RecordType>(hlfir::getFortranElementType(box))) {
      reduced.construct->emitError(
          "a GPU cannot reduce this type; reduce each component as a variable of its own");
    } else if (auto simd = dyn_cast<omp::SimdOp>(reduced.construct)) {
      // One lane then runs the loop, and needs no copy.
      Builder code(outermost_wrapper(simd));
      simd.getIfExprMutable().assign(code.createBool(code.location, false));
      reduced.replace_by(reduced.original());
    } else if (array && !array.hasDynamicExtents() &&
               array.getConstantArraySize() <= most_elements_by_value && array.getEleTy().isIntOrFloat() &&
               !isa<omp::SectionsOp>(reduced.construct)) {
      reduce_by_value(reduced, array);
    } else {
      reduce_by_atomics(reduced, *fold);
    }
  }

  // Flang lets every thread of a combined loop reduce across teams only if nothing else names the team's
  // copy.
  void drop_idle_descriptors() {
    for (const Value descriptor : llvm::make_first_range(copies_)) {
      for (Operation* user : llvm::make_early_inc_range(descriptor.getUsers()))
        if (isa<hlfir::DeclareOp>(user) && user->use_empty()) user->erase();
      if (!descriptor.hasOneUse()) continue;
      auto store = cast<fir::StoreOp>(*descriptor.user_begin());
      Operation* box = store.getValue().getDefiningOp();
      Operation* address = box->getOperand(0).getDefiningOp();
      store.erase();
      box->erase();
      if (address != nullptr) address->erase();
    }
  }

 private:
  struct Copy {
    Value elements;
    Value first_descriptor;
  };

  void reduce_by_value(const Reduced& reduced, fir::SequenceType array) {
    Builder code(outermost_wrapper(reduced.construct));
    const auto flat =
        fir::SequenceType::get({static_cast<std::int64_t>(array.getConstantArraySize())}, array.getEleTy());
    Copy outer = copies_.lookup(undeclared(reduced.original()));
    if (!outer.elements) {
      outer.first_descriptor = code.load(reduced.original());
      outer.elements = code.as(code.getRefType(flat), code.make<fir::BoxAddrOp>(outer.first_descriptor));
    }
    reduced.variables()[reduced.index].set(outer.elements);
    reduced.redeclare(declare_by_value(reduced.declaration(), flat));

    mlir::BlockArgument own = reduced.own();
    const auto uses = llvm::to_vector(llvm::make_pointer_range(own.getUses()));
    own.setType(code.getRefType(flat));
    Operation* body = reduced.construct;
    while (isa<omp::LoopWrapperInterface>(body)) body = &body->getRegion(0).front().front();
    // The next wrapper is `simd`, which is about to lose the variable.
    Builder inside(&body->getRegion(0).front().front());
    SmallVector<Value> lowers, extents;
    for (const auto [axis, extent] : llvm::enumerate(array.getShape())) {
      lowers.push_back(
          inside.make<fir::BoxDimsOp>(outer.first_descriptor, inside.index(axis)).getLowerBound());
      extents.push_back(inside.index(extent));
    }
    const Value descriptor = inside.in_memory(
        inside.make<fir::EmboxOp>(fir::BoxType::get(array), inside.as(inside.getRefType(array), own),
                                  inside.genShape(inside.location, lowers, extents)));
    for (mlir::OpOperand* use : uses) use->set(descriptor);
    copies_[descriptor] = {own, outer.first_descriptor};
  }

  static bool is_only_reduced_further(Value variable) {
    return llvm::all_of(variable.getUsers(), [&](Operation* user) {
      if (isa<hlfir::DeclareOp>(user)) return llvm::all_of(user->getResults(), is_only_reduced_further);
      auto inner = dyn_cast<omp::BlockArgOpenMPOpInterface>(user);
      return inner && !isa<omp::SimdOp>(user) && llvm::is_contained(inner.getReductionVars(), variable);
    });
  }

  // Each thread or team folds its copy into the original as it ends.
  static void reduce_by_atomics(const Reduced& reduced, Fold fold) {
    const Value original = reduced.original();
    if (isa<omp::TeamsOp>(reduced.construct) && is_only_reduced_further(reduced.own()))
      return reduced.replace_by(original);
    omp::DeclareReductionOp declaration = reduced.declaration();
    const bool has_threads_inside = isa<omp::TeamsOp, omp::ParallelOp>(reduced.construct);
    Operation* whole = outermost_wrapper(reduced.construct);
    Builder start(has_threads_inside ? &whole->getRegion(0).front().front() : whole);
    const Value own = start.copy_of(declaration.getInitializerRegion(),
                                    {original, start.temporary(fir::unwrapRefType(original.getType()))});
    const auto finish = [&](Builder& code) {
      const Type address = code.getRefType(code.getI64Type());
      code.call(protocol::fortran::fold_function,
                {code.as(address, original), code.as(address, own),
                 code.createIntegerConstant(code.location, code.getI32Type(), std::to_underlying(fold))});
      code.copy_of(declaration.getCleanupRegion(), own);
    };
    if (has_threads_inside) {
      at_each_exit(whole, finish);
    } else {
      Builder end(whole->getNextNode());
      finish(end);
      if (!reduced.construct->hasAttr("nowait") && whole == reduced.construct)
        end.call("__kmpc_barrier", {end.createNullConstant(end.location),
                                    end.createIntegerConstant(end.location, end.getI32Type(), 0)});
    }
    reduced.replace_by(own);
  }

  llvm::MapVector<Value, Copy> copies_;  // By the descriptor that stands for each.
};

}  // namespace

void repair_reductions(ModuleOp module) {
  DeviceReductions device;
  for (const Reduced& reduced : reduced_in(module)) {
    if (is_device_module(module)) {
      if (runs_on_device(reduced.construct)) device.repair(reduced);
    } else if (isa<omp::TeamsOp>(reduced.construct)) {
      reduced.replace_by(reduced.original());
    }
  }
  device.drop_idle_descriptors();
}

}  // namespace slipway::flang
