// When a closure goes to the device, the object that its `this` points to is mapped, and its pointers and
// references are translated (OpenMP 5.2 section 5.8.3). Clang gets `this` wrong, and overlooks closures
// inside closures.
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Basic/Version.h>

#include "passes/frontend/repairs.h"
#include "protocol/map_items.h"

namespace slipway::frontend {

using namespace clang;
using protocol::ItemTag;

namespace {

struct Capture {
  std::uint64_t offset;
  ItemTag tag;
  QualType object;
};

const CXXRecordDecl* as_closure(QualType type) {
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record != nullptr && record->isLambda() ? record : nullptr;
}

void collect(const ASTContext& context, const CXXRecordDecl& closure, std::uint64_t start, bool is_nested,
             SmallVectorImpl<Capture>& captures) {
  for (const auto& [capture, field] : zip(closure.captures(), closure.fields())) {
    const std::uint64_t offset = start + context.getFieldOffset(field) / CHAR_BIT;
    const QualType type = field->getType();
    if (capture.getCaptureKind() == LCK_This)
      captures.push_back({offset, ItemTag::captured_object, type->getPointeeType()});
    else if (const CXXRecordDecl* inner = as_closure(type))
      collect(context, *inner, offset, true, captures);
    else if (is_nested && (type->isObjectPointerType() || type->isReferenceType()))
      captures.push_back({offset, ItemTag::captured_pointer, context.CharTy});
  }
}

OMPClause* map_clause(const Builder& build, Expr* closure, const Capture& capture) {
  const auto offset = static_cast<std::int64_t>(capture.offset | protocol::tag_bits(capture.tag));
  Expr* item = build.object_at(build.sum(build.as_number(build.address_of(closure)), build.number(offset)),
                               capture.object);
  const Component base = build.inert_base();
  const OMPClauseMappableExprCommon::MappableExprComponentList components{Component(item, nullptr, false),
                                                                          base};
  const CXXRecordDecl* record = capture.object->getAsCXXRecordDecl();
  const bool may_change =
      record != nullptr && (!capture.object.isConstQualified() || record->hasMutableFields());
  return OMPMapClause::Create(build.context, {build.place, build.place, build.place}, closure,
                              base.getAssociatedDeclaration(), components, {nullptr}, nullptr, {}, {}, {}, {},
                              may_change ? OMPC_MAP_tofrom : OMPC_MAP_to, false, build.place);
}

// In a region that has a `this` of its own, Clang stores that one in every closure, whichever object the
// closure was made for. It knows a closure by its variable's type, which the device's compilation needs only
// for its size.
void hide_from_clang(ASTContext& context, VarDecl& variable) {
  const QualType array = context.getConstantArrayType(
      variable.getType().getNonReferenceType(), llvm::APInt(32, 1), nullptr, ArraySizeModifier::Normal, 0);
  variable.setType(variable.getType()->isReferenceType() ? context.getLValueReferenceType(array) : array);
}

bool has_kernel(const Stmt* statement) {
  const auto* directive = dyn_cast_or_null<OMPExecutableDirective>(statement);
  if (directive != nullptr && isOpenMPTargetExecutionDirective(directive->getDirectiveKind())) return true;
  if (directive != nullptr) return directive->hasAssociatedStmt() && has_kernel(directive->getRawStmt());
  return statement != nullptr && any_of(statement->children(), has_kernel);
}

}  // namespace

// Clang 22 looks for a lambda's kernels in the function around it. There it finds a generic lambda's
// template, which it cannot compile. Calls take their bodies from the call operator, so the expression's own
// body is free to change.
void expose_instantiation(const Builder& build, LambdaExpr& lambda) {
  if (CLANG_VERSION_MAJOR == 19 || !lambda.isGenericLambda() || !has_kernel(lambda.getBody())) return;
  SmallVector<Stmt*> bodies;
  for (const FunctionDecl* each : lambda.getDependentCallOperator()->specializations())
    if (each->hasBody()) bodies.push_back(each->getBody());
  if (bodies.size() == 1) *std::next(lambda.children().begin(), lambda.capture_size()) = bodies.front();
  if (bodies.size() > 1)
    build.refuse(
        lambda.getBeginLoc(),
        "Clang 22 cannot compile a target region in a generic lambda for several types; make the lambda a "
        "function template");
}

void map_closure_captures(const Builder& build, OMPExecutableDirective& target) {
  const CapturedStmt& region = *target.getCapturedStmt(llvm::omp::OMPD_target);
  // Map clauses are evaluated outside the task around the region, as that task's own captures are.
  const CapturedStmt& task = *target.getCapturedStmt(llvm::omp::OMPD_task);
  const bool has_own_this =
      any_of(region.captures(), [](const auto& capture) { return capture.capturesThis(); });
  SmallVector<OMPClause*> clauses(target.clauses());
  for (const auto& [capture, initialiser] : zip(task.captures(), task.capture_inits())) {
    const CXXRecordDecl* closure = capture.capturesVariable() ? as_closure(initialiser->getType()) : nullptr;
    if (closure == nullptr || !region.capturesVariable(capture.getCapturedVar())) continue;
    SmallVector<Capture> captures;
    collect(build.context, *closure, 0, false, captures);
    for (const Capture& each : captures) clauses.push_back(map_clause(build, initialiser, each));
    VarDecl& variable = *capture.getCapturedVar();
    if (has_own_this && build.context.getLangOpts().OpenMPIsTargetDevice &&
        as_closure(variable.getType().getNonReferenceType()) != nullptr &&
        any_of(closure->captures(), [](const LambdaCapture& each) { return each.capturesThis(); }))
      hide_from_clang(build.context, variable);
  }
  if (clauses.size() > target.getNumClauses()) build.set_clauses(target, clauses);
}

// A kernel is named after the function that holds it, with its template arguments. Clang numbers a closure
// that no other file can see when it first needs its name, and the host's compilation needs them in another
// order.
void number_closure(CXXRecordDecl& closure, unsigned earlier_on_its_line) {
  constexpr unsigned most_on_a_line = 1000;
  CXXRecordDecl::LambdaNumbering numbering = closure.getLambdaNumbering();
  const unsigned line =
      closure.getASTContext().getSourceManager().getExpansionLineNumber(closure.getLocation());
  numbering.ManglingNumber = line * most_on_a_line + earlier_on_its_line + 1;
  numbering.HasKnownInternalLinkage = true;
  closure.setLambdaNumbering(numbering);
}

}  // namespace slipway::frontend
