#include "mapping/table.h"

#include <algorithm>

namespace slipway::mapping {
namespace {

bool contains(const Mapping& mapping, HostAddress begin, std::size_t bytes) {
  return begin >= mapping.begin && begin < mapping.end() &&
         bytes <= static_cast<std::size_t>(mapping.end() - begin);
}

void sort_data_items(MapList& list) {
  list.by_address.clear();
  for (std::uint32_t index = 0; index < list.items.size(); ++index)
    if (list.items[index].is_data() && list.items[index].begin != nullptr) list.by_address.push_back(index);
  std::ranges::sort(list.by_address, {}, [&](std::uint32_t index) { return list.items[index].begin; });
}

void claim_for(MapList& list, MapItem& item, std::uint32_t index) {
  item.claim = index;
  Claim& claim = list.claims[index];
  (item.type.has(MapType::hold) ? claim.holds : claim.counts) = true;
  claim.deletes |= item.type.has(MapType::remove);
}

std::uint64_t references_of(const Claim& claim) {
  if (claim.mapping->lifetime != Lifetime::counted) return 0;
  return (claim.counts ? Mapping::one_reference : 0) + (claim.holds ? Mapping::one_hold : 0);
}

// Neither count goes below zero, and `delete` leaves the ompx_hold count alone.
std::uint64_t after_release(std::uint64_t references, const Claim& claim) {
  std::uint64_t ordinary = references % Mapping::one_hold;
  std::uint64_t holds = references / Mapping::one_hold;
  if (claim.counts && ordinary > 0) ordinary = claim.deletes ? 0 : ordinary - 1;
  if (claim.holds && holds > 0) --holds;
  return holds * Mapping::one_hold + ordinary;
}

// Returns false, and changes nothing, if the count would reach zero and may not, or must and would not.
bool release(Claim& claim, bool may_be_last, Table::Release which) {
  if (which == Table::Release::only_created && !claim.created) return false;
  std::atomic<std::uint64_t>& references = claim.mapping->references;
  std::uint64_t before = references;
  std::uint64_t after = 0;
  do {
    after = after_release(before, claim);
    if (after == 0 ? !may_be_last : which == Table::Release::only_created) return false;
  } while (!references.compare_exchange_weak(before, after));
  claim.counts = claim.holds = false;
  claim.is_last = before > 0 && after == 0;
  return true;
}

// Table::wake must follow.
void set_phase(Mapping& mapping, Phase phase) { mapping.phase.store(phase, std::memory_order_release); }

}  // namespace

std::optional<MapFault> Table::enter(MapList& list) { return resolve(list, Mode::enter_present); }
std::optional<MapFault> Table::find(MapList& list) { return resolve(list, Mode::find); }

std::optional<MapFault> Table::resolve(MapList& list, Mode mode) {
  if (list.items.empty()) return {};
  sort_data_items(list);
  const auto attempt = [&](const auto& /*lock*/) {
    Outcome outcome = claim_existing(list, mode);
    if (outcome.fault || outcome.leaving || (outcome.needs_to_create && mode != Mode::enter_any))
      return outcome;
    if (outcome.needs_to_create) create_missing(list);
    if (mode == Mode::find) return Outcome{};
    claim_pointers(list);
    for (const Claim& claim : list.claims)
      if (claim.created)
        claim.mapping->references.store(references_of(claim), std::memory_order_relaxed);
      else
        claim.mapping->references += references_of(claim);
    return Outcome{};
  };
  for (;;) {
    const Outcome outcome =
        mode == Mode::enter_any ? attempt(std::unique_lock(mutex_)) : attempt(std::shared_lock(mutex_));
    if (outcome.fault) return outcome.fault;
    if (outcome.leaving)
      await_change(*outcome.leaving, Phase::leaving);
    else if (outcome.needs_to_create)
      mode = Mode::enter_any;
    else
      break;
  }
  for (const Claim& claim : list.claims)
    if (!claim.created) await_change(*claim.mapping, Phase::arriving);
  return {};
}

Table::Outcome Table::claim_existing(MapList& list, Mode mode) const {
  Outcome outcome;
  list.claims.clear();
  for (const std::uint32_t index : list.by_address) {
    MapItem& item = list.items[index];
    item.claim = MapItem::unmapped;
    // Items are in address order, so those in one mapping are neighbours.
    if (list.claims.empty() || !contains(*list.claims.back().mapping, item.begin, item.bytes)) {
      const Entry* entry = overlapping(item.begin, std::max<std::size_t>(item.bytes, 1));
      if (entry == nullptr) {
        if (item.type.has(MapType::present) && !shares_host_memory())
          return {.fault = MapFault{&item, nullptr}};
        outcome.needs_to_create |= mode != Mode::find && would_create(item);
        if (outcome.needs_to_create && mode == Mode::enter_present) return outcome;
        continue;
      }
      if ((*entry)->phase == Phase::leaving) return {.leaving = *entry};
      // An implicit map of a whole array or struct makes do with the part that is there.
      if (!contains(**entry, item.begin, item.bytes) && !item.type.has(MapType::implicit))
        return {.fault = MapFault{&item, *entry}};
      if (list.claims.empty() || list.claims.back().mapping != *entry) list.claims.push_back({*entry});
    }
    claim_for(list, item, list.claims.size() - 1);
  }
  return outcome;
}

bool Table::would_create(const MapItem& item) const {
  return item.bytes > 0 && item.claim == MapItem::unmapped &&
         (!shares_host_memory() || item.type.has(MapType::close));
}

// Items that overlap each other get one mapping, whatever their order in the clauses.
void Table::create_missing(MapList& list) {
  const std::size_t first_created = list.claims.size();
  Mapping* growing = nullptr;
  for (const std::uint32_t index : list.by_address) {
    const MapItem& item = list.items[index];
    if (!would_create(item)) continue;
    if (growing != nullptr && item.begin < growing->end()) {
      growing->bytes = std::max<std::size_t>(growing->bytes, item.begin + item.bytes - growing->begin);
    } else {
      Claim& claim = list.claims.emplace_back(
          std::make_shared<Mapping>(item.begin, item.bytes, item.section_base(), item.name));
      claim.created = true;
      growing = claim.mapping.get();
    }
  }

  std::size_t next = first_created;
  for (const std::uint32_t index : list.by_address) {
    MapItem& item = list.items[index];
    while (next < list.claims.size() && list.claims[next].mapping->end() <= item.begin) ++next;
    if (next < list.claims.size() && item.claim == MapItem::unmapped &&
        list.claims[next].mapping->begin <= item.begin)
      claim_for(list, item, next);
  }
  auto hint = by_end_.end();
  for (const Claim& claim : std::span(list.claims).subspan(first_created))
    hint = std::next(by_end_.try_emplace(hint, claim.mapping->end(), claim.mapping));
}

// Finds both ends of each pointer to attach or translate. These claims change no count.
void Table::claim_pointers(MapList& list) const {
  const std::size_t counted = list.claims.size();
  const auto first_created = std::ranges::find_if(list.claims, &Claim::created) - list.claims.begin();
  const auto claim_of = [&](const Entry* entry) -> std::uint32_t {
    if (entry == nullptr || (*entry)->phase == Phase::leaving) return MapItem::unmapped;
    // The created claims are in address order. Finding one matters: we must not wait for our own mapping.
    const auto created = std::span(list.claims).subspan(first_created, counted - first_created);
    const auto own = std::ranges::lower_bound(created, (*entry)->begin, {},
                                              [](const Claim& claim) { return claim.mapping->begin; });
    if (own != created.end() && own->mapping == *entry) return first_created + (own - created.begin());
    if (list.claims.size() == counted || list.claims.back().mapping != *entry)
      list.claims.push_back({*entry});
    return list.claims.size() - 1;
  };

  std::uint32_t last_holder = MapItem::unmapped;
  for (MapItem& item : list.items) {
    if (item.has_pointer() && !item.type.has(MapType::firstprivate)) {
      if (last_holder == MapItem::unmapped ||
          !contains(*list.claims[last_holder].mapping, item.base, sizeof(void*)))
        last_holder = claim_of(overlapping(item.base, sizeof(void*)));
      item.pointer_claim = last_holder;
    }
    if (item.is_data() ? item.bytes == 0 && item.claim == MapItem::unmapped : item.has_pointer())
      item.claim = claim_of(pointed_into(item.begin));
  }
}

const Table::Entry* Table::overlapping(HostAddress begin, std::size_t bytes) const {
  const auto next = by_end_.upper_bound(begin);
  return next != by_end_.end() && next->second->begin < begin + bytes ? &next->second : nullptr;
}

// A pointer matches a mapped section from the section's base on (OpenMP 5.2 section 5.8.6).
const Table::Entry* Table::pointed_into(HostAddress pointer) const {
  const auto next = by_end_.upper_bound(pointer);
  if (pointer == nullptr || next == by_end_.end()) return nullptr;
  return std::min(next->second->base, next->second->begin) <= pointer ? &next->second : nullptr;
}

void Table::await_change(const Mapping& mapping, Phase phase) {
  if (mapping.phase != phase) return;
  contended_.fetch_or(1);
  std::unique_lock lock(change_mutex_);
  phase_changed_.wait(lock, [&] { return mapping.phase != phase; });
}

// A waiter sets the flag and then reads the phase. Exchanging the flag orders both against all that we
// stored.
void Table::wake() {
  if (contended_.fetch_or(0) == 0) return;
  const std::scoped_lock lock(change_mutex_);
  phase_changed_.notify_all();
}

void Table::publish(MapList& list) {
  bool has_changed = false;
  for (const Claim& claim : list.claims)
    if (claim.created && claim.mapping->phase == Phase::arriving) {
      set_phase(*claim.mapping, Phase::present);
      has_changed = true;
    }
  if (has_changed) wake();
}

bool Table::leave(MapList& list, Release which) {
  bool needs_lock = false;
  for (Claim& claim : list.claims)
    if (references_of(claim) > 0 && !release(claim, false, which))
      needs_lock |= which == Release::all || is_last_holder(claim);
  if (!needs_lock) return false;

  bool any_last = false;
  const std::unique_lock lock(mutex_);
  for (Claim& claim : list.claims) {
    if (references_of(claim) == 0 || !release(claim, true, which) || !claim.is_last) continue;
    set_phase(*claim.mapping, Phase::leaving);
    any_last = true;
  }
  wake();
  return any_last;
}

void Table::remove(MapList& list) {
  if (std::ranges::none_of(list.claims, &Claim::is_last)) return;
  const std::unique_lock lock(mutex_);
  // Mappings that were made together are usually neighbours, and the tree erases a run of them at once.
  auto first = by_end_.end();
  auto next = first;
  for (Claim& claim : list.claims) {
    if (!std::exchange(claim.is_last, false)) continue;
    retire(*claim.mapping);
    if (next == by_end_.end() || next->second != claim.mapping) {
      by_end_.erase(first, next);
      first = next = by_end_.find(claim.mapping->end());
    }
    ++next;
  }
  by_end_.erase(first, next);
  wake();
}

bool Table::is_last_holder(const Claim& claim) {
  return references_of(claim) > 0 && after_release(claim.mapping->references, claim) == 0;
}

void Table::merge(MapList& into, MapList& from) {
  for (std::uint32_t index = 0; Claim& claim : from.claims) {
    const auto twin = std::ranges::find_if(into.claims, [&](const Claim& other) {
      return other.mapping == claim.mapping && other.counts == claim.counts && other.holds == claim.holds;
    });
    const auto place = static_cast<std::uint32_t>(twin - into.claims.begin());
    if (twin == into.claims.end())
      into.claims.push_back(claim);
    else if (references_of(claim) > 0)
      release(claim, false, Release::all);

    for (MapItem item : from.items) {
      if (std::exchange(item.claim, place) != index || !item.is_data() || !item.type.has(MapType::from) ||
          std::ranges::any_of(into.items, [&](const MapItem& other) {
            return other.claim == place && other.begin == item.begin && other.bytes == item.bytes &&
                   other.type.has(MapType::from);
          }))
        continue;
      into.by_address.push_back(into.items.size());
      into.items.push_back(item);
    }
    ++index;
  }
  from.clear();
}

void Table::retire(Mapping& mapping) {
  if (mapping.has_attached_pointers) attachments_.forget(mapping.begin, mapping.bytes);
  set_phase(mapping, Phase::gone);
}

std::shared_ptr<Mapping> Table::locate(const void* host) {
  Entry found;
  {
    const std::shared_lock lock(mutex_);
    if (const Entry* entry = overlapping(as_host_address(host), 1)) found = *entry;
  }
  if (!found) return nullptr;
  await_change(*found, Phase::arriving);
  await_change(*found, Phase::leaving);
  return found->phase == Phase::present ? found : nullptr;
}

std::shared_ptr<Mapping> Table::add_permanent(HostAddress begin, std::size_t bytes, DeviceAddress device,
                                              Lifetime lifetime, const char* name) {
  const std::unique_lock lock(mutex_);
  if (const Entry* entry = overlapping(begin, bytes)) return *entry;
  auto mapping = std::make_shared<Mapping>(begin, bytes, begin, name, lifetime);
  mapping->device = device;
  mapping->has_storage = true;
  mapping->is_exposed = lifetime == Lifetime::associated;
  mapping->phase = Phase::present;
  by_end_.emplace(begin + bytes, std::move(mapping));
  return nullptr;
}

std::shared_ptr<Mapping> Table::remove_permanent(HostAddress begin, Lifetime lifetime) {
  const std::unique_lock lock(mutex_);
  const Entry* entry = overlapping(begin, 1);
  if (entry == nullptr || (*entry)->begin != begin || (*entry)->lifetime != lifetime) return nullptr;
  Entry removed = *entry;
  retire(*removed);
  by_end_.erase(removed->end());
  return removed;
}

std::vector<std::shared_ptr<Mapping>> Table::snapshot() const {
  const std::shared_lock lock(mutex_);
  std::vector<Entry> entries;
  for (const auto& [end, entry] : by_end_)
    if (entry->has_storage) entries.push_back(entry);
  return entries;
}

}  // namespace slipway::mapping
