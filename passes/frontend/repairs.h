// Corrections to Clang's syntax tree, for facts that its IR would have lost. The host's and the device's
// compilations both make them, and must agree wherever a kernel's name or parameters change.
#pragma once

#include "passes/frontend/builder.h"

namespace slipway::frontend {

void drop_orphaned_notes(clang::DiagnosticsEngine& engine);

void describe_sections(const Builder& build, clang::OMPTargetUpdateDirective& update);
void mark_device_clause(const Builder& build, clang::OMPExecutableDirective& directive);
void keep_targetsync(const Builder& build, clang::OMPExecutableDirective& directive);
void prepare_conditional_lastprivates(const Builder& build, clang::OMPExecutableDirective& directive);

// These two take the constructs that run a kernel. The first returns whether the host now passes a temporary.
bool share_firstprivates(const Builder& build, clang::OMPExecutableDirective& target);
void map_closure_captures(const Builder& build, clang::OMPExecutableDirective& target);
void expose_instantiation(const Builder& build, clang::LambdaExpr& lambda);
void number_closure(clang::CXXRecordDecl& closure, unsigned earlier_on_its_line);

// Returns what to put in the directive's place. `owner` is the function or region around it.
clang::Stmt* honour_nowait(const Builder& build, clang::OMPExecutableDirective& directive,
                           clang::DeclContext& owner, bool passes_temporary);

}  // namespace slipway::frontend
