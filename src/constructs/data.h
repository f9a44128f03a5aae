// The constructs that only move data. Each takes a plan whose map list is filled.
#pragma once

#include "constructs/plan.h"

namespace slipway::constructs {

Status enter_data(Plan& plan);
Status exit_data(Plan& plan);
Status update_data(Plan& plan, std::span<const StridedSection> strided);

}  // namespace slipway::constructs
