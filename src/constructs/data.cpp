#include "constructs/data.h"

namespace slipway::constructs {

Status enter_data(Plan& plan) {
  if (auto entered = plan.enter(); !entered) return entered;
  plan.upload();
  return plan.wait();
}

Status exit_data(Plan& plan) {
  if (auto found = plan.find(); !found) return found;
  plan.gather_always_from();
  plan.leave(mapping::Table::Release::all);
  plan.download();
  return plan.wait();
}

Status update_data(Plan& plan, std::span<const StridedSection> strided) {
  if (auto found = plan.find(); !found) return found;
  plan.gather_updates();
  for (const StridedSection& section : strided) plan.gather_update(section);
  plan.upload();
  plan.download();
  return plan.wait();
}

}  // namespace slipway::constructs
