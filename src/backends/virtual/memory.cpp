#include "backends/virtual/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <cwchar>

#include "support/error.h"
#include "support/sizes.h"

namespace slipway::virtual_gpu {
namespace {

constexpr std::size_t large_page = 2 * mib;
// From this size on, an allocation's pages are poisoned as they are first touched.
constexpr std::size_t least_lazy_bytes = 128 * mib;
// Smaller blocks keep their memory while they wait; larger ones keep only their addresses.
constexpr std::size_t least_returned_bytes = 256 * kib;
constexpr std::size_t most_quarantined_bytes = 64 * mib;
// Spare address space keeps freed addresses out of use, and makes up for red zones.
constexpr std::size_t most_space = 256 * gib;

std::size_t red_zone(std::size_t bytes) {
  return std::clamp<std::size_t>(std::bit_ceil(bytes / 4), 256, large_page);
}
std::size_t block_bytes(std::size_t bytes) {
  const std::size_t padded = bytes + 2 * red_zone(bytes);
  return padded < large_page ? std::bit_ceil(padded) : round_up(padded, large_page);
}
std::size_t quarantine_cost(std::size_t bytes) { return std::min(block_bytes(bytes), least_returned_bytes); }

void* map_zeros(void* start, std::size_t bytes) {
  return mmap(start, bytes, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start != nullptr ? MAP_FIXED : 0), -1, 0);
}

void poison_lazily(std::byte* start, std::size_t bytes) {
  static const int file = [] {
    const int made = memfd_create("slipway-poison", MFD_CLOEXEC);
    const std::vector<std::uint32_t> words(large_page / sizeof poison_word, poison_word);
    return write(made, words.data(), large_page) == large_page ? made : -1;
  }();
  for (std::size_t at = 0; at < bytes; at += large_page)
    if (mmap(start + at, large_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file,
             0) == MAP_FAILED)
      poison(start + at, large_page);
}

}  // namespace

void poison(void* start, std::size_t bytes) {
  std::wmemset(static_cast<wchar_t*>(start), static_cast<wchar_t>(poison_word),
               divide_up(bytes, sizeof poison_word));
}

std::size_t share_of_address_space(std::size_t share) {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur / share;
}

Reservation::Reservation(std::size_t bytes)
    : start_(static_cast<std::byte*>(map_zeros(nullptr, bytes))), bytes_(bytes) {
  if (start_ == MAP_FAILED)
    fail({Errc::out_of_memory,
          "the virtual GPU could not reserve " + format_size(bytes) + " of address space",
          "raise the limit on virtual memory with ulimit -v"});
}

Reservation& Reservation::operator=(Reservation other) noexcept {
  std::swap(start_, other.start_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Reservation::~Reservation() {
  if (start_ != nullptr) munmap(start_, bytes_);
}

std::size_t Arena::capacity_for(std::size_t share) {
  const std::size_t host_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min({8 * gib, host_bytes / 2, share_of_address_space(share) / 8 * 7});
}

Arena::Arena(std::size_t share)
    : space_(std::min(most_space, share_of_address_space(share)) / large_page * large_page),
      capacity_(capacity_for(share)),
      shadow_(space_.bytes() / granule + 1) {
  const std::uintptr_t first = round_up(bits(space_.start()), large_page);
  free_pages_[first] = (space_.bytes() - (first - bits(space_.start()))) / large_page * large_page;
}

// Addresses that were never used lie last, and are taken first.
std::optional<std::uintptr_t> Arena::take_block(std::size_t size) {
  std::vector<std::uintptr_t>* small = size < large_page ? &reusable_.at(std::countr_zero(size)) : nullptr;
  if (small == nullptr || small->empty()) {
    const std::size_t needed = std::max(size, large_page);
    const auto range = std::find_if(free_pages_.rbegin(), free_pages_.rend(),
                                    [&](auto each) { return each.second >= needed; });
    if (range == free_pages_.rend()) return {};
    const auto [start, bytes] = *range;
    free_pages_.erase(start);
    if (bytes > needed) free_pages_[start + needed] = bytes - needed;
    by_block_.erase(by_block_.lower_bound(start), by_block_.lower_bound(start + needed));
    if (small == nullptr) return start;
    for (std::size_t left = needed; left > 0; left -= size) small->push_back(start + left - size);
  }
  const std::uintptr_t block = small->back();
  small->pop_back();
  return block;
}

std::byte* Arena::allocate(std::size_t bytes, void* heap_block) {
  std::unique_lock lock(mutex_);
  // A heap object's room is already counted, as part of the heap.
  const std::size_t counted = heap_block == nullptr ? bytes : 0;
  if (counted > capacity_ - used_bytes_) return nullptr;
  const std::size_t size = block_bytes(bytes);
  std::optional<std::uintptr_t> taken;
  while (!(taken = take_block(size)) && !quarantine_.empty()) end_oldest_quarantine();
  if (!taken) return nullptr;

  const std::uintptr_t block = *taken;
  const Allocation allocation{block + red_zone(bytes), bytes, heap_block};
  by_block_.insert_or_assign(block, allocation);
  used_bytes_ += counted;
  lock.unlock();

  auto* start = reinterpret_cast<std::byte*>(allocation.start);
  if (size >= large_page) madvise(reinterpret_cast<void*>(block), size, MADV_HUGEPAGE);
  if (bytes >= least_lazy_bytes)
    poison_lazily(start, bytes);
  else
    poison(start, bytes);
  mark(allocation, true);
  return start;
}

std::optional<Arena::Allocation> Arena::free(const void* start) {
  const std::scoped_lock lock(mutex_);
  auto entry = by_block_.upper_bound(bits(start));
  if (entry == by_block_.begin()) return {};
  auto& [block, allocation] = *--entry;
  if (allocation.start != bits(start) || !allocation.is_live) return {};

  allocation.is_live = false;
  mark(allocation, false);
  if (allocation.heap_block == nullptr) used_bytes_ -= allocation.bytes;
  if (block_bytes(allocation.bytes) >= least_returned_bytes)
    map_zeros(reinterpret_cast<void*>(block), block_bytes(allocation.bytes));
  const Allocation freed = allocation;
  quarantine_.push_back(block);
  quarantined_bytes_ += quarantine_cost(freed.bytes);
  while (quarantined_bytes_ > most_quarantined_bytes) end_oldest_quarantine();
  return freed;
}

void Arena::end_oldest_quarantine() {
  const std::uintptr_t block = quarantine_.front();
  quarantine_.pop_front();
  const std::size_t bytes = by_block_.at(block).bytes;
  quarantined_bytes_ -= quarantine_cost(bytes);
  std::size_t size = block_bytes(bytes);
  if (size < large_page) return reusable_.at(std::countr_zero(size)).push_back(block);
  if (const auto next = free_pages_.extract(block + size)) size += next.mapped();
  const auto range = free_pages_.emplace(block, size).first;
  if (range == free_pages_.begin()) return;
  if (auto& [start, length] = *std::prev(range); start + length == block) {
    length += size;
    free_pages_.erase(range);
  }
}

std::size_t Arena::free_bytes() const {
  const std::scoped_lock lock(mutex_);
  return capacity_ - used_bytes_;
}

void Arena::mark(const Allocation& allocation, bool is_live) {
  std::byte* shadow = shadow_.start() + (allocation.start - bits(space_.start())) / granule;
  const std::size_t whole = allocation.bytes / granule;
  // A large block's shadow starts on a page if the arena is aligned, and the rest of its last page is red
  // zone.
  if (is_live || allocation.bytes < 4 * large_page || madvise(shadow, whole + 1, MADV_DONTNEED) != 0)
    std::memset(shadow, is_live ? granule : 0, whole);
  if (allocation.bytes % granule != 0)
    shadow[whole] = static_cast<std::byte>(is_live ? allocation.bytes % granule : 0);
}

bool Arena::spans_live_granules(std::size_t offset, std::size_t bytes) const {
  if (bytes > space_.bytes() - offset) return false;
  const std::size_t last = (offset + bytes - 1) / granule;
  const std::byte* shadow = shadow_.start();
  return std::all_of(shadow + offset / granule, shadow + last,
                     [](std::byte live) { return live == std::byte{granule}; }) &&
         (offset + bytes - 1) % granule < live_bytes(last);
}

std::optional<Arena::Allocation> Arena::near(std::uintptr_t address) const {
  const std::scoped_lock lock(mutex_);
  const auto next = by_block_.upper_bound(address);
  return next != by_block_.begin() ? std::optional(std::prev(next)->second) : std::nullopt;
}

HostVisibleMemory::HostVisibleMemory() : arena_(16) {}

HostVisibleMemory& HostVisibleMemory::get() {
  static auto* const memory = new HostVisibleMemory;  // Kernels may run while statics are destroyed.
  return *memory;
}

bool HostVisibleMemory::lock(const void* start, std::size_t bytes) {
  const std::scoped_lock guard(mutex_);
  return locked_.emplace(bits(start), bytes).second;
}

bool HostVisibleMemory::unlock(const void* start) {
  const std::scoped_lock guard(mutex_);
  return locked_.erase(bits(start)) > 0;
}

bool HostVisibleMemory::holds(std::uintptr_t address, std::size_t bytes) const {
  if (arena_.holds(address)) return arena_.is_live(address, bytes);
  const std::scoped_lock guard(mutex_);
  const auto next = locked_.upper_bound(address);
  return next != locked_.begin() && address - std::prev(next)->first + bytes <= std::prev(next)->second;
}

}  // namespace slipway::virtual_gpu
