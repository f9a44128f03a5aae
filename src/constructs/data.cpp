#include "constructs/data.h"

namespace slipway::constructs {

Status move_data(Operation& operation) {
  using observe::ConstructKind;
  const ConstructKind kind = operation.reporter().construct().kind;
  Planner& planner = operation.planner();
  Device& device = operation.device();
  const Status planned = kind == ConstructKind::enter_data  ? planner.enter_data()
                         : kind == ConstructKind::exit_data ? planner.exit_data()
                                                            : planner.update();
  if (!planned) return planned;
  const mapping::MapList& maps = operation.plan().maps;
  for (const mapping::MapItem& item : maps.items)
    if (item.type.has(mapping::MapType::returned) && item.claim != mapping::MapItem::unmapped)
      device.expose(*maps.claims[item.claim].mapping);
  return operation.end(device.defers() ? effects_of_data_construct(operation.plan(), device.exposure())
                                       : Effects{});
}

}  // namespace slipway::constructs
