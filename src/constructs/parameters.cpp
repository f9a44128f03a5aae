#include "constructs/parameters.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <utility>

namespace slipway::constructs {
namespace {

using mapping::MapItem;
using mapping::Mapping;
using mapping::MapType;

// Calls visit(item, bit) for each parameter whose bit is in the mask.
template <class Visit>
void for_each_parameter(const mapping::MapList& maps, std::uint64_t mask, Visit visit) {
  std::uint64_t next = 1;
  for (const MapItem& item : maps.items) {
    if (next == 0 || next > mask) return;
    if (!item.type.has(MapType::parameter)) continue;
    if (const std::uint64_t bit = std::exchange(next, next << 1); (mask & bit) != 0) visit(item, bit);
  }
}

// Two mappings can share device memory by way of omp_target_associate_ptr.
bool overlap(const Mapping& a, const Mapping& b) {
  return bits(a.device) < bits(b.device) + b.bytes && bits(b.device) < bits(a.device) + a.bytes;
}

}  // namespace

std::uint64_t inner_iterations(const protocol::KernelTraits& traits, const mapping::MapList& maps) {
  std::uint64_t product = traits.inner_constant;
  // The bits above a narrow scalar are arbitrary.
  for_each_parameter(maps, traits.inner_parameters, [&](const MapItem& item, std::uint64_t) {
    product = std::min<std::uint64_t>(product * static_cast<std::uint32_t>(bits(item.base)), UINT32_MAX);
  });
  return product;
}

bool has_disjoint_arrays(const protocol::KernelTraits& traits, const mapping::MapList& maps) {
  if (traits.disjoint_parameters == 0) return false;
  absl::InlinedVector<std::pair<const Mapping*, bool>, 16> arrays;
  bool are_disjoint = true;
  for_each_parameter(maps, traits.disjoint_parameters, [&](const MapItem& item, std::uint64_t bit) {
    if (item.is_private()) return;
    // Nothing says how far a device pointer reaches.
    if (!item.is_data() || item.claim == MapItem::unmapped) {
      are_disjoint = false;
      return;
    }
    const Mapping& mapping = *maps.claims[item.claim].mapping;
    const bool is_written = (traits.written_parameters & bit) != 0;
    for (const auto& [other, is_other_written] : arrays)
      are_disjoint &= !(is_written || is_other_written) || !overlap(mapping, *other);
    arrays.emplace_back(&mapping, is_written);
  });
  return are_disjoint;
}

}  // namespace slipway::constructs
