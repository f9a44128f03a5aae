// What compiled GPU code reads and calls in place of the hardware.
#pragma once

#include <array>

#include "backends/virtual/code.h"

namespace slipway::virtual_gpu {

struct TeamRegisters {
  backend::Extent index;
  backend::Extent size;
  backend::Extent grid;
  std::uint32_t dynamic_shared_bytes;
  std::byte* shared_memory;  // A pointer in the shared address space is an offset from this.
  // What AMD code reads in place of registers.
  alignas(8) std::array<std::byte, 256> hidden_arguments;
  alignas(8) std::array<std::byte, 64> dispatch_packet;
};

struct Registers {
  backend::Extent index;
  std::uint32_t lane;
  std::byte* stack;  // A pointer in the private address space is an offset from this.
  const TeamRegisters* team;
};

enum class LaneOperation : std::uint8_t { sync, ballot, shuffle };

namespace hooks {

Registers* current_thread();

void check_read(Registers* thread, std::uintptr_t address, std::uint64_t bytes, std::uint64_t alignment,
                SiteNumber site);
void check_write(Registers* thread, std::uintptr_t address, std::uint64_t bytes, std::uint64_t alignment,
                 SiteNumber site);
void check_call_target(Registers* thread, void* function, SiteNumber site);
std::uint32_t is_shared(Registers* thread, std::uintptr_t address);
std::uint32_t is_private(Registers* thread, std::uintptr_t address);

void begin_call(Registers* thread, SiteNumber site);
void end_call(Registers* thread);
// For recursive frames and dynamic allocations, which no driver can size a stack for.
void grow_stack(Registers* thread, std::uint64_t bytes, SiteNumber site);
void shrink_stack(Registers* thread, std::uint64_t bytes);

// The thread may be waiting for another. Lanes in lock step also meet here.
void yield(Registers* thread, SiteNumber site);
// `threads` is zero for the whole team.
void barrier(Registers* thread, std::uint32_t id, std::uint32_t threads, std::uint32_t is_aligned,
             SiteNumber site);
// With no mask, the operation is among the lanes that are at this very call.
std::uint64_t among_lanes(Registers* thread, LaneOperation operation, std::uint64_t mask, std::uint32_t value,
                          std::uint32_t source_lane, SiteNumber site);

[[noreturn]] void stop(Registers* thread, SiteNumber site);
std::uint32_t print(Registers* thread, const char* format, const std::byte* arguments, SiteNumber site);
void* heap_object(Registers* thread, void* block, std::uint64_t bytes);
void* heap_block(Registers* thread, void* object, SiteNumber site);
std::uint64_t nanoseconds();

}  // namespace hooks
}  // namespace slipway::virtual_gpu
