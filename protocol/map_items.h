// Map items that the front-end plugin writes where Clang's own would be wrong. Each passes through Clang as
// an ordinary item with a null base, whose address has a tag in bits that no real address uses.
#pragma once

#include <stdint.h>

namespace slipway::protocol {

enum class ItemTag : uint64_t {
  none,
  // What section_function returned, for a section of `target update`.
  section,
  // A pointer or reference inside a closure, to be translated if its target is on the device.
  captured_pointer,
  // A closure's `this`. The object, whose size is the item's, is mapped too.
  captured_object,
};
inline constexpr unsigned item_tag_shift = 62;

constexpr uint64_t tag_bits(ItemTag tag) { return static_cast<uint64_t>(tag) << item_tag_shift; }
constexpr ItemTag tag_of(uint64_t address) { return static_cast<ItemTag>(address >> item_tag_shift); }
constexpr uint64_t without_tag(uint64_t address) { return address & ((uint64_t{1} << item_tag_shift) - 1); }

// One subscript of a section, as the program wrote it.
struct SectionAxis {
  static constexpr int64_t to_the_end = INT64_MIN;

  int64_t lower;
  int64_t length;
  int64_t step;
  int64_t element_bytes;
  int64_t array_bytes;  // Only read if the length is to_the_end.
};

// uint64_t (void* array, int64_t axis_count, ...), followed by the fields of each axis, outermost first. Its
// result lives until the construct has read it, which may be later and on another thread.
inline constexpr char section_function[] = "__tgt_slipway_section";

}  // namespace slipway::protocol
