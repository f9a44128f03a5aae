#include "constructs/target.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "constructs/parameters.h"

namespace slipway::constructs {
namespace {

using mapping::MapItem;
using mapping::MapType;
using Release = mapping::Table::Release;

constexpr std::size_t largest_private_scratch = 1 * mib;

bool is_private(const MapItem& item) {
  return item.type.has(MapType::firstprivate) && !item.type.has(MapType::literal);
}

// A private pointer or descriptor whose target is mapped lies at `base`; any other private item at `begin`.
HostAddress private_source(const MapItem& item) {
  return item.type.has(MapType::attach) ? item.base : item.begin;
}

// A pointer that is no mapping's may lead to memory that the host or another library uses.
bool may_be_foreign_pointer(const MapItem& item) {
  if (!item.type.has(MapType::parameter) || is_private(item)) return false;
  if (!item.type.has(MapType::literal)) return item.claim == MapItem::unmapped && item.begin != nullptr;
  // Counts lie below this range, and nearly all doubles above it.
  return item.bytes == sizeof(void*) && bits(item.base) >> 32 != 0 && bits(item.base) >> 57 == 0;
}

}  // namespace

Status settle(Bequest bequest) {
  Plan plan(*bequest.device, std::move(bequest.lane),
            {.routine = "waiting for queued work", .is_internal = true});
  Status settled = plan.settle();
  if (settled) settled = plan.leave_and_wait();
  return settled ? settled : plan.explain(settled.error());
}

Status settle(Device& device) {
  if (!device.defers() || !device.has_been_used()) return {};
  auto lane = device.lease_lane();
  return lane ? settle({&device, std::move(*lane)}) : lane.error();
}

Status TargetRegion::start(const LaunchRequest& request) {
  Lane& lane = plan_.lane();
  Workspace& work = plan_.work();
  if (auto ready = kernel_.image.prepare(kernel_, lane.queue()); !ready) return ready;
  launch::GridRequest grid = request.grid;
  grid.inner_iterations = inner_iterations(kernel_.facts.traits, work.maps);
  auto launch = lane.launcher().prepare(kernel_, grid);
  if (!launch) return launch.error();

  pass_results_by_value();
  if (auto entered = plan_.enter(); !entered) return entered;
  if (has_disjoint_arrays(kernel_.facts.traits, work.maps))
    launch->word = launch->word.with_disjoint_arrays();
  bequest_ = plan_.device().defers() ? nullptr : request.bequest;
  stays_queued_ = may_stay_queued();
  if (!stays_queued_)
    if (auto settled = plan_.settle(); !settled) return settled;
  if (auto copied = copy_private_items(); !copied) return copied;
  patch_captures();
  plan_.upload();

  if (stays_queued_) {
    lane.backlog().add(plan_.construct(), &kernel_);
    launch->word = launch->word.announced();
  } else if (auto ready = prepare_to_wait(*launch); !ready) {
    return ready;
  }
  collect_parameters(launch->word);
  report_launch(request, launch->grid);
  plan_.stopwatch().time(observe::Phase::kernel,
                         [&] { lane.queue().launch(*kernel_.code, launch->grid, work.parameters); });
  plan_.events().emit(&observe::Listener::launched, plan_.construct());
  return {};
}

bool TargetRegion::may_stay_queued() {
  Device& device = plan_.device();
  if (bequest_ == nullptr && !device.defers()) [[likely]]
    return false;
  const Workspace& work = plan_.work();
  const launch::KernelFacts& facts = kernel_.facts;
  const auto copies_back = [&](const MapItem& item) {
    return item.is_data() && item.claim != MapItem::unmapped && item.type.has(MapType::from) &&
           (item.type.has(MapType::always) || mapping::Table::is_last_holder(work.maps.claims[item.claim]));
  };
  if (facts.traits.completion == protocol::Completion::unsignalled ||
      facts.environment.mode == protocol::ExecutionMode::bare || !work.inline_results.empty() ||
      !plan_.may_leave_work() || std::ranges::any_of(work.maps.items, copies_back))
    return false;
  if (bequest_ == nullptr)
    return !plan_.touches_exposed_memory() && std::ranges::none_of(work.maps.items, may_be_foreign_pointer) &&
           (facts.traits.follows_pointers == 0 || !device.has_exposures());

  // Other threads are not ordered behind a chain, so it may change no mapping. And what we send must not be
  // something that a kernel in the backlog has yet to write.
  constexpr std::size_t most_items = 128;
  const auto sends_reachable_memory = [&](const MapItem& item) {
    return (is_private(item) || (item.is_data() && item.type.has(MapType::always))) &&
           device.backend().kernels_can_reach(private_source(item));
  };
  return work.maps.items.size() <= most_items && !plan_.has_attached() &&
         !device.table().shares_host_memory() &&
         std::ranges::none_of(work.maps.claims, &mapping::Claim::created) &&
         std::ranges::none_of(work.maps.items, sends_reachable_memory);
}

Status TargetRegion::prepare_to_wait(launch::Launcher::Prepared& launch) {
  // Alone on the device, a region queues its copies back behind its kernel and waits once. That keeps its new
  // mappings closed to other threads while the kernel runs, which will not do when regions should overlap.
  const bool creates = std::ranges::any_of(plan_.maps().claims, &mapping::Claim::created);
  const bool is_alone = !plan_.construct().nowait && !plan_.device().table().is_contended();
  if (creates && !is_alone)
    if (auto arrived = plan_.wait(); !arrived) return arrived;

  if (creates && is_alone) plan_.leave(Release::only_created);
  plan_.gather_always_from();

  const Workspace& work = plan_.work();
  if (work.downloads.empty() || !work.inline_results.empty())
    plan_.lane().launcher().ask_for_signal(kernel_, !work.inline_results.empty(), launch);
  return {};
}

Status TargetRegion::finish() {
  if (stays_queued_ && bequest_ == nullptr) {
    plan_.leave(Release::all);
    return plan_.end();
  }
  if (stays_queued_ && plan_.may_leave_work()) {
    *bequest_ = {&plan_.device(), plan_.hand_over()};
    return {};
  }
  launch::Launcher& launcher = plan_.lane().launcher();
  launcher.await_signal(plan_.work().downloads.empty());
  plan_.download();
  if (auto ended = plan_.wait(); !ended) return ended;
  for (std::size_t index = 0; const std::span<std::byte> variable : plan_.work().inline_results)
    std::memcpy(variable.data(), &launcher.mailbox().results[index++], variable.size());
  return plan_.leave_and_wait();
}

Error TargetRegion::explain(Error error) { return plan_.explain(std::move(error), &kernel_); }

// A reduction's scalars need no mapping and no copies, unless they are on the device already or something
// else in the construct refers to them.
void TargetRegion::pass_results_by_value() {
  const protocol::KernelTraits& traits = kernel_.facts.traits;
  if (traits.inline_results == 0 || traits.completion != protocol::Completion::by_winner ||
      !plan_.lane().launcher().has_mailbox())
    return;
  std::vector<MapItem>& items = plan_.maps().items;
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
        std::ranges::any_of(items, overlaps) || plan_.device().table().locate(item.begin))
      return;
    results.push_back(&item);
  }
  for (MapItem* item : results) {
    plan_.work().inline_results.emplace_back(item->begin, item->bytes);
    item->type = MapType::parameter | MapType::literal;
    item->base = nullptr;
    std::memcpy(static_cast<void*>(&item->base), item->begin, item->bytes);
  }
}

Status TargetRegion::copy_private_items() {
  Workspace& work = plan_.work();
  const std::span<const MapItem> items = work.maps.items;
  if (std::ranges::none_of(items, is_private)) return {};

  // Small copies share the lane's scratch. Until it is reserved, their addresses are offsets.
  const auto shares_scratch = [&](const MapItem& item) {
    return plan_.device().pool().is_on() && item.bytes <= largest_private_scratch;
  };
  work.private_copies.resize(items.size());
  std::size_t scratch_bytes = 0;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const MapItem& item = items[index];
    if (!is_private(item)) continue;
    if (shares_scratch(item)) {
      work.private_copies[index] = DeviceAddress{align_up(scratch_bytes, alignment_for(item.bytes))};
      scratch_bytes = bits(work.private_copies[index]) + item.bytes;
      continue;
    }
    auto block = plan_.device().pool().allocate(item.bytes);
    if (!block) return block.error();
    work.private_copies[index] = work.temporary_blocks.emplace_back(std::move(*block)).address();
  }
  const auto scratch = reserve_private_scratch(scratch_bytes);
  if (!scratch) return scratch.error();

  for (std::size_t index = 0; index < items.size(); ++index) {
    const MapItem& item = items[index];
    if (!is_private(item)) continue;
    DeviceAddress& copy = work.private_copies[index];
    if (shares_scratch(item)) copy = *scratch + bits(copy);
    if (item.type.has(MapType::attach))
      work.patches.push_back({copy, plan_.translate(item, item.section_base())});
    if (!item.type.has(MapType::to | MapType::attach) || item.bytes == 0) continue;
    work.uploads.push_back({private_source(item), copy, item.bytes, shares_scratch(item) ? *scratch : copy});
    plan_.report(observe::CopyEvent{observe::Direction::to_device, as_pointer(copy), private_source(item),
                                    item.bytes, item.name});
  }
  return {};
}

Result<DeviceAddress> TargetRegion::reserve_private_scratch(std::size_t bytes) {
  Workspace& work = plan_.work();
  if (bytes > work.private_scratch.bytes()) {
    auto larger = plan_.device().pool().allocate(std::bit_ceil(bytes));
    if (!larger) return larger.error();
    // A backlog may still use the smaller one.
    work.temporary_blocks.push_back(std::exchange(work.private_scratch, std::move(*larger)));
  }
  return work.private_scratch.address();
}

// A lambda's captured pointers and references come as literal items whose base lies inside the lambda.
void TargetRegion::patch_captures() {
  Workspace& work = plan_.work();
  for (const MapItem& capture : work.maps.items) {
    if (!capture.type.has(MapType::literal) || !capture.has_pointer() || capture.claim == MapItem::unmapped)
      continue;
    const DeviceAddress value = plan_.translate(capture, capture.begin);
    const auto lambda = std::ranges::find_if(work.maps.items, [&](const MapItem& item) {
      return is_private(item) && capture.base >= item.begin && capture.base < item.begin + item.bytes;
    });
    if (lambda != work.maps.items.end())
      work.patches.push_back(
          {work.private_copies[lambda - work.maps.items.begin()] + (capture.base - lambda->begin), value});
    else if (capture.pointer_claim != MapItem::unmapped)
      plan_.attach(*work.maps.claims[capture.pointer_claim].mapping, capture.base, value);
  }
}

void TargetRegion::collect_parameters(protocol::LaunchWord word) {
  Workspace& work = plan_.work();
  work.parameters.push_back(word.bits());
  for (std::size_t index = 0; index < work.maps.items.size(); ++index) {
    const MapItem& item = work.maps.items[index];
    if (!item.type.has(MapType::parameter)) continue;
    if (item.type.has(MapType::literal))
      work.parameters.push_back(bits(item.base));
    else if (is_private(item))
      work.parameters.push_back(bits(work.private_copies[index] + (item.base - private_source(item))));
    else
      work.parameters.push_back(bits(plan_.translate(item, item.section_base())));
  }
}

void TargetRegion::report_launch(const LaunchRequest& request, const backend::Grid& grid) {
  if (!plan_.events().is_on()) return;
  const launch::KernelFacts& facts = kernel_.facts;
  plan_.emit(&observe::Listener::launch,
             observe::LaunchEvent{.kernel = kernel_.symbol.name,
                                  .mode = facts.environment.mode,
                                  .teams = std::uint64_t{grid.teams[0]} * grid.teams[1] * grid.teams[2],
                                  .threads = grid.threads[0] * grid.threads[1] * grid.threads[2],
                                  .requested_teams = request.grid.teams[0],
                                  .registers = facts.info.registers,
                                  .shared_bytes = facts.info.static_shared_bytes + grid.dynamic_shared_bytes,
                                  .multiprocessors = plan_.device().info().multiprocessors,
                                  .is_on_gpu = plan_.device().info().is_gpu});
}

}  // namespace slipway::constructs
