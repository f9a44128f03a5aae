// A variable that is firstprivate to `target`, as every unlisted scalar is, has one copy for the whole
// region, which its teams and threads share (OpenMP 5.2 sections 5.1.1 and 5.8.7). Clang gives each its own.
// Where they could tell the difference, they get the one copy in device memory.
//
// They cannot tell without synchronisation, nor if each always writes the variable before reading it. Those
// are races at worst, and common ones: a temporary that is declared outside its loop. Such variables stay in
// registers.
#include "passes/frontend/repairs.h"
#include "passes/frontend/variable_uses.h"

namespace slipway::frontend {

using namespace clang;
using namespace llvm::omp;

namespace {

bool has_teams(const OMPExecutableDirective& target) {
  const auto* inner = dyn_cast<OMPExecutableDirective>(target.getRawStmt()->IgnoreContainers());
  return isOpenMPTeamsDirective(target.getDirectiveKind()) ||
         (inner != nullptr && isOpenMPTeamsDirective(inner->getDirectiveKind()));
}

// Within one team, the pass plugin sees to the variables that a region captures by reference.
bool needs_one_copy(const OMPExecutableDirective& target, const VarDecl& variable) {
  const bool is_league = has_teams(target);
  if (!is_league && !isOpenMPParallelDirective(target.getDirectiveKind())) return false;
  const VariableUses uses = find_uses(*target.getRawStmt(), variable);
  // The pass plugin would have to assume the worst of this, and would slow the kernel down.
  if (!variable.getType()->isScalarType() && uses.escapes && uses.has_unseen_call) return true;
  if (!uses.is_read_unassigned || !(uses.is_assigned || uses.escapes_for_writing)) return false;
  return uses.is_atomic || uses.has_exclusion || (uses.has_barrier && !is_league) ||
         (uses.escapes_for_writing && (uses.has_atomic || uses.has_unseen_call));
}

// Returns whether the kernel took the variable by value until now.
bool capture_by_reference(const Builder& build, OMPExecutableDirective& target, const VarDecl& variable) {
  bool has_changed = false;
  auto* outermost = const_cast<CapturedStmt*>(target.getCapturedStmt(OMPD_target));
  for (CapturedStmt* region = outermost; region != nullptr;
       region = dyn_cast<CapturedStmt>(region->getCapturedStmt()))
    for (auto [capture, field, initialiser] :
         zip(region->captures(), region->getCapturedRecordDecl()->fields(), region->capture_inits())) {
      if (!capture.capturesVariableByCopy() ||
          capture.getCapturedVar()->getCanonicalDecl() != variable.getCanonicalDecl())
        continue;
      has_changed = true;
      capture = {capture.getLocation(), CapturedStmt::VCK_ByRef, capture.getCapturedVar()};
      initialiser = initialiser->IgnoreImpCasts();
      const QualType type = initialiser->getType();
      field->setType(build.context.getLValueReferenceType(type));
      // The host maps a temporary, which also serves if the region runs there.
      if (region == outermost)
        initialiser =
            new (build.context) CompoundLiteralExpr(build.place, build.context.getTrivialTypeSourceInfo(type),
                                                    type, VK_LValue, build.value_of(initialiser), false);
    }
  return has_changed;
}

}  // namespace

bool share_firstprivates(const Builder& build, OMPExecutableDirective& target) {
  bool passes_temporary = false;
  if (target.hasClausesOfKind<OMPXBareClause>()) return false;
  SmallVector<OMPClause*> clauses(target.clauses());
  for (OMPClause*& each : clauses) {
    // On a combined construct, a clause that the program wrote applies to the teams or threads too.
    auto* clause = dyn_cast<OMPFirstprivateClause>(each);
    if (clause == nullptr || !(clause->isImplicit() || target.getDirectiveKind() == OMPD_target)) continue;
    SmallVector<Expr*> items;
    SmallVector<Expr*> copies;
    SmallVector<Expr*> initialisers;
    for (const auto& [item, copy, initialiser] :
         zip(llvm::make_range(clause->varlist_begin(), clause->varlist_end()), clause->private_copies(),
             clause->inits())) {
      const auto* name = dyn_cast<DeclRefExpr>(item);
      const auto* variable = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
      const QualType type = item->getType();
      if (variable != nullptr && !type->isPointerType() && !type->isVariablyModifiedType() &&
          type.isTriviallyCopyableType(build.context) && needs_one_copy(target, *variable)) {
        // Where it goes by reference already, the clause has the library make the one copy.
        const bool has_changed = capture_by_reference(build, target, *variable);
        passes_temporary |= has_changed;
        if (has_changed || build.context.getLangOpts().OpenMPIsTargetDevice) continue;
      }
      items.push_back(item);
      copies.push_back(copy);
      initialisers.push_back(initialiser);
    }
    if (items.size() < clause->varlist_size())
      each = OMPFirstprivateClause::Create(build.context, clause->getBeginLoc(), clause->getLParenLoc(),
                                           clause->getEndLoc(), items, copies, initialisers,
                                           clause->getPreInitStmt());
  }
  if (!equal(clauses, target.clauses())) build.set_clauses(target, clauses);
  return passes_temporary;
}

}  // namespace slipway::frontend
