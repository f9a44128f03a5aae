#include "abi/clang.h"

#include <cstring>

#include "protocol/strided.h"
#include "support/format.h"

namespace slipway::abi {
namespace {

using launch::Symbol;
using mapping::MapType;

struct Entry19 {
  HostAddress address;
  const char* name;
  std::uint64_t bytes;
  std::uint32_t flags;
  std::uint32_t data;
};

struct Entry22 {
  std::uint64_t zero;
  std::uint16_t version;
  std::uint16_t language;
  std::uint32_t flags;
  HostAddress address;
  const char* name;
  std::uint64_t bytes;
  std::uint64_t data;
  void* auxiliary;
};

constexpr std::uint16_t openmp_language = 1;
constexpr std::uint32_t indirect_entry = 0x8;
constexpr std::uint32_t requires_entry = 0x10;
constexpr std::uint32_t vtable_entry = 0x20;
constexpr std::uint64_t requires_unified_memory = 0x8;
constexpr std::int64_t non_contiguous = std::int64_t{1} << 44;

Error unknown_version(std::string_view what) {
  return {Errc::unsupported,
          text::format("the program's {} come from a compiler that Slipway does not know", what),
          "rebuild it with Clang 19, 22 or 23, or update Slipway"};
}

template <class Entry>
void add_entry(const Entry& entry, launch::Program& program) {
  if ((entry.flags & requires_entry) != 0) {
    program.requires_unified_memory |= (entry.data & requires_unified_memory) != 0;
    return;
  }
  if ((entry.flags & vtable_entry) != 0) return;
  Symbol symbol{Symbol::Kind::variable, entry.address, entry.bytes, entry.name};
  if ((entry.flags & indirect_entry) != 0) {
    symbol.kind = Symbol::Kind::indirect_function;
  } else if (entry.bytes == 0) {
    symbol.kind = Symbol::Kind::kernel;
  } else if (symbol.name.ends_with("_decl_tgt_ref_ptr")) {
    symbol.kind = Symbol::Kind::reference;
    std::memcpy(static_cast<void*>(&symbol.referent), entry.address, sizeof symbol.referent);
  }
  program.symbols.push_back(std::move(symbol));
}

template <class Entry>
std::span<const Entry> entries_of(const Descriptor& descriptor) {
  return {reinterpret_cast<const Entry*>(descriptor.entries_begin),
          static_cast<std::size_t>(descriptor.entries_end - descriptor.entries_begin) / sizeof(Entry)};
}

// Clang 19's `requires` entry starts with a zero word too, but has a name's address where the version would
// be.
bool has_old_entries(const Descriptor& descriptor) {
  const auto entries = entries_of<Entry19>(descriptor);
  return !entries.empty() && (entries.front().address != nullptr ||
                              (entries.front().bytes == 0 && entries.front().flags == requires_entry));
}

// An axis's offset counts strides, which is wrong when the step is above one, and nothing here says what the
// step is. So the pass plugin leaves the section's true start in the last axis, which describes one element.
constructs::StridedSection decode_strided(HostAddress base, std::span<const protocol::StridedAxis> axes) {
  const protocol::StridedAxis& element = axes.back();
  const bool offsets_are_bytes = element.count > 1;  // Clang 23.
  constructs::StridedSection section{.first = base, .element_bytes = element.count * element.stride};
  for (const protocol::StridedAxis& axis : axes.first(axes.size() - 1)) {
    section.first += offsets_are_bytes ? axis.offset : axis.offset * axis.stride;
    section.axes.push_back({axis.count, axis.stride});
  }
  if ((element.offset & protocol::exact_start_mark) != 0)
    section.first = reinterpret_cast<HostAddress>(element.offset & ~protocol::exact_start_mark);
  return section;
}

}  // namespace

Result<std::shared_ptr<launch::Program>> decode(const Descriptor& descriptor) {
  auto program = std::make_shared<launch::Program>(&descriptor);
  for (const DeviceImage& image : std::span(descriptor.images, descriptor.image_count))
    program->images.emplace_back(image.start, image.end);
  if (has_old_entries(descriptor)) {
    for (const Entry19& entry : entries_of<Entry19>(descriptor)) add_entry(entry, *program);
    return program;
  }
  for (const Entry22& entry : entries_of<Entry22>(descriptor)) {
    if (entry.zero != 0 || entry.version != 1) return unknown_version("offload entries");
    if (entry.language == openmp_language) add_entry(entry, *program);
  }
  return program;
}

Result<constructs::LaunchRequest> decode(const KernelArguments& arguments, std::int32_t teams,
                                         mapping::MapList& maps) {
  if (arguments.version != 3 && arguments.version != 5)
    return unknown_version(text::format("launch arguments, version {},", arguments.version));
  constructs::LaunchRequest request{
      .grid = {arguments.teams, arguments.threads, arguments.trip_count, arguments.dynamic_shared_bytes},
      .launch_word_is_last = arguments.version == 5,
      .cpu_kernel_takes_array = arguments.version == 5};
  if (teams < 0) request.grid.teams[0] = 1;
  // Version 5 ends the arrays with a place for the launch word.
  decode(arguments.maps, arguments.count - (request.launch_word_is_last ? 1 : 0), maps);
  return request;
}

DataClauses decode(const MapArrays& arrays, std::size_t count, mapping::MapList& maps) {
  DataClauses clauses;
  for (std::size_t index = 0; index < count; ++index) {
    mapping::MapItem item{.base = as_host_address(arrays.bases[index]),
                          .begin = as_host_address(arrays.begins[index]),
                          .bytes = static_cast<std::size_t>(arrays.sizes[index]),
                          .name = arrays.names != nullptr ? arrays.names[index] : nullptr,
                          .type = static_cast<std::uint16_t>(arrays.types[index])};
    if ((arrays.types[index] & non_contiguous) != 0) {
      const auto* axes = static_cast<const protocol::StridedAxis*>(arrays.begins[index]);
      auto& section = clauses.strided.emplace_back(decode_strided(item.section_base(), {axes, item.bytes}));
      section.direction =
          item.type.has(MapType::to) ? observe::Direction::to_device : observe::Direction::to_host;
      section.item = maps.items.size();
      item = {section.first, section.first, section.extent_bytes(), item.name,
              item.type.bits() & MapType::present};
    }
    if (item.type.has(MapType::returned))
      clauses.returned.emplace_back(maps.items.size(), &arrays.bases[index]);
    maps.add(item, arrays.mappers != nullptr ? arrays.mappers[index] : nullptr);
  }
  return clauses;
}

}  // namespace slipway::abi
