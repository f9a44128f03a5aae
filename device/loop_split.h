// The arithmetic of loop schedules. It has no hardware in it, and is tested on the host.
#pragma once

#include <stdint.h>

namespace slipway::device {

// Device code has no <type_traits>.
uint32_t unsigned_of(int32_t);
uint32_t unsigned_of(uint32_t);
uint64_t unsigned_of(int64_t);
uint64_t unsigned_of(uint64_t);

// Clang counts every loop from 0 in steps of 1, so `upper` is below the largest value of its type.
template <class T>
struct Range {
  using Unsigned = decltype(unsigned_of(T{}));
  static constexpr Unsigned largest = static_cast<Unsigned>(-1) >> (static_cast<T>(-1) < 1);

  T lower;
  T upper;  // Inclusive.

  [[nodiscard]] constexpr bool is_empty() const { return upper < lower; }
  [[nodiscard]] constexpr Unsigned size() const { return static_cast<Unsigned>(upper) - lower + 1; }
  // At most `count` iterations, starting `offset` in. Past the end it is empty.
  [[nodiscard]] constexpr Range part(Unsigned offset, Unsigned count) const {
    if (offset >= size()) return {static_cast<T>(upper + 1), upper};
    const Unsigned first = lower + offset;
    return {static_cast<T>(first), static_cast<T>(count < size() - offset ? first + count - 1 : upper)};
  }
};

// One member's first chunk, and the distance to its next. The generated loop adds the stride until it passes
// the end, so the sum must not overflow.
template <class T>
struct Share {
  Range<T> range;
  T stride;
  bool has_last;
};

template <class T>
constexpr Share<T> only_share(Range<T> loop, Range<T> part) {
  if (part.is_empty()) return {loop.part(loop.size(), 0), 1, false};
  return {part, static_cast<T>(loop.upper - part.lower + 1), part.upper == loop.upper};
}

// One block for each member. Sizes differ by at most one.
template <class T>
constexpr Share<T> split_in_blocks(Range<T> loop, uint32_t member, uint32_t members) {
  using Unsigned = Range<T>::Unsigned;
  if (loop.size() <= members) return only_share(loop, loop.part(member, 1));  // It saves the division.
  const Unsigned small = loop.size() / members;
  const Unsigned large_blocks = loop.size() % members;
  const bool is_large = member < large_blocks;
  return only_share(loop, loop.part(member * small + (is_large ? member : large_blocks), small + is_large));
}

// How the generated loop ends.
enum class LoopForm : uint8_t {
  chunks,        // It runs each chunk to its end, and adds the stride.
  single_steps,  // It ignores the chunk's end, as Clang's does for a thread's chunks of one.
  counted,       // The same, but it works out its number of rounds first.
};

// Chunks dealt out in turn.
template <class T>
constexpr Share<T> split_in_chunks(Range<T> loop, typename Range<T>::Unsigned chunk, uint32_t member,
                                   uint32_t members, LoopForm form) {
  using Unsigned = Range<T>::Unsigned;
  const Unsigned headroom = Range<T>::largest - loop.upper;
  Unsigned stride = 0;
  const bool wraps = __builtin_mul_overflow(chunk, Unsigned{members}, &stride);
  if (form != LoopForm::counted && (wraps || stride > headroom)) [[unlikely]] {
    Unsigned offset = 0;
    if (wraps || stride >= loop.size())
      return only_share(
          loop,
          loop.part(__builtin_mul_overflow(chunk, Unsigned{member}, &offset) ? loop.size() : offset, chunk));
    // The stated schedule would overflow the generated loop's counter. A right result comes first.
    if (form == LoopForm::chunks) return split_in_blocks(loop, member, members);
    if (member >= headroom) return only_share(loop, loop.part(loop.size(), 0));
    stride = members = headroom;
  }
  const Unsigned first = loop.lower + member * chunk;
  return {{static_cast<T>(first), static_cast<T>(first + chunk - 1)},
          static_cast<T>(stride),
          member == (loop.size() - 1) / chunk % members};
}

// The nth chunk of a guided schedule. Each round deals half of what is left, so a chunk follows from its
// number and taking one is a single atomic addition.
template <class T>
constexpr Range<T> guided_chunk(Range<T> loop, typename Range<T>::Unsigned least, uint32_t members,
                                typename Range<T>::Unsigned number) {
  using Unsigned = Range<T>::Unsigned;
  Unsigned dealt = 0;
  for (;; number -= members) {
    const Unsigned chunk = (loop.size() - dealt) / members / 2;
    if (chunk <= least) break;
    if (number < members) return loop.part(dealt + number * chunk, chunk);
    dealt += members * chunk;
  }
  return loop.part(number <= (loop.size() - dealt) / least ? dealt + number * least : loop.size(), least);
}

}  // namespace slipway::device
