// Clang defers some diagnostics of its own device headers. It hides each, as it does in any system header,
// but prints its note after whatever warning came last.
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/SourceManager.h>

#include "passes/frontend/repairs.h"

namespace slipway::frontend {

using namespace clang;

namespace {

class NoteFilter final : public DiagnosticConsumer {
 public:
  explicit NoteFilter(DiagnosticsEngine& engine) : next_(*engine.getClient()), owner_(engine.takeClient()) {
    NumWarnings = next_.getNumWarnings();
    NumErrors = next_.getNumErrors();
  }

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic& diagnostic) override {
    if (diagnostic.getID() == diag::note_used_here && diagnostic.hasSourceManager() &&
        diagnostic.getSourceManager()
            .getFilename(diagnostic.getSourceManager().getExpansionLoc(diagnostic.getLocation()))
            .contains("/__clang_"))
      return;
    DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
    next_.HandleDiagnostic(level, diagnostic);
  }
  void BeginSourceFile(const LangOptions& language, const Preprocessor* preprocessor) override {
    next_.BeginSourceFile(language, preprocessor);
  }
  void EndSourceFile() override { next_.EndSourceFile(); }

 private:
  DiagnosticConsumer& next_;
  std::unique_ptr<DiagnosticConsumer> owner_;
};

}  // namespace

void drop_orphaned_notes(DiagnosticsEngine& engine) { engine.setClient(new NoteFilter(engine)); }

}  // namespace slipway::frontend
