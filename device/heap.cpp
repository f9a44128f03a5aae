// A lock-free allocator, since an AMD lane that waits for a lock can starve the lane that holds it.
//
// The heap is an array of pages. A page holds small blocks of one power-of-two size, or is part of one large
// block, or is free. A thread first reserves a block by counting itself into the page's state, and then finds
// one in the page's bitmap. The last block to leave frees the page, whose bitmap is then clear for any other
// size.
//
// Threads pick pages at random, from a window that widens as they miss. That spreads them without a shared
// cursor, and keeps small blocks near the bottom of the heap and large ones near the top.
#include "device/heap.h"

#include "protocol/heap.h"

extern "C" {
SLIPWAY_VISIBLE_TO_HOST slipway::protocol::Heap SLIPWAY_CONSTANT __slipway_heap = {};
}

namespace slipway::device {
namespace {

using protocol::heap_page_bytes;
using protocol::heap_smallest_block;
using protocol::PageHeader;

constexpr uint32_t use_shift = 24;
constexpr uint32_t reservations_mask = (1U << use_shift) - 1;
constexpr uint32_t size_classes = __builtin_ctzll(heap_page_bytes / heap_smallest_block);
// A page's use is 0 if it is free, 1 + the size class for small blocks, or one of these.
constexpr uint32_t large_block_start = 0xfe;
constexpr uint32_t large_block_rest = 0xff;

struct Heap {
  PageHeader* headers = __slipway_heap.headers;
  char* pages = __slipway_heap.pages;
  uint32_t page_count = __slipway_heap.page_count;
};

class Random {
 public:
  // Lanes of a warp draw alike, so their blocks lie together.
  Random() : state_(target::block_index() * 32 + target::thread_index() / lane_count) {}
  uint32_t below(uint32_t bound) {
    state_ = (state_ + 0x9e3779b9) * 0x85ebca6b;
    state_ ^= state_ >> 15;
    return uint64_t{state_ * 0xc2b2ae35} * bound >> 32;
  }

 private:
  uint32_t state_;
};

// Gives up one reservation. A page with none left is freed, unless another thread gets in first.
void leave_page(PageHeader& page) {
  const uint32_t state = target::fetch_add<Scope::device>(page.state, -1U) - 1;
  if ((state & reservations_mask) == 0) target::compare_and_swap<Scope::device>(page.state, state, 0);
}

void* take_small_block(const Heap& heap, uint32_t page_index, uint32_t size_class) {
  PageHeader& page = heap.headers[page_index];
  const uint32_t use = (size_class + 1) << use_shift;
  const uint32_t capacity = heap_page_bytes / heap_smallest_block >> size_class;
  const auto has_room = [&](uint32_t state) { return state - use < capacity; };

  uint32_t state = target::load<Scope::device>(page.state);
  if (state == 0) state = target::compare_and_swap<Scope::device>(page.state, 0, use + 1);
  uint32_t block = 0;
  if (state != 0) {
    if (!has_room(state)) return nullptr;
    state = target::fetch_add<Scope::device>(page.state, 1);
    if (!has_room(state)) {
      leave_page(page);
      return nullptr;
    }
    block = state - use;
  }

  // The reservation guarantees a clear bit. On a page that is filling, it is the one we try first.
  const uint32_t word_mask = capacity >= 32 ? ~0U : (1U << capacity) - 1;
  for (;;) {
    const uint32_t bit = 1U << block % 32;
    const uint32_t taken = target::fetch_or<Scope::device>(page.taken[block / 32], bit);
    if ((taken & bit) == 0)
      return heap.pages + page_index * heap_page_bytes + (block * heap_smallest_block << size_class);
    const uint32_t clear = ~taken & word_mask;
    const uint32_t clear_ahead = __builtin_rotateright32(clear, target::lane());
    block = clear != 0 ? block / 32 * 32 + (__builtin_ctz(clear_ahead) + target::lane()) % 32
                       : (block + 32) % capacity;
  }
}

void* take_large_block(const Heap& heap, uint32_t first, uint32_t pages) {
  for (uint32_t index = 0; index < pages; ++index)
    if (target::load<Scope::device>(heap.headers[first + index].state) != 0) return nullptr;
  for (uint32_t claimed = 0; claimed < pages; ++claimed) {
    const uint32_t state = (claimed == 0 ? large_block_start : large_block_rest) << use_shift | 1;
    if (target::compare_and_swap<Scope::device>(heap.headers[first + claimed].state, 0, state) == 0) continue;
    while (claimed > 0) leave_page(heap.headers[first + --claimed]);
    return nullptr;
  }
  target::store<Scope::device>(heap.headers[first].run_pages, pages);
  return heap.pages + first * heap_page_bytes;
}

// Tries some of `places` at random, and then, so that null means full, every one.
template <class Take>
SLIPWAY_INLINE void* search(uint32_t places, uint32_t first_window, Take take) {
  constexpr uint32_t random_tries = 32;
  Random random;
  const uint32_t scan_start = Random().below(places);
  uint32_t window = min(first_window, places);
  for (uint32_t attempt = 0; attempt < random_tries + places; ++attempt) {
    if (void* block = take(attempt < random_tries ? random.below(window) : (scan_start + attempt) % places))
      return block;
    window = min(2 * window, places);
  }
  return nullptr;
}

void* allocate_block(const Heap& heap, size_t bytes) {
  if (bytes > heap.page_count * heap_page_bytes) return nullptr;
  if (bytes <= heap_page_bytes / 2) {
    const uint32_t size_class =
        32 - __builtin_clzg(static_cast<uint32_t>((bytes - 1) / heap_smallest_block), 32);
    const uint32_t home = heap.page_count / (4 * size_classes) * size_class;
    const uint32_t first_window = max(heap.page_count / 1024, 1U);
    return search(heap.page_count, first_window, [&](uint32_t place) {
      return take_small_block(heap, (home + place) % heap.page_count, size_class);
    });
  }

  // Blocks of one size start at multiples of it, so that they pack. Other starts are the last resort.
  const uint32_t pages = divide_up(bytes, heap_page_bytes);
  const uint32_t highest = heap.page_count - pages;
  void* block = search(heap.page_count / pages, 1, [&](uint32_t place) {
    return take_large_block(heap, highest - place * pages, pages);
  });
  for (uint32_t page = 0, free_run = 0; block == nullptr && pages > 1 && page < heap.page_count; ++page) {
    free_run = target::load<Scope::device>(heap.headers[page].state) == 0 ? free_run + 1 : 0;
    if (free_run >= pages) block = take_large_block(heap, page + 1 - pages, pages);
  }
  return block;
}

// Returns false if the block is not a live one.
bool free_block(const Heap& heap, const char* block) {
  const uint64_t offset = block - heap.pages;
  if (offset >= heap.page_count * heap_page_bytes) return false;
  PageHeader* page = &heap.headers[offset / heap_page_bytes];
  const uint32_t use = target::load<Scope::device>(page->state) >> use_shift;
  if (use == large_block_start && offset % heap_page_bytes == 0) {
    for (uint32_t left = target::load<Scope::device>(page->run_pages); left > 0; --left)
      leave_page(page[left - 1]);
    return true;
  }
  if (use == 0 || use > size_classes || offset % (heap_smallest_block << (use - 1)) != 0) return false;
  const uint32_t index = offset % heap_page_bytes / heap_smallest_block >> (use - 1);
  const uint32_t bit = 1U << index % 32;
  if ((target::fetch_and<Scope::device>(page->taken[index / 32], ~bit) & bit) == 0) return false;
  leave_page(*page);
  return true;
}

// While blocks come back, a thread that waits for one has hope. Counting them all would slow every heap.
uint32_t has_been_full = 0;
uint32_t releases_since_full = 0;

// The fences put one owner's use of a block before the next one's.
[[gnu::noinline]] void* allocate(size_t bytes) {
  void* block = allocate_block({}, max<size_t>(bytes, 1));
  target::fence<Scope::device>();
  return block != nullptr ? target::heap_object(block, bytes) : nullptr;
}

[[gnu::noinline]] void release(void* object) {
  target::fence<Scope::device>();
  if (!free_block({}, static_cast<char*>(target::heap_block(object))))
    fault(protocol::FaultKind::invalid_free, "", reinterpret_cast<uintptr_t>(object));
  if (target::load<Scope::device>(has_been_full) != 0)
    target::fetch_add<Scope::device>(releases_since_full, 1);
}

}  // namespace

[[gnu::noinline]] void* allocate_for_runtime(size_t bytes, const char* purpose) {
  constexpr uint64_t patience_nanoseconds = 2'000'000'000;
  if (void* object = allocate(bytes)) return object;
  target::store<Scope::device>(has_been_full, 1);
  for (;;) {
    const uint32_t releases = target::load<Scope::device>(releases_since_full);
    if (void* object = allocate(bytes)) return object;
    for (const uint64_t start = target::nanoseconds();
         target::load<Scope::device>(releases_since_full) == releases; target::pause())
      if (bytes > Heap().page_count * heap_page_bytes || target::nanoseconds() - start > patience_nanoseconds)
        fault(protocol::FaultKind::heap_exhausted, purpose, bytes);
  }
}

void free_for_runtime(void* object) { release(object); }

}  // namespace slipway::device

extern "C" {

void* malloc(size_t bytes) { return slipway::device::allocate(bytes); }

void free(void* object) {
  if (object != nullptr) slipway::device::release(object);
}

void* calloc(size_t count, size_t size) {
  size_t bytes = 0;
  void* object = __builtin_mul_overflow(count, size, &bytes) ? nullptr : malloc(bytes);
  return object != nullptr ? __builtin_memset(object, 0, bytes) : nullptr;
}

}  // extern "C"
