#include "constructs/data.h"

namespace slipway::constructs {

Status enter_data(Plan& plan) {
  if (auto entered = plan.enter(); !entered) return entered;
  for (const mapping::MapItem& item : plan.maps().items)
    if (item.type.has(mapping::MapType::returned) && item.claim != mapping::MapItem::unmapped)
      plan.device().expose(*plan.maps().claims[item.claim].mapping);
  plan.upload();
  return plan.end();
}

Status exit_data(Plan& plan) {
  if (auto found = plan.find(); !found) return found;
  plan.gather_always_from();
  plan.leave(mapping::Table::Release::all);
  plan.download();
  return plan.end();
}

Status update_data(Plan& plan, std::span<const StridedSection> strided) {
  if (auto found = plan.find(); !found) return found;
  plan.gather_updates();
  for (const StridedSection& section : strided) plan.gather_update(section);
  plan.upload();
  plan.download();
  return plan.end();
}

}  // namespace slipway::constructs
