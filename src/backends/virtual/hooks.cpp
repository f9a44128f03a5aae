#include "backends/virtual/hooks.h"

#include <algorithm>
#include <cstdio>

#include "backends/virtual/print.h"
#include "backends/virtual/team.h"
#include "support/format.h"
#include "support/sizes.h"

namespace slipway::virtual_gpu::hooks {
namespace {

using State = Thread::State;

Thread& thread_of(Registers* registers) { return *static_cast<Thread*>(registers); }

[[noreturn]] void fault(Thread& thread, SiteNumber site, std::string cause, std::string remedy = {},
                        std::optional<std::uintptr_t> address = {}) {
  thread.owner->fail(thread, site, {Errc::kernel_fault, std::move(cause), std::move(remedy), address});
}

bool is_on_own_stack(const Thread& thread, std::uintptr_t address) {
  return address - bits(thread.stack) < thread.owner->host_stack_bytes();
}

bool could_be_a_host_address(std::uintptr_t address) {
  return address >= 64 * kib && address < std::uintptr_t{1} << 47;
}

bool may_access_elsewhere(const Thread& thread, std::uintptr_t address, std::size_t bytes) {
  const Team& team = *thread.owner;
  if (team.is_in_shared_memory(address)) return team.is_live_shared_memory(address, bytes);
  if (address - bits(thread.team) < sizeof(TeamRegisters)) return true;
  HostVisibleMemory& visible = HostVisibleMemory::get();
  if (team.launch().may_use_host_memory && !visible.arena().holds(address))
    return could_be_a_host_address(address) && !team.stacks().holds(address);
  return visible.holds(address, bytes);
}

[[noreturn, gnu::cold]] void report_bad_access(Thread& thread, std::uintptr_t address, std::size_t bytes,
                                               bool writes, SiteNumber site) {
  const Team& team = *thread.owner;
  const std::string access =
      text::format("{} of {} bytes at {:#x}", writes ? "write" : "read", bytes, address);
  const Arena& arena =
      team.launch().memory.holds(address) ? team.launch().memory : HostVisibleMemory::get().arena();
  if (const auto near = arena.holds(address) ? arena.near(address) : std::nullopt) {
    const std::string what =
        text::format("{} of {} bytes",
                     near->heap_block != nullptr ? "a block from the device's malloc" : "a device allocation",
                     near->bytes);
    const auto blame = near->heap_block != nullptr ? std::nullopt : std::optional(address);
    if (!near->is_live)
      fault(thread, site, text::format("{}, in freed device memory: {}", access, what),
            "keep the data mapped or allocated while it is used", blame);
    fault(thread, site,
          text::format("{}, {} {}", access, address < near->start ? "before the start of" : "past the end of",
                       what),
          "check the index, and the bounds of the array section that is mapped", blame);
  }
  if (team.is_in_shared_memory(address))
    fault(thread, site, access + ", outside the team's shared memory",
          "check the index, and the size of dynamic shared memory");
  if (team.stacks().holds(address))
    fault(thread, site, access + ", on the stack of another thread, which a GPU keeps private");
  if (address >> 32 == poison_word)
    fault(thread, site, access + ", through a pointer that was never set on the device",
          "map the pointer with `to`");
  if (!could_be_a_host_address(address)) fault(thread, site, access + ", through a null or wild pointer");
  fault(thread, site, access + ", in host memory that was never mapped",
        "map the data that the pointer points to, as in map(p[0:n])", address);
}

template <bool Writes>
void check(Thread& thread, std::uintptr_t address, std::size_t bytes, std::size_t alignment,
           SiteNumber site) {
  if (bytes == 0 || is_on_own_stack(thread, address)) return;
  Team& team = *thread.owner;
  team.count_access(thread, site);
  const Arena& memory = team.launch().memory;
  if (!(memory.holds(address) ? memory.is_live(address, bytes)
                              : may_access_elsewhere(thread, address, bytes))) [[unlikely]]
    report_bad_access(thread, address, bytes, Writes, site);
  if ((address & (alignment - 1)) != 0) [[unlikely]]
    fault(thread, site,
          text::format("access of {} bytes at {:#x}, which is not aligned to {}", bytes, address, alignment),
          {}, address);
  if (Writes) team.watchdog().note_write(reinterpret_cast<const void*>(address), bytes);
}

[[noreturn]] void report_overflow(Thread& thread, SiteNumber site) {
  fault(thread, site,
        text::format("stack overflow: the thread's stack has {}",
                     format_size(thread.owner->launch().stack_bytes)),
        "raise LIBOMPTARGET_STACK_SIZE, or recurse less deeply");
}

}  // namespace

Registers* current_thread() { return Team::current(); }

void check_read(Registers* thread, std::uintptr_t address, std::uint64_t bytes, std::uint64_t alignment,
                SiteNumber site) {
  check<false>(thread_of(thread), address, bytes, alignment, site);
}

void check_write(Registers* thread, std::uintptr_t address, std::uint64_t bytes, std::uint64_t alignment,
                 SiteNumber site) {
  check<true>(thread_of(thread), address, bytes, alignment, site);
}

void check_call_target(Registers* registers, void* function, SiteNumber site) {
  Thread& thread = thread_of(registers);
  if (!std::ranges::binary_search(thread.owner->launch().code.function_addresses, function))
    fault(thread, site,
          text::format("call through the pointer {}, which is not a function of this device image", function),
          "a pointer taken on the host needs `declare target indirect`; an object with virtual functions "
          "must be constructed on the device");
}

std::uint32_t is_shared(Registers* thread, std::uintptr_t address) {
  return thread_of(thread).owner->is_in_shared_memory(address);
}
std::uint32_t is_private(Registers* thread, std::uintptr_t address) {
  return is_on_own_stack(thread_of(thread), address);
}

void begin_call(Registers* registers, SiteNumber site) {
  constexpr std::size_t least_room = 128 * kib;
  Thread& thread = thread_of(registers);
  if (bits(__builtin_frame_address(0)) - bits(thread.stack) < least_room) report_overflow(thread, site);
  thread.position.push_back(site);
}

void end_call(Registers* thread) { thread_of(thread).position.pop_back(); }

void grow_stack(Registers* registers, std::uint64_t bytes, SiteNumber site) {
  Thread& thread = thread_of(registers);
  if (bytes > thread.owner->launch().stack_bytes - thread.stack_used) report_overflow(thread, site);
  thread.stack_used += bytes;
}

void shrink_stack(Registers* thread, std::uint64_t bytes) { thread_of(thread).stack_used -= bytes; }

void yield(Registers* registers, SiteNumber site) {
  Thread& thread = thread_of(registers);
  thread.owner->wait(thread, thread.owner->launch().code.is_lock_step ? State::at_yield : State::ready, site);
}

void barrier(Registers* registers, std::uint32_t id, std::uint32_t threads, std::uint32_t is_aligned,
             SiteNumber site) {
  constexpr std::uint32_t barrier_count = 16;
  Thread& thread = thread_of(registers);
  if (id >= barrier_count || threads % thread.owner->launch().code.lanes != 0)
    fault(thread, site,
          text::format("barrier {} for {} threads: the hardware has 16 barriers, which count whole warps", id,
                       threads));
  thread.barrier = {id, threads, is_aligned != 0};
  thread.owner->wait(thread, State::at_barrier, site);
}

std::uint64_t among_lanes(Registers* registers, LaneOperation operation, std::uint64_t mask,
                          std::uint32_t value, std::uint32_t source_lane, SiteNumber site) {
  Thread& thread = thread_of(registers);
  if (mask != 0 && (mask >> thread.lane & 1) == 0)
    fault(thread, site,
          text::format("lane {} takes part in a lane operation whose mask {:#x} leaves it out", thread.lane,
                       mask));
  thread.lanes = {operation, mask, value, source_lane, 0};
  thread.owner->wait(thread, State::among_lanes, site);
  return thread.lanes.result;
}

void stop(Registers* thread, SiteNumber site) {
  fault(thread_of(thread), site, thread_of(thread).owner->launch().code.sites[site].message);
}

std::uint32_t print(Registers* registers, const char* format, const std::byte* arguments, SiteNumber site) {
  Thread& thread = thread_of(registers);
  const std::size_t largest_alignment = thread.owner->launch().code.is_lock_step ? 4 : 8;
  const std::string text = format_output(
      format, arguments, largest_alignment,
      [&](const void* address, std::size_t bytes) { check<false>(thread, bits(address), bytes, 1, site); });
  std::fwrite(text.data(), 1, text.size(), stdout);
  return text.size();
}

void* heap_object(Registers* thread, void* block, std::uint64_t bytes) {
  return thread_of(thread).owner->launch().memory.allocate(bytes, block);
}

void* heap_block(Registers* registers, void* object, SiteNumber site) {
  Thread& thread = thread_of(registers);
  thread.owner->watchdog().settle();
  const auto freed = thread.owner->launch().memory.free(object);
  if (!freed || freed->heap_block == nullptr)
    fault(thread, site, text::format("freed {}, which is not a live block of the device heap", object),
          "free each block once, and only those from malloc, new or omp_alloc on this device");
  return freed->heap_block;
}

std::uint64_t nanoseconds() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

}  // namespace slipway::virtual_gpu::hooks
