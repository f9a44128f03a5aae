// What lastprivate(conditional:) needs of the syntax tree. The repair plugin does the rest.
#include <clang/Basic/Version.h>

#include "passes/frontend/repairs.h"

namespace slipway::frontend {

using namespace clang;

namespace {

// Clang 19 notes an assignment only if it is evaluated for its address, so `x = e` becomes `*&(x = e)`.
void expose_assignments(const Builder& build, Stmt*& statement, const ValueDecl* variable) {
  if (statement == nullptr) return;
  if (auto* directive = dyn_cast<OMPExecutableDirective>(statement)) {
    Stmt* body = directive->hasAssociatedStmt() && !isa<OMPAtomicDirective>(directive)
                     ? directive->getRawStmt()
                     : nullptr;
    return expose_assignments(build, body, variable);
  }
  for (Stmt*& child : statement->children()) expose_assignments(build, child, variable);
  auto* assignment = dyn_cast<BinaryOperator>(statement);
  if (assignment == nullptr || assignment->getOpcode() != BO_Assign) return;
  const auto* name = dyn_cast<DeclRefExpr>(assignment->getLHS()->IgnoreParens());
  if (name == nullptr || name->getDecl() != variable) return;
  const bool was_value = assignment->isPRValue();
  assignment->setValueKind(VK_LValue);
  Expr* object = build.object_at(build.as_number(build.address_of(assignment)), assignment->getType());
  statement = was_value ? build.value_of(object) : object;
}

}  // namespace

void prepare_conditional_lastprivates(const Builder& build, OMPExecutableDirective& directive) {
  for (const auto* clause : directive.getClausesOfKind<OMPLastprivateClause>()) {
    if (clause->getKind() != OMPC_LASTPRIVATE_conditional) continue;
    Stmt* whole = &directive;
    for (const Stmt* item : clause->children())
      if (const auto* name = dyn_cast<DeclRefExpr>(item); name != nullptr && CLANG_VERSION_MAJOR == 19)
        expose_assignments(build, whole, name->getDecl());
  }
}

}  // namespace slipway::frontend
