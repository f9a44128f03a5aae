// What the runtime knows about the calling thread.
//
// It is all private to the thread, so changing it needs no barrier. At most one parallel region is active,
// the outermost; threads run the regions inside it alone.
#pragma once

#include "device/target/target.h"
#include "protocol/image.h"
#include "protocol/kernel.h"

// The calling thread's copy of a slot. The pass plugin replaces these calls by local variables where it can.
extern "C" [[gnu::const]] uint64_t* __slipway_slot(slipway::protocol::Slot slot);
extern "C" slipway::protocol::ImageEnvironment SLIPWAY_CONSTANT __slipway_image_environment;

namespace slipway::device {

using protocol::ExecutionMode;
using protocol::Slot;
using target::lane_count;
using target::Scope;

template <class T>
SLIPWAY_INLINE T min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
SLIPWAY_INLINE T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
SLIPWAY_INLINE T divide_up(T value, target::Exactly<T> divisor) {
  return value / divisor + (value % divisor != 0);
}
template <class T>
SLIPWAY_INLINE T align_up(T value, target::Exactly<T> power_of_two) {
  return (value + power_of_two - 1) & -power_of_two;
}

template <class T>
SLIPWAY_INLINE T read(Slot slot) {
  return __builtin_bit_cast(T, *__slipway_slot(slot));
}
template <class T>
SLIPWAY_INLINE void write(Slot slot, T value) {
  *__slipway_slot(slot) = __builtin_bit_cast(uint64_t, value);
}

// A parallel region or task changes its own copy, and the outer one comes back when it ends.
struct Context {
  // The first word holds what is usually known at compile time, so that it folds whatever the second holds.
  uint32_t level : 15 = 0;
  uint32_t has_workers : 1 = 0;
  ExecutionMode mode : 8 = ExecutionMode::generic;
  uint32_t is_worker : 1 = 0;       // In the outermost region, and numbered by the hardware.
  uint32_t is_whole_block : 1 = 0;  // That region has every thread of the block.
  uint32_t is_dynamic : 1 = 0;
  uint32_t forbids_parallelism : 1 = 0;
  uint32_t has_own_settings : 1 = 0;  // The schedule and allocator slots hold values.
  uint32_t in_explicit_task : 1 = 0;
  uint32_t in_final_task : 1 = 0;
  uint32_t runs_loop_alone : 1 = 0;  // Thread 0 takes all of the next loop.

  uint32_t outer_team_size : 11 = 1;
  uint32_t wanted_threads : 11 = 0;  // From omp_set_num_threads.
  uint32_t loop_phase : 10 = 0;      // See dispatch.cpp.

  [[nodiscard]] SLIPWAY_INLINE bool shares_work() const { return level == 1 && is_worker; }
  [[nodiscard]] SLIPWAY_INLINE uint32_t outer_thread_number() const {
    return is_worker ? target::thread_index() : 0;
  }
  [[nodiscard]] SLIPWAY_INLINE uint32_t outer_size() const {
    return is_whole_block ? target::block_size() : outer_team_size;
  }
  [[nodiscard]] SLIPWAY_INLINE uint32_t thread_number() const {
    return shares_work() ? target::thread_index() : 0;
  }
  [[nodiscard]] SLIPWAY_INLINE uint32_t team_size() const { return shares_work() ? outer_size() : 1; }

  // A generic kernel's last warp belongs to its main thread.
  [[nodiscard]] SLIPWAY_INLINE uint32_t thread_limit() const {
    if (mode != ExecutionMode::generic) return target::block_size();
    return target::block_size() > lane_count ? target::block_size() - lane_count : 1;
  }
  [[nodiscard]] SLIPWAY_INLINE Context as_whole_block() const {
    Context inner = *this;
    inner.level = inner.is_worker = inner.is_whole_block = 1;
    return inner;
  }
};

SLIPWAY_INLINE Context context() { return read<Context>(Slot::context); }
SLIPWAY_INLINE void set_context(Context value) { write(Slot::context, value); }
template <class Change>
SLIPWAY_INLINE void change_context(Change change) {
  Context value = context();
  change(value);
  set_context(value);
}

// The settings that few programs change: run-sched-var and def-allocator-var.
struct RareSettings {
  uint64_t schedule = 0;
  uint64_t allocator = 0;

  SLIPWAY_INLINE static RareSettings current(Context owner) {
    if (!owner.has_own_settings) return {};
    return {read<uint64_t>(Slot::schedule), read<uint64_t>(Slot::allocator)};
  }
  SLIPWAY_INLINE void restore(Context owner) const {
    if (!owner.has_own_settings) return;
    write(Slot::schedule, schedule);
    write(Slot::allocator, allocator);
  }
};

template <class Change>
SLIPWAY_INLINE void change_rare_settings(Change change) {
  Context owner = context();
  RareSettings settings = RareSettings::current(owner);
  change(settings);
  owner.has_own_settings = 1;
  settings.restore(owner);
  set_context(owner);
}

template <class Body>
SLIPWAY_INLINE void run_in(Context inner, Context outer, Body body) {
  const RareSettings settings = RareSettings::current(outer);
  set_context(inner);
  body();
  set_context(outer);
  settings.restore(outer);
}

SLIPWAY_INLINE const protocol::ImageEnvironment& image_environment() {
  return target::generic(__slipway_image_environment);
}

SLIPWAY_INLINE protocol::Mailbox& mailbox_of(protocol::LaunchWord launch) {
  return image_environment().mailboxes[launch.mailbox()];
}

// Tells the host that the writes of this thread, and of all that it has synchronised with, are done.
SLIPWAY_INLINE void signal_host(protocol::LaunchWord launch, uint32_t flag) {
  target::fence<Scope::system>();
  target::store<Scope::system>(mailbox_of(launch).flags[flag], 1);
}

SLIPWAY_INLINE uint32_t group_shift() { return read<protocol::LaunchWord>(Slot::launch).group_shift(); }

SLIPWAY_INLINE target::LaneMask first_lanes(uint32_t count) { return ~target::LaneMask{0} >> (64 - count); }

// Ends the kernel, and has the host print the first thread's report.
[[noreturn, gnu::cold]] void fault(protocol::FaultKind kind, const char* text, uint64_t amount = 0,
                                   const char* file = "", uint32_t line = 0);

// Clang's ident_t, which nothing here reads.
struct Ident;

}  // namespace slipway::device
