// Flang cuts a `workdistribute` region into kernels that lose its descriptors and scalars. Here it stays one
// kernel. Each statement must end before the next begins (OpenMP 6.0 section 13.5). If elements depend only
// on those at the same position, it is enough that one thread takes a position in all statements. Otherwise
// one team does the work.
#include <flang/Optimizer/Builder/HLFIRTools.h>

#include "passes/flang/ir.h"
#include "passes/flang/repairs.h"

namespace slipway::flang {
namespace {

// An allocatable counts as equal to the array that it holds.
bool are_equal(Value one, Value other) {
  for (Value* value : {&one, &other})
    if (auto load = value->getDefiningOp<fir::LoadOp>()) *value = load.getMemref();
  Operation* first = one.getDefiningOp();
  Operation* second = other.getDefiningOp();
  return one == other ||
         (first != nullptr && second != nullptr && first->getName() == second->getName() &&
          !isa<hlfir::DeclareOp>(first) && first->getAttrDictionary() == second->getAttrDictionary() &&
          cast<mlir::OpResult>(one).getResultNumber() == cast<mlir::OpResult>(other).getResultNumber() &&
          llvm::equal(first->getOperands(), second->getOperands(), are_equal));
}

// Flang adds a variable's lower bound to an expression's index.
bool is_own_position(ValueRange indices, hlfir::ElementalOp expression) {
  return llvm::equal(indices, expression.getIndices(), [](Value index, Value own) {
    auto shifted = index.getDefiningOp<mlir::arith::AddIOp>();
    return (shifted ? shifted.getLhs() : index) == own;
  });
}

// Whether the element is computed only for the same position of a statement.
bool stays_in_position(Operation* element, ValueRange indices) {
  auto expression = dyn_cast<hlfir::ElementalOp>(element->getParentOp());
  return expression && is_own_position(indices, expression) &&
         llvm::all_of(expression->getUsers(), [](Operation* user) {
           auto inner = dyn_cast<hlfir::ApplyOp>(user);
           return inner ? stays_in_position(inner, inner.getIndices())
                        : isa<hlfir::AssignOp, hlfir::DestroyOp>(user);
         });
}

// The variable, and then each section or component on the way to `part`.
SmallVector<Operation*> path_to(Value part) {
  SmallVector<Operation*> path{part.getDefiningOp()};
  while (isa_and_present<fir::LoadOp, hlfir::DesignateOp>(path.front()))
    path.insert(path.begin(), path.front()->getOperand(0).getDefiningOp());
  return path;
}

bool lies_apart(hlfir::DesignateOp part, Value assigned) {
  const auto first_component = [](Value value) {
    for (Operation* step : path_to(value))
      if (auto each = llvm::dyn_cast_if_present<hlfir::DesignateOp>(step); each && each.getComponent())
        return each.getComponentAttr();
    return mlir::StringAttr();
  };
  return first_component(part) && first_component(assigned) &&
         first_component(part) != first_component(assigned);
}

// Whether all that is reached from `value` is the section `assigned`, position by position, or other
// components.
bool only_names(Value value, Value assigned) {
  return llvm::all_of(value.getUsers(), [&](Operation* user) {
    if (isa<fir::BoxDimsOp>(user)) return true;
    if (isa<hlfir::AssignOp>(user)) return are_equal(value, assigned);
    auto part = dyn_cast<hlfir::DesignateOp>(user);
    if (part && lies_apart(part, assigned)) return true;
    if (part && !part.getComponent() && !hlfir::Entity(part.getResult()).isArray())
      return are_equal(value, assigned) && stays_in_position(part, part.getIndices());
    return (part || isa<fir::LoadOp>(user)) &&
           (fir::isa_trivial(user->getResult(0).getType()) || only_names(user->getResult(0), assigned));
  });
}

bool is_assigned_by_position(hlfir::AssignOp assignment) {
  const hlfir::Entity assigned(assignment.getLhs());
  auto variable = llvm::dyn_cast_if_present<hlfir::DeclareOp>(path_to(assigned).front());
  return variable && assigned.isArray() && fir::isa_trivial(assigned.getFortranElementType()) &&
         llvm::all_of(variable->getResults(), [&](Value name) { return only_names(name, assigned); });
}

bool works_by_position(Operation& op) {
  if (llvm::any_of(op.getResultTypes(), [](Type type) { return fir::isPointerType(type); })) return false;
  if (auto assignment = dyn_cast<hlfir::AssignOp>(op)) return is_assigned_by_position(assignment);
  return isa<hlfir::ElementalOp, hlfir::DestroyOp, fir::LoadOp, omp::TerminatorOp>(op) ||
         (mlir::isMemoryEffectFree(&op) &&
          !llvm::any_of(op.getResultTypes(), llvm::IsaPred<hlfir::ExprType>));
}

class Statements {
 public:
  explicit Statements(omp::WorkdistributeOp construct) : construct_(construct), code_(construct) {}

  void share_among_all_threads() {
    enter<omp::ParallelOp>();
    const Value threads = ask("omp_get_num_threads");
    const Value first = code_.plus(times(ask("omp_get_team_num"), threads), ask("omp_get_thread_num"));
    const Value step = times(ask("omp_get_num_teams"), threads);
    for (const hlfir::AssignOp assignment : all_in<hlfir::AssignOp>(construct_))
      if (assignment->getParentOp() == construct_) assign_positions(assignment, first, step);
    move_statements();
  }

  void leave_to_first_team() {
    auto choice =
        code_.make<fir::IfOp>(code_.make<mlir::arith::CmpIOp>(mlir::arith::CmpIPredicate::eq,
                                                              ask("omp_get_team_num"), code_.index(0)),
                              false);
    code_.setInsertionPointToStart(&choice.getThenRegion().front());
    enter<omp::ParallelOp>();
    enter<omp::WorkshareOp>();
    move_statements();
  }

 private:
  template <class Construct>
  void enter() {
    code_.createBlock(&code_.make<Construct>().getRegion());
    code_.setInsertionPoint(code_.make<omp::TerminatorOp>());
  }

  void move_statements() {
    for (Operation& op : llvm::make_early_inc_range(construct_.getRegion().front().without_terminator()))
      op.moveBefore(code_.getInsertionBlock(), code_.getInsertionPoint());
    construct_.erase();
  }

  Value ask(StringRef name) {
    auto function = code_.getNamedFunction(name);
    if (!function)
      function = code_.createFunction(code_.location, name, code_.getFunctionType({}, code_.getI32Type()));
    return code_.as(code_.getIndexType(), code_.make<fir::CallOp>(function).getResult(0));
  }
  Value times(Value left, Value right) { return code_.make<mlir::arith::MulIOp>(left, right); }

  static void assign_positions(hlfir::AssignOp assignment, Value first, Value step) {
    Builder code(assignment);
    const auto loaded = [&](Value value) {
      return hlfir::derefPointersAndAllocatables(code.location, code, hlfir::Entity(value));
    };
    const hlfir::Entity assigned = loaded(assignment.getLhs());
    const hlfir::Entity source = hlfir::loadTrivialScalar(code.location, code, loaded(assignment.getRhs()));
    const SmallVector<Value> extents = hlfir::genExtentsVector(code.location, code, assigned);
    Value count = code.index(1);
    for (const Value extent : extents) count = code.make<mlir::arith::MulIOp>(count, extent);
    auto loop = code.make<fir::DoLoopOp>(first, code.minus(count, code.index(1)), step);
    code.setInsertionPointToStart(loop.getBody());
    SmallVector<Value> indices;
    for (Value rest = loop.getInductionVar(); const Value extent : extents) {
      const bool is_last = indices.size() + 1 == extents.size();
      indices.push_back(
          code.plus(is_last ? rest : code.make<mlir::arith::RemUIOp>(rest, extent), code.index(1)));
      if (!is_last) rest = code.make<mlir::arith::DivUIOp>(rest, extent);
    }
    code.make<hlfir::AssignOp>(hlfir::loadElementAt(code.location, code, source, indices),
                               hlfir::getElementAt(code.location, code, assigned, indices));
    assignment.erase();
  }

  omp::WorkdistributeOp construct_;
  Builder code_;
};

}  // namespace

void lower_workdistribute(ModuleOp module) {
  for (omp::WorkdistributeOp construct : all_in<omp::WorkdistributeOp>(module)) {
    // EQUIVALENCE gives a variable the address of another as a pointer.
    const bool may_overlap = llvm::any_of(
        all_in<hlfir::DeclareOp>(construct->getParentOfType<mlir::func::FuncOp>()),
        [](hlfir::DeclareOp variable) { return isa<fir::PointerType>(variable.getMemref().getType()); });
    Statements statements(construct);
    !may_overlap&& llvm::all_of(construct.getOps(), works_by_position) ? statements.share_among_all_threads()
                                                                       : statements.leave_to_first_team();
  }
}

}  // namespace slipway::flang
