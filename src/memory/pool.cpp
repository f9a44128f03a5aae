#include "memory/pool.h"

#include <algorithm>
#include <vector>

namespace slipway::memory {
namespace {

constexpr std::size_t block_alignment = 256;
// The CUDA driver maps memory in pages of this size, so rounding large chunks up to it costs nothing.
constexpr std::size_t driver_page = 2 * mib;
// Less than this is not worth a thread.
constexpr std::size_t most_kept_for_good = 64 * mib;
// The wait that ends a quarantine takes 5 us on an idle GPU. With this many blocks that is nothing.
constexpr std::size_t most_quarantined_blocks = 1024;

}  // namespace

Block::~Block() {
  if (pool_ != nullptr) pool_->release(address_, bytes_, is_exposed_.load(std::memory_order_relaxed));
}

void Block::swap(Block& other) noexcept {
  std::swap(pool_, other.pool_);
  std::swap(address_, other.address_);
  std::swap(bytes_, other.bytes_);
  const bool was_exposed = is_exposed_.load(std::memory_order_relaxed);
  is_exposed_.store(other.is_exposed_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  other.is_exposed_.store(was_exposed, std::memory_order_relaxed);
}

Pool::Pool(backend::Device& device, backend::MemoryKind kind, PoolLimits limits)
    : device_(device), kind_(kind), limits_(limits) {}

Pool::~Pool() {
  {
    const Lock lock(mutex_);
    closing_ = true;
  }
  wake_reaper_.notify_one();
  if (reaper_.joinable()) reaper_.join();
  trim();
}

Result<Block> Pool::allocate(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  Result<DeviceAddress> address;
  if (bytes > std::min(limits_.largest_pooled, limits_.most_idle)) {
    address = ask_driver(bytes);
  } else {
    Lock lock(mutex_);
    const std::size_t rounded = round_up(bytes, block_alignment);
    if (quarantined_bytes_ >= rounded && !has_room_for(rounded)) end_quarantine(lock);
    address = shares_a_chunk(rounded) ? take_range(lock, rounded) : take_chunk(lock, rounded);
  }
  if (!address) return address.error();
  return Block(this, *address, bytes);
}

void Pool::release(DeviceAddress address, std::size_t bytes, bool is_exposed) {
  if (bytes > std::min(limits_.largest_pooled, limits_.most_idle)) return device_.free(kind_, address);
  Lock lock(mutex_);
  const std::size_t rounded = round_up(bytes, block_alignment);
  if (is_exposed) {
    quarantine_.emplace_back(rounded, address);
    quarantined_bytes_ += rounded;
  } else {
    put(address, rounded);
  }
  if (quarantine_.size() >= most_quarantined_blocks || spare_bytes() + unused_end_bytes_ > limits_.most_idle)
    end_quarantine(lock);
  if (idle_bytes_ + unused_end_bytes_ > limits_.most_idle)
    free_idle_chunks(lock, limits_.most_idle - std::min(unused_end_bytes_, limits_.most_idle), Clock::now());
  if (spare_bytes() <= most_kept_for_good) return;
  if (!reaper_.joinable()) reaper_ = std::thread([this] { reap(); });
  if (reaper_sleeps_) wake_reaper_.notify_one();
}

void Pool::put(DeviceAddress address, std::size_t bytes) {
  if (shares_a_chunk(bytes))
    put_range(address, bytes);
  else
    put_chunk(address, bytes);
}

void Pool::trim() {
  Lock lock(mutex_);
  end_quarantine(lock);
  free_idle_chunks(lock, 0, Clock::now());
}

bool Pool::has_room_for(std::size_t bytes) const {
  if (!shares_a_chunk(bytes)) return idle_chunk_for(bytes) != idle_chunks_.end();
  return ranges_by_size_.lower_bound({bytes, {}}) != ranges_by_size_.end() ||
         idle_chunk_for(limits_.shared_chunk) != idle_chunks_.end();
}

Pool::IdleChunks::const_iterator Pool::idle_chunk_for(std::size_t bytes) const {
  const auto best = idle_chunks_.lower_bound({bytes, {}});
  return best != idle_chunks_.end() && best->first.first <= 2 * chunk_bytes_for(bytes) ? best
                                                                                       : idle_chunks_.end();
}

std::size_t Pool::chunk_bytes_for(std::size_t bytes) const {
  return round_up(bytes, std::min(driver_page, limits_.shared_chunk));
}

void Pool::end_quarantine(Lock& lock) {
  if (quarantine_.empty()) return;
  const std::vector<SizeAndAddress> blocks = std::exchange(quarantine_, {});
  quarantined_bytes_ = 0;
  lock.unlock();
  device_.wait_for_other_libraries();
  lock.lock();
  for (const auto& [bytes, address] : blocks) put(address, bytes);
}

Result<DeviceAddress> Pool::take_range(Lock& lock, std::size_t bytes) {
  const auto best = ranges_by_size_.lower_bound({bytes, {}});
  if (best == ranges_by_size_.end()) {
    auto chunk = take_chunk(lock, limits_.shared_chunk);
    if (chunk) add_range(*chunk + bytes, limits_.shared_chunk - bytes);
    return chunk;
  }
  const auto [available, address] = *best;
  ranges_by_size_.erase(best);
  ranges_by_address_.erase(address);
  if (available > bytes) add_range(address + bytes, available - bytes);
  return address;
}

void Pool::put_range(DeviceAddress address, std::size_t bytes) {
  const DeviceAddress chunk = std::prev(chunks_in_use_.upper_bound(address))->first;
  const auto absorb = [&](auto range) {
    ranges_by_size_.erase({range->second, range->first});
    address = std::min(address, range->first);
    bytes += range->second;
    ranges_by_address_.erase(range);
  };
  if (const auto next = ranges_by_address_.find(address + bytes);
      next != ranges_by_address_.end() && next->first - chunk < limits_.shared_chunk)
    absorb(next);
  if (auto before = ranges_by_address_.lower_bound(address);
      address != chunk && before != ranges_by_address_.begin()) {
    --before;
    if (before->first + before->second == address) absorb(before);
  }
  if (bytes == limits_.shared_chunk)
    put_chunk(chunk, bytes);
  else
    add_range(address, bytes);
}

void Pool::add_range(DeviceAddress address, std::size_t bytes) {
  ranges_by_address_.emplace(address, bytes);
  ranges_by_size_.emplace(bytes, address);
}

Result<DeviceAddress> Pool::take_chunk(Lock& lock, std::size_t bytes) {
  std::size_t chunk_bytes = chunk_bytes_for(bytes);
  Result<DeviceAddress> address;
  if (const auto idle = idle_chunk_for(bytes); idle != idle_chunks_.end()) {
    std::tie(chunk_bytes, address) = idle->first;
    idle_chunks_.erase(idle);
    idle_bytes_ -= chunk_bytes;
  } else {
    lock.unlock();
    address = ask_driver(chunk_bytes);
    lock.lock();
    if (!address) return address;
  }
  chunks_in_use_.emplace(*address, chunk_bytes);
  unused_end_bytes_ += chunk_bytes - bytes;
  return address;
}

void Pool::put_chunk(DeviceAddress address, std::size_t bytes) {
  const std::size_t chunk_bytes = chunks_in_use_.extract(address).mapped();
  unused_end_bytes_ -= chunk_bytes - bytes;
  idle_bytes_ += chunk_bytes;
  idle_chunks_.emplace(SizeAndAddress{chunk_bytes, address}, Clock::now());
}

Result<DeviceAddress> Pool::ask_driver(std::size_t bytes) {
  auto address = device_.allocate(kind_, bytes);
  if (address || address.error().code != Errc::out_of_memory) return address;
  trim();
  return device_.allocate(kind_, bytes);
}

// Frees the chunks that have been idle longest, without the lock: the driver may wait for running kernels.
void Pool::free_idle_chunks(Lock& lock, std::size_t keep_bytes, Clock::time_point idle_since) {
  std::vector<std::pair<SizeAndAddress, Clock::time_point>> chunks(idle_chunks_.begin(), idle_chunks_.end());
  std::ranges::sort(chunks, {}, [](const auto& chunk) { return chunk.second; });
  std::vector<DeviceAddress> unwanted;
  for (const auto& [chunk, since] : chunks) {
    if (idle_bytes_ <= keep_bytes || since > idle_since) break;
    idle_chunks_.erase(chunk);
    idle_bytes_ -= chunk.first;
    unwanted.push_back(chunk.second);
  }
  lock.unlock();
  for (const DeviceAddress address : unwanted) device_.free(kind_, address);
  lock.lock();
}

void Pool::reap() {
  Lock lock(mutex_);
  while (!closing_) {
    reaper_sleeps_ = true;
    wake_reaper_.wait(lock, [&] { return closing_ || spare_bytes() > most_kept_for_good; });
    reaper_sleeps_ = false;
    wake_reaper_.wait_for(lock, limits_.idle_lifetime / 2, [&] { return closing_; });
    end_quarantine(lock);
    free_idle_chunks(lock, most_kept_for_good, Clock::now() - limits_.idle_lifetime);
  }
}

}  // namespace slipway::memory
