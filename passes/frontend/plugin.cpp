// The Clang plugin that repairs each function's syntax tree before code is generated from it. The wrappers
// always load it.
#include <clang/AST/ASTMutationListener.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Sema/SemaConsumer.h>

#include "passes/frontend/repairs.h"
#include "protocol/driver.h"

namespace slipway::frontend {
namespace {

using namespace clang;

class Repairer final : public SemaConsumer, public ASTMutationListener {
 public:
  // In CUDA mode the code generator leaves every local on the stack, for the repair plugin to share. It reads
  // the option once, between these two calls. Sema would reject valid programs under it.
  void Initialize(ASTContext& context) override {
    context_ = &context;
    if (language().OpenMPIsTargetDevice) drop_orphaned_notes(context.getDiagnostics());
    was_in_cuda_mode_ = language().OpenMPCUDAMode;
    language().OpenMPCUDAMode = true;
  }
  void InitializeSema(Sema&) override { language().OpenMPCUDAMode = was_in_cuda_mode_; }
  ASTMutationListener* GetASTMutationListener() override { return this; }

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl* declaration : group) visit(*declaration);
    return true;
  }
  void HandleInlineFunctionDefinition(FunctionDecl* function) override { visit(*function); }

  // This is before any template is instantiated with the closure, and so before its name can be needed.
  void CompletedTagDefinition(const TagDecl* tag) override {
    const auto* closure = dyn_cast<CXXRecordDecl>(tag);
    if (!is_on() || closure == nullptr || !closure->isLambda() || closure->isDependentContext() ||
        closure->getLambdaManglingNumber() != 0)
      return;
    const unsigned line = context_->getSourceManager().getExpansionLineNumber(closure->getLocation());
    const Decl* owner = const_cast<DeclContext*>(closure->getDeclContext())->getNonClosureAncestor();
    number_closure(const_cast<CXXRecordDecl&>(*closure),
                   closures_on_line_[{owner->getCanonicalDecl(), line}]++);
  }

 private:
  [[nodiscard]] LangOptions& language() const { return const_cast<LangOptions&>(context_->getLangOpts()); }
  [[nodiscard]] bool is_on() const {
    return language().OpenMP != 0 && !language().OpenMPSimd && !context_->getDiagnostics().hasErrorOccurred();
  }

  // A template is repaired in each of its instantiations, which come here too.
  void visit(Decl& declaration) {
    if (!is_on() || declaration.isFromASTFile() || declaration.isTemplated()) return;
    if (const auto* mark = declaration.getAttr<OMPDeclareTargetDeclAttr>())
      refuse_without_device(mark->getRange().getBegin());
    if (auto* function = dyn_cast<FunctionDecl>(&declaration)) {
      Stmt* body = function->doesThisDeclarationHaveABody() ? function->getBody() : nullptr;
      visit(body, *function);
      if (const auto* constructor = dyn_cast<CXXConstructorDecl>(function))
        for (const CXXCtorInitializer* member : constructor->inits())
          visit_initialiser(member->getInit(), declaration);
    } else if (auto* variable = dyn_cast<VarDecl>(&declaration)) {
      visit_initialiser(variable->getInit(), declaration);
    } else if (auto* field = dyn_cast<FieldDecl>(&declaration)) {
      visit_initialiser(field->getInClassInitializer(), declaration);
    } else if (auto* scope = dyn_cast<DeclContext>(&declaration)) {
      for (Decl* inner : scope->noload_decls()) visit(*inner);
    }
  }

  void refuse_without_device(SourceLocation place) const {
    if (refusal_ == nullptr || !is_on() || place.isInvalid() ||
        context_->getSourceManager().isInSystemHeader(place))
      return;
    Builder(*context_, place).refuse(place, "this needs a device");
    llvm::errs() << refusal_ << '\n';
  }

  // It may hold a lambda.
  void visit_initialiser(Stmt* initialiser, Decl& declaration) {
    visit(initialiser, *declaration.getDeclContext());
  }

  void visit(Stmt*& statement, DeclContext& owner) {
    if (statement == nullptr) return;
    if (auto* lambda = dyn_cast<LambdaExpr>(statement)) {
      for (Expr* capture : lambda->capture_inits()) visit_initialiser(capture, *lambda->getLambdaClass());
      expose_instantiation(Builder(*context_, lambda->getBeginLoc()), *lambda);
      return visit(*lambda->getCallOperator());
    }
    if (auto* region = dyn_cast<CapturedStmt>(statement)) {
      // The body follows the captures, and is also named by the region's declaration.
      Stmt*& body = *reinterpret_cast<Stmt**>(region->capture_init_end());
      visit(body, *region->getCapturedDecl());
      return region->getCapturedDecl()->setBody(body);
    }
    auto* directive = dyn_cast<OMPExecutableDirective>(statement);
    if (directive != nullptr && !repaired_.insert(directive).second) return;
    for (Stmt*& child : statement->children()) visit(child, owner);
    if (directive != nullptr) statement = repair(*directive, owner);
    if (auto* declarations = dyn_cast<DeclStmt>(statement);
        declarations != nullptr && isa<CapturedDecl>(owner))
      for (Decl* declaration : declarations->decls()) keep_effects(*declaration);
  }

  // Clang makes a kernel SPMD in spite of a variable that nothing uses, and every thread then initialises it.
  void keep_effects(Decl& declaration) const {
    if (auto* variable = dyn_cast<VarDecl>(&declaration);
        variable != nullptr && variable->hasInit() && variable->getInit()->HasSideEffects(*context_))
      variable->setIsUsed();
  }

  Stmt* repair(OMPExecutableDirective& directive, DeclContext& owner) {
    const Builder build(*context_, directive.getBeginLoc());
    if (const OpenMPDirectiveKind kind = directive.getDirectiveKind();
        isOpenMPTargetExecutionDirective(kind) || isOpenMPTargetDataManagementDirective(kind))
      refuse_without_device(directive.getBeginLoc());
    prepare_conditional_lastprivates(build, directive);
    mark_device_clause(build, directive);
    keep_targetsync(build, directive);
    if (auto* update = dyn_cast<OMPTargetUpdateDirective>(&directive)) describe_sections(build, *update);
    bool passes_temporary = false;
    if (isOpenMPTargetExecutionDirective(directive.getDirectiveKind())) {
      passes_temporary = share_firstprivates(build, directive);
      map_closure_captures(build, directive);
    }
    return honour_nowait(build, directive, owner, passes_temporary);
  }

  const char* const refusal_ = std::getenv(protocol::refusal_variable);
  ASTContext* context_ = nullptr;
  bool was_in_cuda_mode_ = false;
  llvm::DenseSet<const Stmt*> repaired_;
  llvm::DenseMap<std::pair<const Decl*, unsigned>, unsigned> closures_on_line_;
};

class Action final : public PluginASTAction {
 public:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance&, StringRef) override {
    return std::make_unique<Repairer>();
  }
  bool ParseArgs(const CompilerInstance&, const std::vector<std::string>&) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const FrontendPluginRegistry::Add<Action> registration("slipway",
                                                       "Repairs Clang's handling of OpenMP constructs");

}  // namespace
}  // namespace slipway::frontend
