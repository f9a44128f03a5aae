#include "constructs/arguments.h"

#include <bit>
#include <cstring>

namespace slipway::constructs {
namespace {

using mapping::MapItem;
using mapping::MapType;

constexpr std::size_t largest_private_scratch = 1 * mib;

Result<DeviceAddress> reserve_private_scratch(Planner& planner, std::size_t bytes) {
  Plan& plan = planner.plan();
  if (bytes > plan.private_scratch.bytes()) {
    auto larger = planner.pool().allocate(std::bit_ceil(bytes));
    if (!larger) return larger.error();
    // A backlog may still use the smaller one.
    plan.temporary_blocks.push_back(std::exchange(plan.private_scratch, std::move(*larger)));
  }
  return plan.private_scratch.address();
}

Status copy_private_items(Planner& planner) {
  Plan& plan = planner.plan();
  const std::span<const MapItem> items = plan.maps.items;
  if (std::ranges::none_of(items, &MapItem::is_private)) return {};

  // Small copies share the lane's scratch. Until it is reserved, their addresses are offsets.
  const auto shares_scratch = [&](const MapItem& item) {
    return planner.pool().is_on() && item.bytes <= largest_private_scratch;
  };
  plan.private_copies.resize(items.size());
  std::size_t scratch_bytes = 0;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const MapItem& item = items[index];
    if (!item.is_private()) continue;
    if (shares_scratch(item)) {
      plan.private_copies[index] = DeviceAddress{align_up(scratch_bytes, alignment_for(item.bytes))};
      scratch_bytes = bits(plan.private_copies[index]) + item.bytes;
      continue;
    }
    auto block = planner.pool().allocate(item.bytes);
    if (!block) return block.error();
    plan.private_copies[index] = plan.temporary_blocks.emplace_back(std::move(*block)).address();
  }
  const auto scratch = reserve_private_scratch(planner, scratch_bytes);
  if (!scratch) return scratch.error();

  for (std::size_t index = 0; index < items.size(); ++index) {
    const MapItem& item = items[index];
    if (!item.is_private()) continue;
    DeviceAddress& copy = plan.private_copies[index];
    if (shares_scratch(item)) copy = *scratch + bits(copy);
    if (item.type.has(MapType::attach))
      plan.patches.push_back({copy, plan.maps.translate(item, item.section_base())});
    if (!item.type.has(MapType::to | MapType::attach) || item.bytes == 0) continue;
    plan.uploads.push_back({item.source(), copy, item.bytes, shares_scratch(item) ? *scratch : copy});
    planner.reporter().copy(
        {observe::Direction::to_device, as_pointer(copy), item.source(), item.bytes, item.name}, plan);
  }
  return {};
}

// A lambda's captured pointers and references come as literal items whose base lies inside the lambda.
void patch_captures(Planner& planner) {
  Plan& plan = planner.plan();
  for (const MapItem& capture : plan.maps.items) {
    if (!capture.type.has(MapType::literal) || !capture.has_pointer() || capture.claim == MapItem::unmapped)
      continue;
    const DeviceAddress value = plan.maps.translate(capture, capture.begin);
    const auto lambda = std::ranges::find_if(plan.maps.items, [&](const MapItem& item) {
      return item.is_private() && capture.base >= item.begin && capture.base < item.begin + item.bytes;
    });
    if (lambda != plan.maps.items.end())
      plan.patches.push_back(
          {plan.private_copies[lambda - plan.maps.items.begin()] + (capture.base - lambda->begin), value});
    else if (capture.pointer_claim != MapItem::unmapped)
      planner.attach(*plan.maps.claims[capture.pointer_claim].mapping, capture.base, value);
  }
}

void collect_parameters(Plan& plan) {
  plan.parameters.push_back(0);
  for (std::size_t index = 0; index < plan.maps.items.size(); ++index) {
    const MapItem& item = plan.maps.items[index];
    if (!item.type.has(MapType::parameter)) continue;
    if (item.type.has(MapType::literal))
      plan.parameters.push_back(bits(item.base));
    else if (item.is_private() && item.base != nullptr)
      plan.parameters.push_back(bits(plan.private_copies[index] + (item.base - item.source())));
    else
      plan.parameters.push_back(bits(plan.maps.translate(item, item.section_base())));
  }
}

}  // namespace

void pass_results_by_value(Planner& planner, const protocol::KernelTraits& traits) {
  if (traits.inline_results == 0 || traits.completion != protocol::Completion::by_winner) return;
  std::vector<MapItem>& items = planner.plan().maps.items;
  absl::InlinedVector<MapItem*, protocol::Mailbox::most_results> results;
  std::uint64_t wanted = traits.inline_results;
  for (MapItem& item : items) {
    if (!item.type.has(MapType::parameter) || (std::exchange(wanted, wanted >> 1) & 1) == 0) continue;
    const auto overlaps = [&](const MapItem& other) {
      return &other != &item && other.is_data() && other.begin < item.begin + item.bytes &&
             item.begin < other.begin + std::max<std::size_t>(other.bytes, 1);
    };
    const bool is_plain = (item.type.bits() & ~(MapType::implicit | MapType::always)) ==
                          (MapType::parameter | MapType::to | MapType::from);
    if (!is_plain || item.base != item.begin || item.bytes > sizeof(std::uint64_t) ||
        std::ranges::any_of(items, overlaps) || planner.table().locate(item.begin))
      return;
    results.push_back(&item);
  }
  for (MapItem* item : results) {
    planner.plan().inline_results.emplace_back(item->begin, item->bytes);
    item->type = MapType::parameter | MapType::literal;
    item->base = nullptr;
    std::memcpy(static_cast<void*>(&item->base), item->begin, item->bytes);
  }
}

Status plan_arguments(Planner& planner) {
  if (auto copied = copy_private_items(planner); !copied) return copied;
  patch_captures(planner);
  collect_parameters(planner.plan());
  return {};
}

}  // namespace slipway::constructs
