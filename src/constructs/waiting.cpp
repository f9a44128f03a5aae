#include "constructs/waiting.h"

#include "mapping/table.h"

namespace slipway::constructs {
namespace {

using mapping::Claim;
using mapping::MapItem;
using mapping::MapType;
using std::ranges::any_of;

// Table::merge takes quadratic time.
constexpr std::size_t most_held_items = 128;

// A pointer that is no mapping's may lead to memory that the host or another library uses.
bool may_be_foreign_pointer(const MapItem& item) {
  if (!item.type.has(MapType::parameter) || item.is_private()) return false;
  if (!item.type.has(MapType::literal)) return item.claim == MapItem::unmapped && item.begin != nullptr;
  // Counts lie below this range, and nearly all doubles above it.
  return item.bytes == sizeof(void*) && bits(item.base) >> 32 != 0 && bits(item.base) >> 57 == 0;
}

}  // namespace

Effects effects_of_data_construct(const Plan& plan, Exposure exposure) {
  const auto& claims = plan.maps.claims;
  return {.reaches_host = !plan.downloads.empty(),
          .is_exposed = exposure.shares_host_memory ||
                        any_of(claims, [](const Claim& claim) { return claim.mapping->is_exposed.load(); }),
          .changes_mappings = plan.attaches || any_of(claims, &Claim::created),
          .sends_kernel_memory = exposure.shares_host_memory,
          .has_many_items = plan.maps.items.size() > most_held_items};
}

Effects effects_of_region(const Plan& plan, const launch::KernelFacts& kernel, Exposure exposure) {
  const auto copies_back = [&](const MapItem& item) {
    return item.is_data() && item.claim != MapItem::unmapped && item.type.has(MapType::from) &&
           (item.type.has(MapType::always) || mapping::Table::is_last_holder(plan.maps.claims[item.claim]));
  };
  Effects effects = effects_of_data_construct(plan, exposure);
  effects.reaches_host |= kernel.traits.completion == protocol::Completion::unsignalled ||
                          kernel.environment.mode == protocol::ExecutionMode::bare ||
                          !plan.inline_results.empty() || any_of(plan.maps.items, copies_back);
  effects.is_exposed |= any_of(plan.maps.items, may_be_foreign_pointer) ||
                        (kernel.traits.follows_pointers != 0 && exposure.has_exposed_memory);
  return effects;
}

}  // namespace slipway::constructs
