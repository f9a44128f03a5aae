#include "passes/frontend/variable_uses.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/SmallPtrSet.h>

namespace slipway::frontend {

using namespace clang;

namespace {

class Finder {
 public:
  explicit Finder(const VarDecl& variable) : variable_(variable) {}

  // `is_set` says whether every path here has assigned the variable. The result says so of the paths that
  // leave.
  bool walk(const Stmt* statement, bool is_set) {
    if (statement == nullptr) return is_set;
    if (const auto* directive = dyn_cast<OMPExecutableDirective>(statement))
      return walk_directive(*directive, is_set), is_set;
    // The other form names the variant that one compilation chose.
    if (const auto* pseudo = dyn_cast<PseudoObjectExpr>(statement))
      return walk(pseudo->getSyntacticForm(), is_set);
    if (const auto* branch = dyn_cast<IfStmt>(statement)) {
      is_set = walk(branch->getCond(),
                    walk(branch->getConditionVariableDeclStmt(), walk(branch->getInit(), is_set)));
      const bool by_then = walk(branch->getThen(), is_set);
      return walk(branch->getElse(), is_set) && by_then;
    }
    if (const auto* loop = dyn_cast<ForStmt>(statement)) {
      is_set = walk(loop->getCond(), walk(loop->getInit(), is_set));
      walk(loop->getInc(), walk(loop->getBody(), is_set));
      return is_set;
    }
    if (const auto* expression = dyn_cast<Expr>(statement))
      if (const auto after = walk_access(*expression, is_set)) return *after;
    if (const auto* call = dyn_cast<CallExpr>(statement)) note_call(call->getDirectCallee());
    if (const auto* construction = dyn_cast<CXXConstructExpr>(statement))
      note_call(construction->getConstructor());
    uses.has_atomic |= isa<AtomicExpr>(statement);

    bool after = is_set;
    for (const Stmt* child : statement->children()) after = walk(child, after);
    const auto* operation = dyn_cast<BinaryOperator>(statement);
    const bool runs_all = isa<CompoundStmt, DeclStmt, ParenExpr, CastExpr, FullExpr, DoStmt>(statement) ||
                          (operation != nullptr && !operation->isLogicalOp());
    return runs_all ? after : is_set;
  }

  VariableUses uses;

 private:
  // Whether the expression is the variable or a part of it. The subscripts on the way are walked.
  bool is_part(const Expr* expression, bool is_set) {
    expression = expression->IgnoreParens();
    if (const auto* member = dyn_cast<MemberExpr>(expression))
      return !member->isArrow() && is_part(member->getBase(), is_set);
    if (const auto* element = dyn_cast<ArraySubscriptExpr>(expression)) {
      const Expr* array = element->getBase()->IgnoreParenImpCasts();
      if (!array->getType()->isArrayType() || !is_part(array, is_set)) return false;
      walk(element->getIdx(), is_set);
      return true;
    }
    const auto* name = dyn_cast<DeclRefExpr>(expression);
    return name != nullptr && name->getDecl()->getCanonicalDecl() == variable_.getCanonicalDecl();
  }

  void note_read(bool is_set) {
    uses.is_read_unassigned |= !is_set;
    uses.is_atomic |= !is_set && is_in_atomic_;
  }

  // Empty if the expression does not itself touch the variable.
  std::optional<bool> walk_access(const Expr& expression, bool is_set) {
    const auto* cast = dyn_cast<ImplicitCastExpr>(&expression);
    const auto* unary = dyn_cast<UnaryOperator>(&expression);
    const auto* binary = dyn_cast<BinaryOperator>(&expression);
    if (binary != nullptr && binary->isAssignmentOp() && is_part(binary->getLHS(), is_set)) {
      is_set = walk(binary->getRHS(), is_set);
      uses.is_assigned = true;
      if (binary->isCompoundAssignmentOp() || is_in_atomic_) note_read(is_set);
      return is_set || binary->getOpcode() == BO_Assign;
    }
    if (unary != nullptr && unary->isIncrementDecrementOp() && is_part(unary->getSubExpr(), is_set)) {
      uses.is_assigned = true;
    } else if (cast != nullptr && cast->getCastKind() == CK_LValueToRValue &&
               is_part(cast->getSubExpr(), is_set)) {
    } else if (cast != nullptr && cast->getCastKind() == CK_NoOp && is_part(cast->getSubExpr(), is_set)) {
      uses.escapes = true;
      uses.escapes_for_writing |= !cast->getType().isConstQualified();
    } else if (is_part(&expression, is_set)) {
      uses.escapes = true;
      uses.escapes_for_writing |= !expression.getType().isConstQualified();
    } else {
      return {};
    }
    note_read(is_set);
    return is_set;
  }

  void walk_directive(const OMPExecutableDirective& directive, bool is_set) {
    const OpenMPDirectiveKind kind = directive.getDirectiveKind();
    const bool is_atomic = isa<OMPAtomicDirective>(directive);
    uses.has_atomic |= is_atomic;
    uses.has_barrier |=
        isa<OMPBarrierDirective, OMPOrderedDirective>(directive) || isOpenMPWorksharingDirective(kind);
    uses.has_exclusion |=
        isa<OMPCriticalDirective, OMPFlushDirective>(directive) ||
        any_of(directive.clauses(), llvm::IsaPred<OMPSeqCstClause, OMPAcqRelClause, OMPAcquireClause>);
    for (const OMPClause* clause : directive.clauses())
      if (isa<OMPReductionClause, OMPLastprivateClause, OMPLinearClause>(clause))
        for (const Stmt* item : clause->children())
          if (is_part(cast<Expr>(item), is_set)) uses.is_assigned = true;
    if (!directive.hasAssociatedStmt()) return;
    const bool was_in_atomic = std::exchange(is_in_atomic_, is_atomic);
    walk(directive.getRawStmt(), is_set);
    is_in_atomic_ = was_in_atomic;
  }

  // The libraries' own functions differ between host and device, so only their names count.
  void note_call(const FunctionDecl* callee) {
    if (callee == nullptr || callee->isTrivial()) return;
    if (const FunctionDecl* pattern = callee->getTemplateInstantiationPattern()) callee = pattern;
    if (!seen_.insert(callee->getCanonicalDecl()).second) return;
    const std::string name = callee->getNameAsString();
    if (callee->getBuiltinID() != 0 ||
        variable_.getASTContext().getSourceManager().isInSystemHeader(callee->getLocation())) {
      uses.has_exclusion |= name.starts_with("omp_") && name.ends_with("_lock");
      uses.has_atomic |= name.starts_with("__sync_") || name.starts_with("atomic");
    } else if (const Stmt* body = callee->getBody()) {
      walk(body, true);
    } else {
      uses.has_unseen_call = true;
    }
  }

  const VarDecl& variable_;
  bool is_in_atomic_ = false;
  llvm::SmallPtrSet<const FunctionDecl*, 8> seen_;
};

}  // namespace

VariableUses find_uses(const Stmt& body, const VarDecl& variable) {
  Finder finder(variable);
  finder.walk(&body, false);
  return finder.uses;
}

}  // namespace slipway::frontend
