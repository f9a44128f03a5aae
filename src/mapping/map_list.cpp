#include "mapping/map_list.h"

#include <cstring>

namespace slipway::mapping {

HostAddress MapItem::section_base() const {
  HostAddress pointee = base;
  if (has_pointer()) std::memcpy(static_cast<void*>(&pointee), base, sizeof pointee);
  return pointee;
}

void MapList::add(const MapItem& item, Mapper mapper) {
  items.push_back(item);
  if (mapper == nullptr || item.bytes == 0) return;

  // The item stays to name the kernel's parameter and to be checked for presence. The mapper maps the data.
  items.back().bytes = 0;
  container_ = last_member_ = items.size() - 1;
  inherited_modifiers_ =
      item.type.bits() & (MapType::always | MapType::remove | MapType::hold | MapType::close);
  const std::uint32_t passed = item.type.bits() & ~(MapType::returned | MapType::present);
  const auto expand = [&](HostAddress begin, std::size_t bytes) {
    mapper(this, item.strides != nullptr ? begin : item.base, begin, static_cast<std::int64_t>(bytes), passed,
           item.name);
  };
  if (item.strides == nullptr) return expand(item.begin, item.bytes);
  // The runs must lie in one mapping.
  items.back() = {item.base, item.begin, item.bytes, item.name,
                  item.type.bits() & ~(MapType::to | MapType::from)};
  item.strides->for_each_run(item.begin, expand);
}

// A mapper reports each element of an array, and each member of each element. Folding those that add nothing
// keeps the list at about one item for each pointer.
void MapList::add_component(MapItem component) {
  // The kernel has no parameter for a component, whatever the mapper says.
  component.type = (component.type.bits() & ~(MapType::implicit | MapType::parameter)) | inherited_modifiers_;
  if (!component.has_pointer() && component.is_data()) {
    const MapItem& container = items[container_];
    MapItem& member = items[last_member_];
    if (container.bytes == 0 || component.begin < container.begin ||
        component.begin + component.bytes > container.begin + container.bytes) {
      container_ = items.size();
    } else if (!component.type.has(MapType::to | MapType::from)) {
      return;
    } else if (last_member_ != container_ && member.type.bits() == component.type.bits() &&
               member.begin + member.bytes == component.begin) {
      member.bytes += component.bytes;
      return;
    }
    last_member_ = items.size();
  }
  items.push_back(component);
}

void MapList::clear() {
  items.clear();
  by_address.clear();
  claims.clear();
}

}  // namespace slipway::mapping
