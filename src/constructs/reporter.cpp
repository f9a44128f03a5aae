#include "constructs/reporter.h"

namespace slipway::constructs {

using Action = observe::MappingEvent::Action;

void Reporter::copy(const observe::CopyEvent& copy, Plan& plan) const {
  if (copy.direction != observe::Direction::to_host)
    emit(&observe::Listener::copy, copy);
  else if (is_on())
    plan.unreported_downloads.push_back(copy);
}

void Reporter::claims(const mapping::MapList& maps) const {
  if (!is_on()) return;
  for (const mapping::MapItem& item : maps.items) {
    emit(&observe::Listener::argument, observe::ArgumentEvent{item.type.bits(), item.bytes, item.name});
    if (item.is_data() && item.claim == mapping::MapItem::unmapped)
      emit(&observe::Listener::mapping,
           observe::MappingEvent{Action::absent, item.begin, {}, item.bytes, item.name});
  }
  for (const mapping::Claim& claim : maps.claims)
    if (claim.counts || claim.holds) mapping(claim.created ? Action::created : Action::found, *claim.mapping);
}

void Reporter::mapping(Action action, const mapping::Mapping& mapping) const {
  emit(&observe::Listener::mapping,
       observe::MappingEvent{action, mapping.begin, mapping.device, mapping.bytes, mapping.name,
                             mapping.reference_count()});
}

}  // namespace slipway::constructs
