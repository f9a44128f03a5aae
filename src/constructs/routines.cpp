#include "constructs/routines.h"

#include <algorithm>
#include <cstring>

#include "constructs/operation.h"

namespace slipway::constructs {
namespace {

using observe::Direction;
using Action = observe::MappingEvent::Action;

void report(Device& device, observe::Construct routine, const observe::MappingEvent& event) {
  routine.device = device.number();
  device.process().events.emit(&observe::Listener::mapping, routine, event);
}

// `plan_work` adds the routine's commands.
template <class PlanWork>
Status run_and_wait(Device& device, const observe::Construct& routine, PlanWork plan_work) {
  auto executor = device.lease_executor();
  if (!executor) return executor.error();
  Operation operation(std::move(*executor), routine);
  Plan& plan = operation.plan();
  plan.commands.emplace_back(command::Drain{});
  plan_work(plan, operation.reporter());
  plan.commands.emplace_back(command::Wait{});
  const Status done = operation.run();
  return done ? done : operation.explain(done.error());
}

Direction direction_of(Location to, Location from) {
  if (to.device != nullptr && from.device != nullptr) return Direction::between_devices;
  return to.device != nullptr ? Direction::to_device : Direction::to_host;
}

// Devices of different back ends cannot address each other's memory.
bool needs_host_stop(Location to, Location from) {
  if (to.device == nullptr || from.device == nullptr) return false;
  const backend::Device& target = to.device->backend();
  const backend::Device& source = from.device->backend();
  return typeid(target) != typeid(source);
}

Status copy_through_host(Location to, Location from, std::size_t bytes, const observe::Construct& routine) {
  std::vector<std::byte> buffer(std::min(bytes, 64 * mib));
  for (std::size_t at = 0; at < bytes; at += buffer.size()) {
    const std::size_t step = std::min(buffer.size(), bytes - at);
    const Location stop{nullptr, buffer.data()};
    if (auto got = copy_memory(stop, {from.device, from.address + at}, step, routine); !got) return got;
    if (auto put = copy_memory({to.device, to.address + at}, stop, step, routine); !put) return put;
  }
  return {};
}

bool fits(const RectangleSide& side, std::span<const std::size_t> volume) {
  for (std::size_t axis = 0; axis < volume.size(); ++axis)
    if (side.offsets[axis] > side.dimensions[axis] ||
        volume[axis] > side.dimensions[axis] - side.offsets[axis])
      return false;
  return true;
}

// Calls visit(to, from) with the start of each block that the innermost `inner` axes span.
template <class Visit>
void for_each_block(const RectangleSide& to, const RectangleSide& from, std::span<const std::size_t> volume,
                    std::size_t element_bytes, std::size_t inner, Visit visit) {
  std::vector<std::size_t> index(volume.size());
  const auto start_of = [&](const RectangleSide& side) {
    std::size_t element = 0;
    for (std::size_t axis = 0; axis < volume.size(); ++axis)
      element = element * side.dimensions[axis] + side.offsets[axis] + index[axis];
    return side.array.address + element * element_bytes;
  };
  for (std::size_t axis = 1; axis > 0;) {
    visit(start_of(to), start_of(from));
    for (axis = volume.size() - inner; axis > 0 && ++index[axis - 1] == volume[axis - 1]; --axis)
      index[axis - 1] = 0;
  }
}

}  // namespace

Status copy_memory(Location to, Location from, std::size_t bytes, const observe::Construct& routine) {
  if (needs_host_stop(to, from)) return copy_through_host(to, from, bytes, routine);
  Device* device = to.device != nullptr ? to.device : from.device;
  if (device == nullptr) {
    std::memmove(to.address, from.address, bytes);
    return {};
  }
  return run_and_wait(*device, routine, [&](Plan& plan, const Reporter& reporter) {
    const Direction direction = direction_of(to, from);
    reporter.copy({direction, to.address, from.address, bytes, nullptr,
                   from.device != nullptr ? std::optional(from.device->number()) : std::nullopt},
                  plan);
    if (direction == Direction::between_devices)
      plan.commands.emplace_back(
          command::CopyOnDevice{as_device_address(to.address), as_device_address(from.address), bytes});
    else if (direction == Direction::to_device)
      plan.uploads.push_back({from.address, as_device_address(to.address), bytes});
    else
      plan.downloads.push_back({to.address, as_device_address(from.address), bytes});
    plan.add_upload();
    plan.add_download();
  });
}

Status copy_rectangle(const RectangleSide& to, const RectangleSide& from, std::span<const std::size_t> volume,
                      std::size_t element_bytes, const observe::Construct& routine) {
  if (!fits(to, volume) || !fits(from, volume))
    return Error{Errc::bad_argument, "the volume does not fit inside an array"};
  if (element_bytes == 0 || std::ranges::count(volume, 0) > 0) return {};
  const std::size_t row_bytes = volume.back() * element_bytes;

  Device* device = to.array.device != nullptr ? to.array.device : from.array.device;
  if (device == nullptr || volume.size() == 1 || needs_host_stop(to.array, from.array)) {
    Status status;
    for_each_block(to, from, volume, element_bytes, 1, [&](std::byte* to_row, std::byte* from_row) {
      if (status)
        status = copy_memory({to.array.device, to_row}, {from.array.device, from_row}, row_bytes, routine);
    });
    return status;
  }

  const std::size_t inner = std::min<std::size_t>(volume.size(), 3);
  const std::size_t rows = volume.end()[-2];
  const std::size_t planes = inner == 3 ? volume.end()[-3] : 1;
  const auto side_at = [&](const RectangleSide& side, std::byte* start) {
    return backend::BoxSide{start, side.dimensions.back() * element_bytes, side.dimensions.end()[-2]};
  };
  std::vector<backend::BoxCopy> boxes;
  return run_and_wait(*device, routine, [&](Plan& plan, const Reporter& reporter) {
    const Direction direction = direction_of(to.array, from.array);
    for_each_block(to, from, volume, element_bytes, inner, [&](std::byte* to_box, std::byte* from_box) {
      reporter.copy({direction, to_box, from_box, row_bytes * rows * planes}, plan);
      boxes.push_back({side_at(to, to_box), side_at(from, from_box), row_bytes, rows, planes});
    });
    plan.commands.emplace_back(command::CopyBoxes{boxes, direction});
  });
}

Status fill_memory(Location start, std::uint8_t value, std::size_t bytes, const observe::Construct& routine) {
  if (start.device == nullptr) {
    std::memset(start.address, value, bytes);
    return {};
  }
  return run_and_wait(*start.device, routine, [&](Plan& plan, const Reporter&) {
    plan.commands.emplace_back(command::Fill{as_device_address(start.address), value, bytes});
  });
}

Result<DeviceAddress> allocate(Device& device, backend::MemoryKind kind, std::size_t bytes,
                               const observe::Construct& routine) {
  // A backlog may hold the memory that we need.
  if (auto settled = settle(device); !settled) return settled.error();
  const auto address = device.allocate(kind, bytes);
  if (address) report(device, routine, {Action::allocated, nullptr, *address, bytes, nullptr});
  return address;
}

Status free(Device& device, backend::MemoryKind kind, DeviceAddress address,
            const observe::Construct& routine) {
  const auto block = device.take_back(kind, address);
  if (!block) return block.error();
  report(device, routine, {Action::freed, nullptr, address, block->bytes(), nullptr});
  return {};
}

Status associate(Device& device, const void* host, DeviceAddress address, std::size_t bytes,
                 const observe::Construct& routine) {
  device.mark_used();
  device.note_exposure();
  const auto existing = device.table().add_permanent(as_host_address(host), bytes, address,
                                                     mapping::Lifetime::associated, nullptr);
  if (!existing)
    report(device, routine, {Action::associated, host, address, bytes, nullptr});
  else if (existing->begin != host || existing->lifetime != mapping::Lifetime::associated ||
           existing->device != address)
    return Error{Errc::bad_mapping, "the host range is already mapped to other device memory"};
  return {};
}

Status disassociate(Device& device, const void* host, const observe::Construct& routine) {
  const auto removed = device.table().remove_permanent(as_host_address(host), mapping::Lifetime::associated);
  if (!removed) return Error{Errc::bad_mapping, "the pointer was not associated by omp_target_associate_ptr"};
  report(device, routine, {Action::disassociated, host, removed->device, removed->bytes, nullptr});
  return {};
}

}  // namespace slipway::constructs
