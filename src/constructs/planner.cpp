#include "constructs/planner.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "constructs/explain.h"

namespace slipway::constructs {
namespace {

using mapping::Claim;
using mapping::MapItem;
using mapping::Mapping;
using mapping::MapType;
using observe::Direction;

// Sharing a block saves trips to the pool and lets copies merge. The limits bound what one survivor can hold.
constexpr std::size_t largest_grouped_bytes = 16 * kib;
constexpr std::size_t largest_group_bytes = 128 * kib;
constexpr std::size_t full_alignment = 256;

// Where in its block a range goes, so that the struct or array around it is aligned as on the host.
std::size_t alignment_padding(HostAddress base, HostAddress begin) {
  if (base == begin) return 0;
  const std::size_t base_alignment = std::size_t{1} << std::countr_zero(bits(base) | full_alignment);
  return bits(begin) % std::max(base_alignment, alignof(std::max_align_t));
}

}  // namespace

std::size_t alignment_for(std::size_t bytes) {
  return std::clamp(std::bit_ceil(bytes), alignof(std::max_align_t), full_alignment);
}

Status Planner::enter_data() {
  if (auto entered = enter(); !entered) return entered;
  plan_.add_upload();
  return {};
}

Status Planner::exit_data() {
  if (auto found = find(); !found) return found;
  gather_always_from();
  leave(mapping::Table::Release::all);
  plan_.add_download();
  return {};
}

Status Planner::update() {
  if (auto found = find(); !found) return found;
  for (const std::uint32_t index : maps().by_address) {
    const MapItem& item = maps().items[index];
    if (item.claim == MapItem::unmapped) continue;
    if (item.type.has(MapType::to)) gather_section(Direction::to_device, item);
    if (item.type.has(MapType::from)) gather_section(Direction::to_host, item);
  }
  plan_.add_upload();
  plan_.add_download();
  return {};
}

Status Planner::enter() {
  if (const auto fault = table_.enter(maps())) return describe(*fault);
  if (auto given = give_storage(); !given) return given;
  reporter_.claims(maps());
  for (const MapItem& item : maps().items)
    if (item.has_pointer() && !item.type.has(MapType::literal)) gather_attachment(item);
  for (const std::uint32_t index : maps().by_address) {
    const MapItem& item = maps().items[index];
    if (item.claim == MapItem::unmapped || !item.type.has(MapType::to)) continue;
    // A new mapping has nothing between a section's elements that could be lost.
    if (maps().claims[item.claim].created)
      gather_copy(Direction::to_device, item, item.begin, item.bytes);
    else if (item.type.has(MapType::always))
      gather_section(Direction::to_device, item);
  }
  return {};
}

Status Planner::find() {
  if (const auto fault = table_.find(maps())) return describe(*fault);
  reporter_.claims(maps());
  return {};
}

Status Planner::give_storage() {
  const std::span<const Claim> claims = maps().claims;
  const bool may_group = pool_.is_on();
  for (std::size_t first = 0, last = 0; first < claims.size(); first = last) {
    // Until the block exists, each member's address is its offset.
    std::size_t bytes = 0;
    for (bool is_full = false; last < claims.size() && !is_full; ++last) {
      if (!claims[last].created) continue;
      Mapping& mapping = *claims[last].mapping;
      const bool stands_alone = !may_group || mapping.bytes > largest_grouped_bytes;
      if (stands_alone && bytes > 0) break;
      const std::size_t padding = alignment_padding(mapping.base, mapping.begin);
      mapping.device = DeviceAddress{
          align_up(bytes, padding > 0 ? full_alignment : alignment_for(mapping.bytes)) + padding};
      bytes = bits(mapping.device) + mapping.bytes;
      is_full = stands_alone || bytes >= largest_group_bytes;
    }
    if (bytes == 0) continue;

    auto block = pool_.allocate(bytes);
    if (!block) return describe_exhaustion(block.error(), *claims[last - 1].mapping, table_);
    const auto storage = std::make_shared<memory::Block>(std::move(*block));
    for (const Claim& claim : claims.subspan(first, last - first))
      if (claim.created) claim.mapping->give_storage(storage, bits(claim.mapping->device));
  }
  return {};
}

// Clang has two schemes. With an attach item, OpenMP's rule applies: one of the two ends must be new. The
// older pointer-and-object item attaches whenever it can.
void Planner::gather_attachment(const MapItem& item) {
  if (item.pointer_claim == MapItem::unmapped) return;
  if (item.type.has(MapType::attach) && item.bytes > sizeof(void*)) return gather_descriptor(item);
  if (item.claim == MapItem::unmapped && !table_.shares_host_memory()) return;
  const Claim& holder = maps().claims[item.pointer_claim];
  const bool either_is_new =
      holder.created || (item.claim != MapItem::unmapped && maps().claims[item.claim].created);
  const bool is_forced = item.type.has(MapType::always) || always_attaches_;
  if (item.type.has(MapType::attach) && !either_is_new && !is_forced) return;

  attach(*holder.mapping, item.base, maps().translate(item, item.section_base()));
}

// A Fortran pointer is the first word of a descriptor, whose bounds belong with it. One that has never had
// storage on the host may have been given some by a kernel.
void Planner::gather_descriptor(const MapItem& item) {
  const Claim& holder = maps().claims[item.pointer_claim];
  const HostAddress target = item.section_base();
  const bool is_meant = target == nullptr ? table_.attachments().contains(item.base)
                                          : item.claim != MapItem::unmapped || table_.shares_host_memory();
  if (!is_meant && !holder.created) return;
  const HostAddress bounds = item.base + sizeof(void*);
  const auto bytes = std::min<std::size_t>(item.bytes - sizeof(void*), holder.mapping->end() - bounds);
  if (attach(*holder.mapping, item.base, maps().translate(item, target),
             std::hash<std::string_view>()({reinterpret_cast<const char*>(bounds), bytes})))
    plan_.uploads.push_back(
        {bounds, holder.mapping->translate(bounds), bytes,
         holder.mapping->storage ? holder.mapping->storage->address() : holder.mapping->device});
}

bool Planner::attach(Mapping& holder, HostAddress pointer, DeviceAddress value, std::size_t bounds_hash) {
  holder.has_attached_pointers = true;
  if (!table_.attachments().attach(pointer, value, bounds_hash)) return false;
  plan_.patches.push_back({holder.translate(pointer), value});
  return plan_.attaches = true;
}

void Planner::gather_section(Direction direction, const MapItem& item) {
  const auto gather = [&](HostAddress begin, std::size_t bytes) {
    gather_copy(direction, item, begin, bytes);
  };
  item.strides != nullptr ? item.strides->for_each_run(item.begin, gather) : gather(item.begin, item.bytes);
}

void Planner::gather_copy(Direction direction, const MapItem& item, HostAddress begin, std::size_t bytes) {
  const Mapping& mapping = *maps().claims[item.claim].mapping;
  const HostAddress end = std::min(begin + bytes, mapping.end());
  begin = std::max(begin, mapping.begin);
  if (begin >= end) return;
  const bool is_upload = direction == Direction::to_device;
  // The host's pointer would only be put back. Flang's mappers ask for this with every array.
  if (!is_upload && end - begin == sizeof(void*) && mapping.has_attached_pointers &&
      table_.attachments().contains(begin))
    return;
  const memory::Piece& piece =
      (is_upload ? plan_.uploads : plan_.downloads)
          .emplace_back(begin, mapping.translate(begin), static_cast<std::size_t>(end - begin),
                        mapping.storage ? mapping.storage->address() : mapping.device);
  if (reporter_.is_on()) {
    observe::CopyEvent event{direction, as_pointer(piece.device), piece.host, piece.bytes, item.name};
    if (!is_upload) std::swap(event.to, event.from);
    reporter_.copy(event, plan_);
  }

  if (mapping.has_attached_pointers)
    table_.attachments().for_each_in(begin, piece.bytes, [&](HostAddress pointer, DeviceAddress value) {
      if (is_upload)
        plan_.patches.push_back({mapping.translate(pointer), value});
      else
        std::memcpy(static_cast<void*>(&plan_.host_pointers.emplace_back(pointer, nullptr).second), pointer,
                    sizeof(void*));
    });
}

void Planner::gather_always_from() {
  for (const std::uint32_t index : maps().by_address)
    if (const MapItem& item = maps().items[index];
        item.claim != MapItem::unmapped && item.type.has(MapType::from) && item.type.has(MapType::always))
      gather_section(Direction::to_host, item);
}

bool Planner::leave(mapping::Table::Release which) {
  if (!table_.leave(maps(), which)) return false;
  for (const std::uint32_t index : maps().by_address)
    if (const MapItem& item = maps().items[index];
        item.claim != MapItem::unmapped && maps().claims[item.claim].is_last &&
        item.type.has(MapType::from) && !item.type.has(MapType::always))
      gather_section(Direction::to_host, item);
  return true;
}

}  // namespace slipway::constructs
