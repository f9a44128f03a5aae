#include "abi/described_items.h"

#include <cstdarg>
#include <memory>

#include "protocol/map_items.h"
#include "support/error.h"
#include "support/format.h"

namespace slipway::abi {

using mapping::MapType;
using protocol::ItemTag;

namespace {

void add_axis(protocol::SectionAxis axis, StridedSection& section) {
  if (axis.length == protocol::SectionAxis::to_the_end && axis.step > 0)
    axis.length =
        (axis.array_bytes / std::max<std::int64_t>(axis.element_bytes, 1) - axis.lower + axis.step - 1) /
        axis.step;
  if (axis.length < 0 || axis.step <= 0)
    fail({Errc::bad_argument,
          text::format("target update has an array section with a {}",
                       axis.step <= 0 ? text::format("stride of {}", axis.step)
                                      : text::format("length of {}", axis.length)),
          "make every stride positive, and no length negative"});
  section.first += axis.lower * axis.element_bytes;
  section.strides.element_bytes = axis.element_bytes;
  section.strides.axes.push_back(
      {static_cast<std::size_t>(axis.length), static_cast<std::size_t>(axis.step * axis.element_bytes)});
}

}  // namespace

std::unique_ptr<StridedSection> take_section(HostAddress tagged) {
  return std::unique_ptr<StridedSection>(
      reinterpret_cast<StridedSection*>(protocol::without_tag(bits(tagged))));
}

void add_capture(const mapping::MapItem& described, mapping::MapList& maps) {
  auto* const place = reinterpret_cast<HostAddress>(protocol::without_tag(bits(described.begin)));
  mapping::MapItem pointer{place, nullptr, 0, described.name, MapType::literal | MapType::pointer_and_object};
  pointer.begin = pointer.section_base();
  if (protocol::tag_of(bits(described.begin)) == ItemTag::captured_object && pointer.begin != nullptr)
    maps.add({pointer.begin, pointer.begin, described.bytes, described.name,
              described.type.bits() | MapType::implicit});
  maps.add(pointer);
}

// NOLINTNEXTLINE(*-reserved-identifier, *-identifier-naming)
extern "C" std::uint64_t __tgt_slipway_section(HostAddress array, std::int64_t axis_count, ...) {
  auto section = std::make_unique<StridedSection>(array);
  std::va_list fields;
  va_start(fields, axis_count);
  const auto next = [&] { return va_arg(fields, std::int64_t); };
  for (; axis_count > 0; --axis_count) add_axis({next(), next(), next(), next(), next()}, *section);
  va_end(fields);
  return bits(section.release()) | protocol::tag_bits(ItemTag::section);
}

}  // namespace slipway::abi
