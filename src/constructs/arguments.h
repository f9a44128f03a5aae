// Plans what a kernel is given: its parameters, and the private copies that they point to.
#pragma once

#include "constructs/planner.h"

namespace slipway::constructs {

// Before the maps are entered. A reduction's scalars need no mapping and no copies, unless they are on the
// device already or something else in the construct refers to them.
void pass_results_by_value(Planner& planner, const protocol::KernelTraits& traits);
// After the maps are entered.
Status plan_arguments(Planner& planner);

}  // namespace slipway::constructs
