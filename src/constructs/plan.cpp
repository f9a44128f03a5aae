#include "constructs/plan.h"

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
using Action = observe::MappingEvent::Action;

// Sharing a block saves trips to the pool and lets copies merge. The limits bound what one survivor can hold.
constexpr std::size_t largest_grouped_bytes = 16 * kib;
constexpr std::size_t largest_group_bytes = 128 * kib;
constexpr std::size_t full_alignment = 256;

}  // namespace

std::size_t alignment_padding(HostAddress base, HostAddress begin) {
  if (base == begin) return 0;
  const std::size_t base_alignment = std::size_t{1} << std::countr_zero(bits(base) | full_alignment);
  return bits(begin) % std::max(base_alignment, alignof(std::max_align_t));
}

std::size_t alignment_for(std::size_t bytes) {
  return std::clamp(std::bit_ceil(bytes), alignof(std::max_align_t), full_alignment);
}

Plan::Plan(Device& device, LaneLease lane, const observe::Construct& construct)
    : device_(device),
      lane_(std::move(lane)),
      work_(lane_->workspace()),
      construct_(construct),
      stopwatch_(lane_->queue(), !construct.is_internal && events().wants_device_times()) {
  device.mark_used();
  if (!events().is_on() || construct.is_internal) return;
  construct_.device = device.number();
  construct_.queue = lane_->number();
  construct_.id = device.process().events.next_id();
  events().emit(&observe::Listener::began, construct_);
}

Plan::~Plan() {
  if (construct_.id != 0) events().emit(&observe::Listener::ended, construct_);
  if (lane_) work_.clear();
}

Status Plan::enter() {
  if (const auto fault = device_.table().enter(maps())) return describe(*fault);
  if (auto given = give_storage(); !given) return given;
  report_claims();
  for (const MapItem& item : maps().items)
    if (item.has_pointer() && !item.type.has(MapType::literal)) gather_attachment(item);
  for (const std::uint32_t index : maps().by_address) {
    const MapItem& item = maps().items[index];
    if (item.claim != MapItem::unmapped && item.type.has(MapType::to) &&
        (maps().claims[item.claim].created || item.type.has(MapType::always)))
      gather_copy(Direction::to_device, item, item.begin, item.bytes);
  }
  return {};
}

Status Plan::find() {
  if (const auto fault = device_.table().find(maps())) return describe(*fault);
  report_claims();
  return {};
}

Status Plan::give_storage() {
  const std::span<const Claim> claims = maps().claims;
  const bool may_group = device_.pool().is_on();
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

    auto block = device_.pool().allocate(bytes);
    if (!block) return describe_exhaustion(block.error(), *claims[last - 1].mapping, device_.table());
    const auto storage = std::make_shared<memory::Block>(std::move(*block));
    for (const Claim& claim : claims.subspan(first, last - first))
      if (claim.created) claim.mapping->give_storage(storage, bits(claim.mapping->device));
  }
  return {};
}

// Clang has two schemes. With an attach item, OpenMP's rule applies: one of the two ends must be new. The
// older pointer-and-object item attaches whenever it can.
void Plan::gather_attachment(const MapItem& item) {
  if (item.pointer_claim == MapItem::unmapped) return;
  if (item.claim == MapItem::unmapped && !device_.table().shares_host_memory()) return;
  const Claim& holder = maps().claims[item.pointer_claim];
  const bool either_is_new =
      holder.created || (item.claim != MapItem::unmapped && maps().claims[item.claim].created);
  const bool is_forced = item.type.has(MapType::always) || device_.process().settings.always_attach;
  if (item.type.has(MapType::attach) && !either_is_new && !is_forced) return;

  const DeviceAddress value = translate(item, item.section_base());
  attach(*holder.mapping, item.base, value);
  // A Fortran pointer is the first word of a descriptor, whose bounds belong with it.
  if (item.type.has(MapType::attach) && item.bytes > sizeof value) {
    const HostAddress bounds = item.base + sizeof value;
    const auto bytes = std::min<std::size_t>(item.bytes - sizeof value, holder.mapping->end() - bounds);
    work_.uploads.push_back({bounds, holder.mapping->translate(bounds), bytes});
  }
}

void Plan::attach(Mapping& holder, HostAddress pointer, DeviceAddress value) {
  holder.has_attached_pointers = true;
  if (!device_.table().attachments().attach(pointer, value)) return;
  work_.patches.push_back({holder.translate(pointer), value});
  has_attached_ = true;
}

void Plan::gather_copy(Direction direction, const MapItem& item, HostAddress begin, std::size_t bytes) {
  const Mapping& mapping = *maps().claims[item.claim].mapping;
  const HostAddress end = std::min(begin + bytes, mapping.end());
  begin = std::max(begin, mapping.begin);
  if (begin >= end) return;
  const bool is_upload = direction == Direction::to_device;
  // The host's pointer would only be put back. Flang asks for this with every array of every construct.
  if (!is_upload && end - begin == sizeof(void*) && mapping.has_attached_pointers &&
      device_.table().attachments().contains(begin))
    return;
  const memory::Piece& piece =
      (is_upload ? work_.uploads : work_.downloads)
          .emplace_back(begin, mapping.translate(begin), static_cast<std::size_t>(end - begin),
                        mapping.storage ? mapping.storage->address() : mapping.device);
  if (events().is_on()) report_copy(direction, item, piece);

  if (mapping.has_attached_pointers)
    device_.table().attachments().for_each_in(
        begin, piece.bytes, [&](HostAddress pointer, DeviceAddress value) {
          if (is_upload)
            work_.patches.push_back({mapping.translate(pointer), value});
          else
            std::memcpy(static_cast<void*>(&work_.host_pointers.emplace_back(pointer, nullptr).second),
                        pointer, sizeof(void*));
        });
}

void Plan::gather_updates() {
  for (const std::uint32_t index : maps().by_address) {
    const MapItem& item = maps().items[index];
    if (item.claim == MapItem::unmapped) continue;
    if (item.type.has(MapType::to)) gather_copy(Direction::to_device, item, item.begin, item.bytes);
    if (item.type.has(MapType::from)) gather_copy(Direction::to_host, item, item.begin, item.bytes);
  }
}

void Plan::gather_update(const StridedSection& section) {
  const MapItem& item = maps().items.at(section.item);
  if (item.claim == MapItem::unmapped) return;
  section.for_each_run(
      [&](HostAddress begin, std::size_t bytes) { gather_copy(section.direction, item, begin, bytes); });
}

void Plan::gather_always_from() {
  for (const std::uint32_t index : maps().by_address)
    if (const MapItem& item = maps().items[index];
        item.claim != MapItem::unmapped && item.type.has(MapType::from) && item.type.has(MapType::always))
      gather_copy(Direction::to_host, item, item.begin, item.bytes);
}

bool Plan::leave(mapping::Table::Release which) {
  if (!device_.table().leave(maps(), which)) return false;
  for (const std::uint32_t index : maps().by_address)
    if (const MapItem& item = maps().items[index];
        item.claim != MapItem::unmapped && maps().claims[item.claim].is_last &&
        item.type.has(MapType::from) && !item.type.has(MapType::always))
      gather_copy(Direction::to_host, item, item.begin, item.bytes);
  return true;
}

void Plan::upload() {
  if (work_.uploads.empty() && work_.patches.empty()) return;
  if (work_.uploads.size() + work_.patches.size() > 1)
    lane_->transfers().use_copy_kernel(device_.copy_kernel());
  stopwatch_.time(observe::Phase::upload, [&] { lane_->transfers().upload(work_.uploads, work_.patches); });
  has_uploaded_ = true;
}

void Plan::download() {
  if (work_.downloads.empty()) return;
  if (work_.downloads.size() > 1) lane_->transfers().use_copy_kernel(device_.copy_kernel());
  stopwatch_.time(observe::Phase::download, [&] { lane_->transfers().download(work_.downloads); });
}

Status Plan::wait() {
  if (auto finished = lane_->transfers().finish(); !finished) return finished;
  lane_->backlog().clear();
  for (const observe::CopyEvent& copy : work_.unreported_downloads) emit(&observe::Listener::copy, copy);
  work_.unreported_downloads.clear();
  if (auto timed =
          stopwatch_.collect([&](const observe::Span& span) { emit(&observe::Listener::timed, span); });
      !timed)
    return timed;
  for (const auto& [pointer, value] : work_.host_pointers)
    std::memcpy(pointer, static_cast<const void*>(&value), sizeof value);
  work_.host_pointers.clear();
  conclude();
  return {};
}

Status Plan::settle() {
  if (!lane_->backlog().is_empty()) {
    if (auto finished = lane_->transfers().finish(); !finished) return finished;
    lane_->backlog().clear();
  }
  lane_.get_deleter().turn = {};
  return {};
}

bool Plan::may_leave_work() const {
  return !stopwatch_.is_on() && !lane_->backlog().is_full() && !lane_->transfers().uses_host_memory() &&
         !lane_->queue().has_failed();
}

bool Plan::touches_exposed_memory() const {
  return device_.table().shares_host_memory() ||
         std::ranges::any_of(work_.maps.claims,
                             [](const Claim& claim) { return claim.mapping->is_exposed.load(); });
}

Status Plan::end() {
  Backlog& backlog = lane_->backlog();
  if (!device_.defers() || (backlog.is_empty() && !has_uploaded_) || !may_leave_work() ||
      touches_exposed_memory())
    return wait();
  backlog.add(construct_, nullptr);
  keep_temporary_blocks();
  for (const Claim& claim : maps().claims)
    if (claim.is_last) backlog.keep(claim.mapping->storage);
  if (backlog.is_full()) return wait();
  conclude();
  return {};
}

LaneLease Plan::hand_over() {
  keep_temporary_blocks();
  mapping::Table::merge(lane_->backlog().held, maps());
  work_.clear();
  return std::move(lane_);
}

Status Plan::leave_and_wait() {
  mapping::Table::merge(maps(), lane_->backlog().held);
  LaneLease turn;
  if (device_.defers() && !maps().claims.empty()) {
    auto leased = device_.lease_lane();
    if (!leased) return leased.error();
    turn = std::move(*leased);
  }
  if (!leave(mapping::Table::Release::all)) return {};
  // Other threads have had turns meanwhile, and may have left kernels that use what we were last to hold.
  if (turn)
    if (auto finished = turn->transfers().finish(); !finished) return finished;
  download();
  return wait();
}

void Plan::keep_temporary_blocks() {
  for (memory::Block& block : work_.temporary_blocks)
    lane_->backlog().keep(std::make_shared<memory::Block>(std::move(block)));
}

void Plan::conclude() {
  device_.table().publish(maps());
  if (events().is_on() || device_.info().checks_accesses)
    for (const Claim& claim : maps().claims) {
      if (!claim.is_last) continue;
      report(Action::removed, *claim.mapping);
      if (device_.info().checks_accesses) device_.departed().add(*claim.mapping);
    }
  device_.table().remove(maps());
}

const Mapping* Plan::mapping_of(const MapItem& item) const {
  return item.claim != MapItem::unmapped ? work_.maps.claims[item.claim].mapping.get() : nullptr;
}

DeviceAddress Plan::translate(const MapItem& item, const void* host) const {
  if (const Mapping* mapping = mapping_of(item)) return mapping->translate(host);
  return as_device_address(host);
}

Error Plan::explain(Error error, const launch::Kernel* kernel) const {
  launch::Services& services = device_.services();
  const bool is_bad_access = error.code == Errc::kernel_fault && !services.has_fault_report();
  error = services.explain(std::move(error));
  if (error.address) error.cause += describe_address(*error.address, device_.table(), device_.departed());

  // The fault may come from work that an earlier construct left on the queue.
  const bool is_late = error.code == Errc::kernel_fault && !lane_->backlog().is_empty();
  const Backlog::Entry culprit = is_late ? lane_->backlog().culprit(error, services.announced_kernel())
                                         : Backlog::Entry{construct_, kernel};
  if (culprit.kernel != nullptr && error.code != Errc::bad_mapping)
    error.cause += "\n  kernel: " + culprit.kernel->symbol.name;
  if (is_late)
    error.cause +=
        "\n  the construct had returned with its work still queued, so the program has gone on since";
  if (is_bad_access && culprit.kernel != nullptr) {
    if (!is_late && !device_.table().shares_host_memory())
      error.cause += describe_unmapped_pointers(work_.maps);
    if (!device_.info().checks_accesses && culprit.kernel->facts.traits.may_recurse != 0)
      error.remedy += "; the kernel may recurse, so if its stack overflowed, raise LIBOMPTARGET_STACK_SIZE";
  }
  return locate(std::move(error), culprit.construct, device_.number());
}

void Plan::report_copy(Direction direction, const MapItem& item, const memory::Piece& piece) const {
  observe::CopyEvent event{direction, as_pointer(piece.device), piece.host, piece.bytes, item.name};
  if (direction == Direction::to_host) std::swap(event.to, event.from);
  report(event);
}

void Plan::report(const observe::CopyEvent& copy) const {
  if (copy.direction != Direction::to_host)
    emit(&observe::Listener::copy, copy);
  else if (events().is_on())
    work_.unreported_downloads.push_back(copy);
}

void Plan::report_claims() const {
  if (!events().is_on()) return;
  for (const MapItem& item : work_.maps.items) {
    emit(&observe::Listener::argument, observe::ArgumentEvent{item.type.bits(), item.bytes, item.name});
    if (item.is_data() && item.claim == MapItem::unmapped)
      emit(&observe::Listener::mapping,
           observe::MappingEvent{Action::absent, item.begin, {}, item.bytes, item.name});
  }
  for (const Claim& claim : work_.maps.claims)
    if (claim.counts || claim.holds) report(claim.created ? Action::created : Action::found, *claim.mapping);
}

void Plan::report(Action action, const Mapping& mapping) const {
  emit(&observe::Listener::mapping,
       observe::MappingEvent{action, mapping.begin, mapping.device, mapping.bytes, mapping.name,
                             mapping.reference_count()});
}

}  // namespace slipway::constructs
