// Clauses that Flang lowers wrongly or not at all, put in terms that it does lower.
#include <flang/Optimizer/Builder/HLFIRTools.h>
#include <mlir/Transforms/RegionUtils.h>

#include "passes/flang/items.h"
#include "passes/flang/repairs.h"

namespace slipway::flang {
namespace {

// Unless a clause maps it.
void map_both_ways(omp::TargetOp target, Value variable) {
  const auto argument = dyn_cast<mlir::BlockArgument>(undeclared(variable));
  if (!argument || argument.getOwner()->getParentOp() != target) return;
  auto arguments = cast<omp::BlockArgOpenMPOpInterface>(*target);
  const Flags both = Flags::to | Flags::from;
  if (const unsigned index = argument.getArgNumber() - arguments.getMapBlockArgsStart();
      index < arguments.numMapBlockArgs()) {
    auto map = target.getMapVars()[index].getDefiningOp<omp::MapInfoOp>();
    if (!bitEnumContainsAny(map.getMapType(), Flags::implicit)) return;
    map.setMapType(map.getMapType() | both);
    map.setMapCaptureType(omp::VariableCaptureKind::ByRef);
  } else if (const unsigned index = argument.getArgNumber() - arguments.getPrivateBlockArgsStart();
             index < arguments.numPrivateBlockArgs()) {
    Builder code(target);
    const Value original = target.getPrivateVars()[index];
    const Value address =
        isa<fir::BoxCharType>(original.getType()) ? original.getDefiningOp()->getResult(1) : original;
    const unsigned place = arguments.getMapBlockArgsStart() + arguments.numMapBlockArgs();
    target.getMapVarsMutable().append(
        code.make<omp::MapInfoOp>(
                address.getType(), address, mlir::TypeAttr::get(fir::unwrapRefType(address.getType())),
                code.getAttr<omp::ClauseMapFlagsAttr>(both),
                code.getAttr<omp::VariableCaptureKindAttr>(omp::VariableCaptureKind::ByRef), Value(),
                ValueRange(), mlir::ArrayAttr(), ValueRange(), mlir::FlatSymbolRefAttr(),
                code.getStringAttr(name_of_variable(original)), code.getBoolAttr(false))
            .getResult());
    Value(argument).replaceAllUsesWith(
        target.getRegion().insertArgument(place, argument.getType(), argument.getLoc()));
    remove_private(target, index);
  }
}

// The host evaluates the bounds of a kernel's own loop, and Flang lets nothing but the loop use them. So the
// body gets copies.
Value bound_for_body(Builder& code, Value bound) {
  const auto argument = dyn_cast<mlir::BlockArgument>(bound);
  auto loop = code.getBlock()->getParentOp()->getParentOfType<omp::TargetOp>();
  if (!argument || argument.getOwner()->getParentOp() != loop) return bound;
  auto arguments = cast<omp::BlockArgOpenMPOpInterface>(*loop);
  Builder host(loop);
  const Value item = Items(host).add_value(
      loop.getHostEvalVars()[argument.getArgNumber() - arguments.getHostEvalBlockArgsStart()],
      host_only_name);
  const unsigned place = arguments.getMapBlockArgsStart() + arguments.numMapBlockArgs();
  loop.getMapVarsMutable().append(item);
  return code.load(loop.getRegion().insertArgument(place, item.getType(), loop.getLoc()));
}

// A loop's body begins by giving each index to its variable.
SmallVector<Value> variables_given(Value index) {
  SmallVector<Value> variables;
  for (Operation* user : index.getUsers())
    if (isa<fir::ConvertOp>(user))
      variables.append(variables_given(user->getResult(0)));
    else if (isa<hlfir::AssignOp>(user))
      variables.push_back(user->getOperand(1));
  return variables;
}

// Copies the private variables out in the last iteration.
void add_lastprivates(omp::LoopNestOp loop, const std::set<std::string>& names) {
  const unsigned line = line_of(outermost_wrapper(loop));
  SmallVector<std::pair<hlfir::DeclareOp, Value>> variables;
  for (Operation* op = loop->getParentOp(); line_of(op) == line && !isa<omp::TargetOp>(op);
       op = op->getParentOp())
    if (auto construct = dyn_cast<omp::BlockArgOpenMPOpInterface>(op))
      for (const auto [original, own] :
           llvm::zip_equal(construct.getPrivateVars(), construct.getPrivateBlockArgs()))
        for (auto declaration : all_in<hlfir::DeclareOp>(op))
          if (Operation* source = declaration.getMemref().getDefiningOp<fir::UnboxCharOp>();
              (source != nullptr ? source->getOperand(0) : declaration.getMemref()) == own &&
              names.contains(name_of_variable(declaration.getBase())))
            variables.emplace_back(declaration, original);

  at_each_exit(loop, [&](Builder& code) {
    using mlir::arith::CmpIOp;
    using enum mlir::arith::CmpIPredicate;
    Value is_last = code.createBool(code.location, true);
    llvm::DenseMap<Value, Value> final_indices;
    for (const auto [index, upper, step] :
         llvm::zip_equal(loop.getIVs(), loop.getLoopUpperBounds(), loop.getLoopSteps())) {
      const Value stride = code.word(bound_for_body(code, step));
      const Value end = code.word(bound_for_body(code, upper));
      const Value next = code.plus(code.word(index), stride);
      is_last = code.make<mlir::arith::AndIOp>(
          is_last, code.choose(code.make<CmpIOp>(slt, stride, code.word(0)),
                               code.make<CmpIOp>(slt, next, end), code.make<CmpIOp>(sgt, next, end)));
      for (const Value variable : variables_given(index)) final_indices[variable] = next;
    }
    code.setInsertionPointToStart(code.make<fir::IfOp>(is_last, /*withElseRegion=*/false).getBody());
    for (auto [own, original] : variables) {
      const auto dereferenced = [&](Value variable) -> Value {
        return fir::isBoxAddress(variable.getType()) ? code.load(variable) : variable;
      };
      const Value index = final_indices.lookup(own.getBase());
      if (fir::isPointerType(original.getType()))
        code.make<fir::StoreOp>(code.load(own.getBase()), original);
      else
        code.make<hlfir::AssignOp>(
            index ? code.as(fir::unwrapRefType(original.getType()), index)
                  : hlfir::loadTrivialScalar(code.location, code, hlfir::Entity(dereferenced(own.getBase()))),
            dereferenced(original));
    }
  });
  // OpenMP 5.2 section 17.2.
  if (auto target = loop->getParentOfType<omp::TargetOp>(); target && line_of(target) == line)
    for (const auto& [own, original] : variables) map_both_ways(target, original);
}

// A string is no scalar to OpenMP, so by default it is mapped.
void map_strings(omp::TargetOp target, const Notes& notes) {
  auto arguments = cast<omp::BlockArgOpenMPOpInterface>(*target);
  const auto is_string = [](Value variable) {
    return isa<fir::CharacterType>(hlfir::getFortranElementType(variable.getType()));
  };
  for (const Value argument : arguments.getMapBlockArgs())
    if (is_string(argument)) map_both_ways(target, argument);
  const auto stated = notes.firstprivates.find(line_of(target));
  for (unsigned index = target.getPrivateVars().size(); index-- > 0;) {
    const Value variable = target.getPrivateVars()[index];
    if (is_string(variable) && !privatiser_of(target, index).getCopyRegion().empty() &&
        (stated == notes.firstprivates.end() || !stated->second.contains(name_of_variable(variable))))
      map_both_ways(target, arguments.getPrivateBlockArgs()[index]);
  }
}

// The indices of a `loop` are lastprivate (OpenMP 5.2 section 5.1.1), which matters if other code reads them.
std::set<std::string> indices_read_later(omp::LoopNestOp loop) {
  std::set<std::string> names;
  auto wrapper = dyn_cast<omp::LoopOp>(loop->getParentOp());
  if (!wrapper || isa<omp::TeamsOp>(wrapper->getParentOp())) return names;
  for (const Value index : loop.getIVs())
    for (const Value own : variables_given(index))
      for (const Value original : wrapper.getPrivateVars())
        if (name_of_variable(original) == name_of_variable(own) &&
            llvm::any_of(original.getUsers(), llvm::IsaPred<fir::LoadOp>))
          names.insert(name_of_variable(own));
  return names;
}

// A `loop` binds to the nearest construct around it, even from inside a branch or a sequential loop.
void bind(omp::LoopOp loop) {
  Operation* around = loop->getParentOp();
  while (around != nullptr && !isa<omp::OpenMPDialect>(around->getDialect())) around = around->getParentOp();
  if (loop.getBindKind() || around == nullptr || around == loop->getParentOp()) return;
  if (isa<omp::ParallelOp>(around)) loop.setBindKind(omp::ClauseBindKind::Parallel);
  if (isa<omp::TeamsOp>(around) && loop.getReductionVars().empty())
    loop.setBindKind(omp::ClauseBindKind::Teams);
}

// Flang repeats the reductions of a `loop` on the `teams` around it, where an array has no descriptor yet.
void describe_before(omp::TeamsOp teams, Value value) {
  Operation* maker = value.getDefiningOp();
  if (maker == nullptr || maker->getParentOp() != teams) return;
  for (const Value operand : maker->getOperands()) describe_before(teams, operand);
  maker->moveBefore(teams);
  if (!isa<fir::AllocaOp>(maker)) return;
  for (Operation* user : maker->getUsers())
    if (auto store = dyn_cast<fir::StoreOp>(user); store && user->getParentOp() == teams) {
      describe_before(teams, store.getValue());
      store->moveBefore(teams);
    }
}

// The construct waits for its dependences, and is then carried out at once, as any task may be.
template <class Construct>
void wait_for_dependences(ModuleOp module) {
  for (Construct construct : all_in<Construct>(module)) {
    construct.setNowait(false);
    if (construct.getDependVars().empty()) continue;
    Builder code(construct);
    omp::TaskOperands clauses;
    clauses.ifExpr = code.createBool(code.location, false);
    clauses.dependVars = construct.getDependVars();
    llvm::append_range(clauses.dependKinds, construct.getDependKindsAttr());
    code.createBlock(&code.make<omp::TaskOp>(clauses).getRegion());
    code.make<omp::TerminatorOp>();
    construct.getDependVarsMutable().clear();
    construct.removeDependKindsAttr();
  }
}

mlir::func::FuncOp callee_of(fir::CallOp call) {
  return call.getCallee()
             ? mlir::SymbolTable::lookupNearestSymbolFrom<mlir::func::FuncOp>(call, *call.getCallee())
             : nullptr;
}

// A contained procedure is handed the addresses of all the variables that any of them shares with their host
// procedure. This finds one that it, or one that it calls, does use.
std::string shared_variable_used_by(mlir::func::FuncOp procedure, llvm::SmallPtrSetImpl<Operation*>& seen) {
  if (!procedure || !fir::isInternalProcedure(procedure) || !seen.insert(procedure).second) return {};
  for (auto variable : all_in<fir::FortranVariableOpInterface>(procedure))
    if (variable.isHostAssoc() && !variable->use_empty()) return name_of_variable(variable.getBase());
  for (fir::CallOp call : all_in<fir::CallOp>(procedure))
    if (std::string name = shared_variable_used_by(callee_of(call), seen); !name.empty()) return name;
  return {};
}

// Flang lets a region use values from outside: constants, the addresses of constant arrays, and the list that
// contained procedures are handed.
void isolate(omp::TargetOp target) {
  for (fir::CallOp call : all_in<fir::CallOp>(target)) {
    mlir::func::FuncOp procedure = callee_of(call);
    if (!procedure || !fir::hasHostAssociationArgument(procedure)) continue;
    llvm::SmallPtrSet<Operation*, 4> seen;
    if (const std::string name = shared_variable_used_by(procedure, seen); !name.empty())
      call.emitError("this contained procedure uses its host's '" + name +
                     "', which is not on the device; pass it as an argument");
    mlir::OpOperand& list = call->getOpOperands().back();
    list.set(Builder(call).temporary(fir::unwrapRefType(list.get().getType())));
  }
  for (bool has_copied = true; std::exchange(has_copied, false);) {
    llvm::SetVector<Value> outer;
    mlir::getUsedValuesDefinedAbove(target.getRegion(), outer);
    for (const Value value : outer) {
      Operation* source = value.getDefiningOp();
      if (source == nullptr || !(isa<hlfir::DeclareOp>(source) || mlir::isMemoryEffectFree(source))) continue;
      Operation* copy = Builder(&target.getRegion().front().front()).clone(*source);
      mlir::replaceAllUsesInRegionWith(value, copy->getResult(cast<mlir::OpResult>(value).getResultNumber()),
                                       target.getRegion());
      has_copied = true;
    }
  }
}

}  // namespace

void repair_clauses(ModuleOp module, const Notes& notes) {
  wait_for_dependences<omp::TargetEnterDataOp>(module);
  wait_for_dependences<omp::TargetExitDataOp>(module);
  wait_for_dependences<omp::TargetUpdateOp>(module);
  for (omp::LoopOp loop : all_in<omp::LoopOp>(module)) {
    bind(loop);
    if (auto teams = dyn_cast<omp::TeamsOp>(loop->getParentOp()); teams && teams.getReductionVars().empty())
      for (const Value variable : loop.getReductionVars())
        if (variable.getDefiningOp<fir::AllocaOp>()) describe_before(teams, variable);
  }
  for (const omp::TargetOp target : all_in<omp::TargetOp>(module)) {
    isolate(target);
    map_strings(target, notes);
  }
  for (omp::LoopNestOp loop : all_in<omp::LoopNestOp>(module)) {
    std::set<std::string> names = indices_read_later(loop);
    if (const auto stated = notes.lastprivates.find(line_of(outermost_wrapper(loop)));
        stated != notes.lastprivates.end())
      names.insert_range(stated->second);
    if (!names.empty()) add_lastprivates(loop, names);
  }
  // Flang cannot build a list of dependences in a region. Running each task at once meets them all.
  for (omp::TaskOp task : all_in<omp::TaskOp>(module))
    if (Builder code(task); !task.getDependVars().empty() &&
                            (is_device_module(module) || task->getParentOfType<omp::TargetOp>())) {
      task.getIfExprMutable().assign(code.createBool(code.location, false));
      task.getDependVarsMutable().clear();
      task.removeDependKindsAttr();
    }
  // These come from `do concurrent`.
  for (omp::TeamsOp teams : all_in<omp::TeamsOp>(module))
    if (auto target = dyn_cast<omp::TargetOp>(teams->getParentOp());
        target && line_of(target) == line_of(teams))
      for (const Value result : SmallVector<Value>(teams.getReductionVars())) map_both_ways(target, result);
}

}  // namespace slipway::flang
