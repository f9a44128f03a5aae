#include "memory/transfers.h"

#include <algorithm>
#include <cstring>

namespace slipway::memory {
namespace {

// Most programs never need more than the first slab.
constexpr std::size_t first_slab_bytes = 256 * kib;
constexpr std::size_t slab_bytes = 8 * mib;
constexpr std::size_t least_batch_bytes = 512 * kib;
// From this size, asking the driver whether memory is pinned costs less than staging it.
constexpr std::size_t least_direct_bytes = 32 * kib;
// From this size, a run is worth a driver call of its own.
constexpr std::size_t least_separate_bytes = 128 * kib;
constexpr std::size_t warp_task_bytes = protocol::largest_copy_piece;
constexpr std::size_t vector_bytes = 16;
constexpr std::size_t pointer_bytes = sizeof(DeviceAddress);

std::size_t table_bytes_for(std::size_t run_bytes) {
  return divide_up(std::min(run_bytes, least_separate_bytes), warp_task_bytes) * sizeof(protocol::CopyPiece);
}

template <class T>
void sort_by_device_address(std::vector<T>& list) {
  if (!std::ranges::is_sorted(list, {}, &T::device)) std::ranges::sort(list, {}, &T::device);
}

void merge(std::vector<Piece>& pieces) {
  sort_by_device_address(pieces);
  std::size_t kept = 0;
  for (const Piece& piece : pieces) {
    Piece* last = kept > 0 ? &pieces[kept - 1] : nullptr;
    const std::size_t offset = last != nullptr ? piece.device - last->device : 0;
    if (last != nullptr && last->can_join(piece) && offset <= last->bytes &&
        bits(last->host) + offset == bits(piece.host))
      last->bytes = std::max(last->bytes, offset + piece.bytes);
    else
      pieces[kept++] = piece;
  }
  pieces.resize(kept);
}

// The sorted patches that touch a piece.
std::span<const Patch> patches_in(std::span<const Patch> patches, const Piece& piece) {
  const auto from = std::ranges::upper_bound(patches, piece.device + -pointer_bytes, {}, &Patch::device);
  return {from,
          std::ranges::lower_bound(from, patches.end(), piece.device + piece.bytes, {}, &Patch::device)};
}

void apply(std::span<const Patch> patches, const Piece& run) {
  for (const Patch& patch : patches_in(patches, run)) {
    const DeviceAddress from = std::max(patch.device, run.device);
    const DeviceAddress to = std::min(patch.device + pointer_bytes, run.device + run.bytes);
    std::memcpy(run.host + (from - run.device), as_host_address(&patch.value) + (from - patch.device),
                to - from);
  }
}

}  // namespace

void Transfers::upload(std::vector<Piece>& pieces, std::vector<Patch>& patches) {
  merge(pieces);
  sort_by_device_address(patches);
  patches.erase(std::ranges::unique(patches, {}, &Patch::device).begin(), patches.end());
  const std::size_t data_pieces = pieces.size();
  std::size_t next = 0;
  for (const Patch& patch : patches) {
    while (next < data_pieces && pieces[next].device + pieces[next].bytes < patch.device + pointer_bytes)
      ++next;
    if (next == data_pieces || pieces[next].device > patch.device)
      pieces.push_back({as_host_address(&patch.value), patch.device, pointer_bytes});
  }
  move(Direction::to_device, pieces, patches);
  pieces.clear();
  patches.clear();
}

void Transfers::download(std::vector<Piece>& pieces) {
  merge(pieces);
  move(Direction::to_host, pieces, {});
  pieces.clear();
}

Status Transfers::finish() {
  if (const Status waited = queue_.wait(); status_) status_ = waited;
  for (std::size_t age = 1; age <= slab_count; ++age) deliver((current_ + age) % slab_count);
  current_ = used_ = 0;
  copied_directly_ = false;
  copy_kernel_.reset();
  return status_;
}

bool Transfers::uses_host_memory() const {
  return copied_directly_ || !status_ || !std::ranges::all_of(arrivals_, &std::vector<Move>::empty);
}

void Transfers::move(Direction direction, std::span<const Piece> pieces, std::span<const Patch> patches) {
  std::size_t total = 0;
  for (const Piece& piece : pieces) total += piece.bytes;
  // An upload in several batches lets the link carry one while the host packs the next.
  batch_limit_ = direction == Direction::to_device ? std::max(total / 4, least_batch_bytes) : slab_bytes;

  for (const Piece& piece : pieces) {
    if (piece.bytes >= least_direct_bytes && patches_in(patches, piece).empty() &&
        resources_.device.is_pinned(piece.host, piece.bytes)) {
      copy_directly(direction, piece.host, piece.device, piece.bytes);
      copied_directly_ = true;
    } else {
      stage(direction, piece, patches);
    }
  }
  send_batch(direction, patches);
}

void Transfers::stage(Direction direction, Piece piece, std::span<const Patch> patches) {
  while (piece.bytes > 0 && status_) {
    const std::size_t overhead = 2 * vector_bytes + table_bytes_for(piece.bytes);
    if (room() < overhead + std::min(piece.bytes, warp_task_bytes)) {
      send_batch(direction, patches);
      next_slab();
      continue;
    }
    used_ += (bits(piece.device) - used_) % vector_bytes;
    const std::size_t bytes =
        std::min({piece.bytes, room() - overhead + vector_bytes, batch_limit_ - batch_bytes_});
    const HostAddress staged = as_pointer(slabs_.at(current_).address() + used_);
    moves_.push_back(direction == Direction::to_device ? Move{staged, piece.host, bytes}
                                                       : Move{piece.host, staged, bytes});
    Piece* run = runs_.empty() ? nullptr : &runs_.back();
    if (run != nullptr && run->can_join(piece) && run->device + run->bytes == piece.device)
      run->bytes += bytes;
    else
      runs_.push_back({staged, piece.device, bytes, piece.allocation});
    used_ += bytes;
    batch_bytes_ += bytes;
    table_bytes_ += table_bytes_for(bytes);
    piece = {piece.host + bytes, piece.device + bytes, piece.bytes - bytes, piece.allocation};
    if (batch_bytes_ == batch_limit_) send_batch(direction, patches);
  }
}

void Transfers::send_batch(Direction direction, std::span<const Patch> patches) {
  if (runs_.empty()) return;
  if (direction == Direction::to_device) {
    resources_.crew.copy(moves_);
    for (const Piece& run : runs_) apply(patches, run);
  } else {
    arrivals_.at(current_).insert(arrivals_.at(current_).end(), moves_.begin(), moves_.end());
  }
  send_runs(direction);
  moves_.clear();
  runs_.clear();
  batch_bytes_ = table_bytes_ = 0;
}

void Transfers::send_runs(Direction direction) {
  const auto is_small = [](const Piece& run) { return run.bytes < least_separate_bytes; };
  const bool gathers = copy_kernel_ && std::ranges::count_if(runs_, is_small) > 1;
  used_ = round_up(used_, alignof(protocol::CopyPiece));
  const DeviceAddress table = slabs_.at(current_).address() + used_;
  std::uint64_t tasks = 0;

  for (const Piece& run : runs_) {
    if (!gathers || !is_small(run)) {
      copy_directly(direction, run.host, run.device, run.bytes);
      continue;
    }
    for (std::size_t at = 0; at < run.bytes; at += warp_task_bytes) {
      protocol::CopyPiece task{bits(run.device + at), bits(run.host + at),
                               std::min(warp_task_bytes, run.bytes - at)};
      if (direction == Direction::to_host) std::swap(task.to, task.from);
      as_pointer<protocol::CopyPiece>(table)[tasks++] = task;
    }
  }
  if (tasks == 0) return;

  used_ += tasks * sizeof(protocol::CopyPiece);
  constexpr std::uint32_t warps_per_team = 4;
  const auto teams = std::min<std::uint32_t>(divide_up(tasks, warps_per_team),
                                             16 * resources_.device.info().multiprocessors);
  queue_.launch(*copy_kernel_, {{teams, 1, 1}, {warps_per_team * copy_kernel_->info().lanes, 1, 1}},
                std::array{std::uint64_t{bits(table)}, tasks});
}

void Transfers::copy_directly(Direction direction, void* pinned, DeviceAddress device, std::size_t bytes) {
  if (direction == Direction::to_device)
    queue_.upload(device, pinned, bytes);
  else
    queue_.download(pinned, device, bytes);
}

std::size_t Transfers::room() const { return slabs_.at(current_).bytes() - used_ - table_bytes_; }

void Transfers::next_slab() {
  if (slabs_.at(current_).bytes() > 0) {
    queue_.set_mark(current_);
    in_flight_.at(current_) = true;
    current_ = (current_ + 1) % slab_count;
    used_ = 0;
  }
  if (in_flight_.at(current_)) {
    status_ = queue_.wait_for_mark(current_);
    deliver(current_);
  }
  if (slabs_.at(current_).bytes() > 0) return;
  if (auto slab = resources_.pinned.allocate(current_ == 0 ? first_slab_bytes : slab_bytes))
    slabs_.at(current_) = std::move(*slab);
  else
    status_ = slab.error();
}

void Transfers::deliver(std::size_t slab) {
  if (status_ && !arrivals_.at(slab).empty()) resources_.crew.copy(arrivals_.at(slab));
  arrivals_.at(slab).clear();
  in_flight_.at(slab) = false;
}

}  // namespace slipway::memory
