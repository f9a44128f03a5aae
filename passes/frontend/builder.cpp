#include "passes/frontend/builder.h"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/DeclOpenMP.h>

// A directive has room for only the clauses that it was made with. These two reach the members that make
// more.
namespace slipway::frontend {
struct DirectiveAccess : clang::OMPExecutableDirective {
  static clang::OMPChildren*& children_of(OMPExecutableDirective& directive) {
    return directive.*&DirectiveAccess::Data;
  }
};
}  // namespace slipway::frontend

template <>
class clang::OMPDeclarativeDirective<slipway::frontend::DirectiveAccess> {
 public:
  static OMPChildren* copy(ASTContext& context, OMPChildren& old, ArrayRef<OMPClause*> clauses) {
    const unsigned helpers = old.getNumChildren();
    void* memory =
        context.Allocate(OMPChildren::size(clauses.size(), true, helpers), alignof(std::max_align_t));
    OMPChildren* larger = OMPChildren::Create(memory, clauses, old.getAssociatedStmt(), helpers);
    llvm::copy(old.getChildren(), larger->getChildren().begin());
    return larger;
  }
};

namespace slipway::frontend {

using namespace clang;

Expr* Builder::convert(Expr* value, QualType type, CastKind kind) const {
  return ImplicitCastExpr::Create(context, type, kind, value, nullptr, VK_PRValue, {});
}

Expr* Builder::number(std::int64_t value) const {
  return IntegerLiteral::Create(context, llvm::APInt(64, value, true), context.LongTy, place);
}

Expr* Builder::value_of(Expr* object) const {
  if (object->getType()->isArrayType())
    return convert(object, context.getArrayDecayedType(object->getType()), CK_ArrayToPointerDecay);
  return object->isGLValue() ? convert(object, object->getType().getUnqualifiedType(), CK_LValueToRValue)
                             : object;
}

Expr* Builder::as_number(Expr* value) const {
  value = value_of(value);
  return convert(value, context.LongTy,
                 value->getType()->isPointerType() ? CK_PointerToIntegral : CK_IntegralCast);
}

Expr* Builder::size_of(QualType type) const {
  return as_number(new (context) UnaryExprOrTypeTraitExpr(
      UETT_SizeOf, context.getTrivialTypeSourceInfo(type, place), context.getSizeType(), place, place));
}

Expr* Builder::sum(Expr* a, Expr* b) const {
  return BinaryOperator::Create(context, a, b, BO_Add, context.LongTy, VK_PRValue, OK_Ordinary, place, {});
}

Expr* Builder::address_of(Expr* object) const {
  return UnaryOperator::Create(context, object, UO_AddrOf, context.getPointerType(object->getType()),
                               VK_PRValue, OK_Ordinary, place, false, {});
}

Expr* Builder::object_at(Expr* address, QualType type) const {
  return UnaryOperator::Create(context, convert(address, context.getPointerType(type), CK_IntegralToPointer),
                               UO_Deref, type, VK_LValue, OK_Ordinary, place, false, {});
}

Expr* Builder::call(StringRef name, QualType result, ArrayRef<Expr*> arguments, std::size_t fixed) const {
  SmallVector<QualType> types;
  for (const Expr* argument : arguments.take_front(fixed)) types.push_back(argument->getType());
  FunctionProtoType::ExtProtoInfo details;
  details.Variadic = arguments.size() > fixed;
  const QualType type = context.getFunctionType(result, types, details);
  DeclContext* owner = context.getTranslationUnitDecl();
  if (context.getLangOpts().CPlusPlus)
    owner = LinkageSpecDecl::Create(context, owner, place, place, LinkageSpecLanguageIDs::C, false);
  FunctionDecl* function = FunctionDecl::Create(context, owner, place, place, &context.Idents.get(name), type,
                                                context.getTrivialTypeSourceInfo(type, place), SC_Extern);
  SmallVector<ParmVarDecl*> parameters;
  for (const QualType each : types)
    parameters.push_back(
        ParmVarDecl::Create(context, function, place, place, nullptr, each, nullptr, SC_None, nullptr));
  function->setParams(parameters);
  function->setImplicit();
  Expr* callee = DeclRefExpr::Create(context, {}, {}, function, false, place, type, VK_LValue);
  return CallExpr::Create(context, convert(callee, context.getPointerType(type), CK_FunctionToPointerDecay),
                          arguments, result, VK_PRValue, place, {});
}

VarDecl* Builder::variable(DeclContext& owner, QualType type) const {
  VarDecl* made = VarDecl::Create(context, &owner, place, place, &context.Idents.get("__slipway_variable"),
                                  type, context.getTrivialTypeSourceInfo(type, place), SC_None);
  made->setImplicit();
  made->setIsUsed();
  return made;
}

Expr* Builder::name(VarDecl& variable) const {
  return DeclRefExpr::Create(context, {}, {}, &variable, false, place, variable.getType(), VK_LValue);
}

Stmt* Builder::block(ArrayRef<Stmt*> statements) const {
  return CompoundStmt::Create(context, statements, {}, place, place);
}

Stmt* Builder::only_if(Expr* condition, Stmt* statement) const {
  return IfStmt::Create(context, place, IfStatementKind::Ordinary, nullptr, nullptr, condition, place, place,
                        statement);
}

Component Builder::inert_base() const {
  return Component(object_at(number(0), context.CharTy),
                   variable(*context.getTranslationUnitDecl(), context.CharTy), false);
}

void Builder::refuse(SourceLocation where, StringRef reason) const {
  DiagnosticsEngine& diagnostics = context.getDiagnostics();
  diagnostics.Report(where, diagnostics.getCustomDiagID(DiagnosticsEngine::Error, "%0")) << reason;
}

void Builder::set_clauses(OMPExecutableDirective& directive, ArrayRef<OMPClause*> clauses) const {
  OMPChildren*& children = DirectiveAccess::children_of(directive);
  children = OMPDeclarativeDirective<DirectiveAccess>::copy(context, *children, clauses);
}

}  // namespace slipway::frontend
