#include "constructs/explain.h"

#include <algorithm>

#include "support/format.h"
#include "support/libraries.h"

namespace slipway::constructs {
namespace {

using mapping::Mapping;

std::string label_of(std::string_view name) {
  return name.empty() ? "an unnamed variable (build with -g for names)" : text::format("'{}'", name);
}

// A mapping can outlive the library whose string names it.
std::string_view name_of(const Mapping& mapping) {
  const bool is_loaded = mapping.lifetime == mapping::Lifetime::image || file_loaded_at(mapping.name);
  return observe::variable_name(is_loaded ? mapping.name : nullptr);
}

std::string range_text(const void* begin, std::size_t bytes) {
  return text::format("[{}, {:#x}), {}", begin, bits(begin) + bytes, format_size(bytes));
}

std::size_t distance(std::uintptr_t address, const NamedRange& range) {
  if (address < range.start) return range.start - address;
  return address - range.start < range.bytes ? 0 : address - range.start - range.bytes + 1;
}

std::string position_text(std::uintptr_t address, const NamedRange& range) {
  const std::string what = text::format("{}, which has {} bytes mapped", label_of(range.name), range.bytes);
  if (address < range.start) return text::format("{} bytes before {}", range.start - address, what);
  if (distance(address, range) == 0) return text::format("{} bytes into {}", address - range.start, what);
  return text::format("{} bytes past the end of {}", address - range.start - range.bytes, what);
}

}  // namespace

void DepartedMappings::add(const Mapping& mapping) {
  constexpr std::size_t most_kept = 1024;
  const std::scoped_lock lock(mutex_);
  if (ranges_.size() == most_kept) ranges_.pop_back();
  ranges_.push_front({std::string(name_of(mapping)), bits(mapping.device), mapping.bytes});
}

std::optional<NamedRange> DepartedMappings::find(std::uintptr_t device_address) const {
  const std::scoped_lock lock(mutex_);
  for (const NamedRange& range : ranges_)
    if (distance(device_address, range) == 0) return range;
  return {};
}

Error locate(Error error, const observe::Construct& construct, int device) {
  const std::string place =
      construct.kernel != nullptr ? construct.place() : observe::parse_place(construct.source).text();
  error.cause = text::format("{}{}{}{}: {}", construct.title(), place.empty() ? "" : " at ", place,
                             device < 0 ? "" : text::format(" on device {}", device), error.cause);
  return error;
}

Error describe(const mapping::MapFault& fault) {
  const mapping::MapItem& item = *fault.item;
  const std::string what = text::format("{} at {}", label_of(observe::variable_name(item.name)),
                                        range_text(item.begin, item.bytes));
  if (!fault.overlapped)
    return {Errc::bad_mapping, text::format("{} has the present modifier, but is not on the device", what),
            "map it first with target data or target enter data, or drop the modifier"};
  const Mapping& other = *fault.overlapped;
  return {Errc::bad_mapping,
          text::format("{} partly overlaps the mapping of {} at {}", what, label_of(name_of(other)),
                       range_text(other.begin, other.bytes)),
          "a mapping cannot grow: map the whole range the first time, or end the earlier mapping before this "
          "one"};
}

Error describe_exhaustion(const Error& error, const Mapping& wanted, const mapping::Table& table) {
  if (error.code != Errc::out_of_memory) return error;
  constexpr std::size_t most_listed = 5;
  auto mappings = table.snapshot();
  std::ranges::sort(mappings, std::greater{}, &Mapping::bytes);
  std::size_t total = 0;
  for (const auto& mapping : mappings) total += mapping->bytes;
  std::string cause = text::format("device memory is exhausted: no room for {}, {}\n  {} mappings hold {}{}",
                                   label_of(name_of(wanted)), format_size(wanted.bytes), mappings.size(),
                                   format_size(total), total > 0 ? "; the largest:" : "");
  for (const auto& mapping : std::span(mappings).first(std::min(mappings.size(), most_listed)))
    cause += text::format("\n    {:>10}  {}", format_size(mapping->bytes), label_of(name_of(*mapping)));
  return {error.code, cause,
          "check the section's length, map less at a time, or end mappings that are no longer needed"};
}

std::string describe_address(std::uintptr_t address, const mapping::Table& table,
                             const DepartedMappings& departed) {
  if (const auto gone = departed.find(address))
    return text::format("\n  the address is {} bytes into the device copy of {}, whose mapping has ended",
                        address - gone->start, label_of(gone->name));
  std::string text;
  std::size_t nearest = SIZE_MAX;
  for (const auto& mapping : table.snapshot()) {
    for (const auto& [side, start] :
         {std::pair("device", bits(mapping->device)), std::pair("host", bits(mapping->begin))}) {
      NamedRange range{{}, start, mapping->bytes};
      if (distance(address, range) >= nearest) continue;
      nearest = distance(address, range);
      range.name = name_of(*mapping);
      text = text::format("\n  nearest mapped variable, by its {} address: {}", side,
                          position_text(address, range));
    }
  }
  return text;
}

std::string describe_unmapped_pointers(const mapping::MapList& maps) {
  std::string text;
  for (const mapping::MapItem& item : maps.items)
    if (item.is_data() && item.type.has(mapping::MapType::parameter) &&
        item.claim == mapping::MapItem::unmapped)
      text += text::format("\n  the kernel was given {} = {}, which points to no mapped data",
                           label_of(observe::variable_name(item.name)), static_cast<const void*>(item.begin));
  return text;
}

std::string describe_table(const mapping::Table& table) {
  std::string text = text::format("mapping table:\n  {:<18} {:<18} {:>12} {:>10}  name", "host", "device",
                                  "bytes", "references");
  for (const auto& mapping : table.snapshot())
    text += text::format("\n  {:<#18x} {:<#18x} {:>12} {:>10}  {}", bits(mapping->begin),
                         bits(mapping->device), mapping->bytes,
                         mapping->lifetime == mapping::Lifetime::counted
                             ? std::to_string(mapping->reference_count())
                             : "infinite",
                         name_of(*mapping));
  return text;
}

}  // namespace slipway::constructs
