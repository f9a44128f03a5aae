// Keeps device(omp_initial_device) apart from no clause at all (OpenMP 5.2 section 1.2.6).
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

}  // namespace slipway::frontend
