// Three constructs must finish before their thread goes on, though Clang defers them:
// - One whose nowait clause has a false argument (OpenMP 6.0 section 17.6). Clang ignores the argument.
// - A target region with a firstprivate array or structure, whose value must be that at the construct
//   (OpenMP 5.2 section 13.8). Clang's task reads the original only when it runs.
// - One with in_reduction, whose private copy is that of a thread in its own team.
#include "passes/frontend/repairs.h"

namespace slipway::frontend {

using namespace clang;

namespace {

Expr* argument_of(const OMPNowaitClause& clause) {
  const auto children = clause.children();
  return children.empty() ? nullptr : cast_or_null<Expr>(const_cast<Stmt*>(*children.begin()));
}

bool reads_originals_late(const OMPExecutableDirective& directive) {
  if (!isOpenMPTargetExecutionDirective(directive.getDirectiveKind())) return false;
  const CapturedStmt& region = *directive.getCapturedStmt(llvm::omp::OMPD_target);
  for (const auto* clause : directive.getClausesOfKind<OMPFirstprivateClause>())
    for (const Stmt* item : clause->children())
      if (const auto* name = dyn_cast<DeclRefExpr>(item);
          name != nullptr && any_of(region.captures(), [&](const auto& capture) {
            return capture.capturesVariable() &&
                   capture.getCapturedVar()->getCanonicalDecl() == name->getDecl()->getCanonicalDecl();
          }))
        return true;
  return false;
}

// A task group waits for what is started inside it, and for nothing else.
Stmt* call_task_group(const Builder& build, StringRef function) {
  const auto no_location = [&] {
    return build.address_of(build.object_at(build.number(0), build.context.CharTy));
  };
  Expr* thread = build.call("__kmpc_global_thread_num", build.context.IntTy, {no_location()}, 1);
  return build.call(function, build.context.VoidTy, {no_location(), thread}, 2);
}

}  // namespace

Stmt* honour_nowait(const Builder& build, OMPExecutableDirective& directive, DeclContext& owner,
                    bool passes_temporary) {
  const auto* clause = directive.getSingleClause<OMPNowaitClause>();
  if (clause == nullptr) return &directive;
  if (directive.hasClausesOfKind<OMPInReductionClause>()) {
    SmallVector<OMPClause*> others(directive.clauses());
    erase(others, clause);
    build.set_clauses(directive, others);
    return &directive;
  }
  if (passes_temporary || reads_originals_late(directive))
    return build.block({call_task_group(build, "__kmpc_taskgroup"), &directive,
                        call_task_group(build, "__kmpc_end_taskgroup")});
  Expr* argument = argument_of(*clause);
  if (argument == nullptr) return &directive;

  ASTContext& context = build.context;
  VarDecl* waits = build.variable(owner, context.getLogicalOperationType());
  waits->setInit(UnaryOperator::Create(context, argument, UO_LNot, waits->getType(), VK_PRValue, OK_Ordinary,
                                       build.place, false, {}));
  Stmt* declaration = new (context) DeclStmt(DeclGroupRef(waits), build.place, build.place);
  const auto if_it_waits = [&](Stmt* statement) {
    return build.only_if(build.value_of(build.name(*waits)), statement);
  };
  const OpenMPDirectiveKind kind = directive.getDirectiveKind();
  if (isOpenMPWorksharingDirective(kind) && !isOpenMPTargetExecutionDirective(kind))
    return build.block({declaration, &directive,
                        if_it_waits(OMPBarrierDirective::Create(context, build.place, build.place))});
  return build.block({declaration, if_it_waits(call_task_group(build, "__kmpc_taskgroup")), &directive,
                      if_it_waits(call_task_group(build, "__kmpc_end_taskgroup"))});
}

}  // namespace slipway::frontend
