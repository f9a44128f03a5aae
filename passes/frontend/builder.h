// Makes the pieces of syntax tree that repairs need, as Sema would have left them.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>
#include <clang/AST/StmtOpenMP.h>

namespace slipway::frontend {

using Component = clang::OMPClauseMappableExprCommon::MappableComponent;

class Builder {
 public:
  Builder(clang::ASTContext& context, clang::SourceLocation place) : context(context), place(place) {}

  clang::Expr* number(std::int64_t value) const;
  // Any integer or pointer, as a 64-bit number.
  clang::Expr* as_number(clang::Expr* value) const;
  clang::Expr* size_of(clang::QualType type) const;
  clang::Expr* sum(clang::Expr* a, clang::Expr* b) const;
  clang::Expr* address_of(clang::Expr* object) const;
  clang::Expr* object_at(clang::Expr* address, clang::QualType type) const;
  clang::Expr* value_of(clang::Expr* object) const;
  // Of a C function whose parameters have the types of the first `fixed` arguments. Any others follow an
  // ellipsis.
  clang::Expr* call(llvm::StringRef name, clang::QualType result, llvm::ArrayRef<clang::Expr*> arguments,
                    std::size_t fixed) const;

  clang::VarDecl* variable(clang::DeclContext& owner, clang::QualType type) const;
  clang::Expr* name(clang::VarDecl& variable) const;
  clang::Stmt* block(llvm::ArrayRef<clang::Stmt*> statements) const;
  clang::Stmt* only_if(clang::Expr* condition, clang::Stmt* statement) const;

  // What stands below a map item in its list of components, where Clang must make nothing of it.
  [[nodiscard]] Component inert_base() const;
  void set_clauses(clang::OMPExecutableDirective& directive, llvm::ArrayRef<clang::OMPClause*> clauses) const;
  // For what cannot be repaired. The reason ends with a rewrite that works.
  void refuse(clang::SourceLocation where, llvm::StringRef reason) const;

  clang::ASTContext& context;
  clang::SourceLocation place;

 private:
  clang::Expr* convert(clang::Expr* value, clang::QualType type, clang::CastKind kind) const;
};

}  // namespace slipway::frontend
