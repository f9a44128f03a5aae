// Two facts that Clang drops on the way to the runtime:
// - That device(omp_initial_device) is not the same as no clause (OpenMP 5.2 section 13.2).
// - The second of init(target, targetsync: ...). Every object has what the first asks for.
#include <clang/Basic/OpenMPKinds.h>

#include "passes/frontend/repairs.h"
#include "protocol/device_clause.h"

namespace slipway::frontend {

using namespace clang;

void mark_device_clause(const Builder& build, OMPExecutableDirective& directive) {
  const OpenMPDirectiveKind kind = directive.getDirectiveKind();
  auto* clause = const_cast<OMPDeviceClause*>(directive.getSingleClause<OMPDeviceClause>());
  if (clause == nullptr || clause->getModifier() == OMPC_DEVICE_ancestor ||
      !(isOpenMPTargetExecutionDirective(kind) || isOpenMPTargetDataManagementDirective(kind)))
    return;
  *clause->children().begin() =
      build.sum(build.as_number(clause->getDevice()), build.number(protocol::device_clause_offset));
}

void keep_targetsync(const Builder& build, OMPExecutableDirective& directive) {
  for (OMPClause* const& clause : directive.clauses())
    if (auto* init = dyn_cast<OMPInitClause>(clause); init != nullptr && init->getIsTargetSync()) {
      OMPInteropInfo types(false, true);
      const_cast<OMPClause*&>(clause) =
          OMPInitClause::Create(build.context, init->getInteropVar(), types, init->getBeginLoc(),
                                init->getLParenLoc(), init->getVarLoc(), init->getEndLoc());
    }
}

}  // namespace slipway::frontend
