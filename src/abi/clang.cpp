#include "abi/clang.h"

#include <cstring>

#include "abi/flang.h"
#include "protocol/fortran.h"
#include "protocol/map_items.h"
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
constexpr std::uint64_t unified_memory_flag = 0x8;
constexpr std::int64_t non_contiguous = std::int64_t{1} << 44;

Error unknown_version(std::string_view what) {
  return {Errc::unsupported,
          text::format("the program's {} come from a compiler that Slipway does not know", what),
          "rebuild it with Clang 19 to 22, or update Slipway"};
}

template <class Entry>
void add_entry(const Entry& entry, launch::Program& program) {
  if ((entry.flags & requires_entry) != 0) {
    program.requires_unified_memory |= (entry.data & unified_memory_flag) != 0;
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

// A described item has no base. A scalar that goes by value has its bits in both places.
protocol::ItemTag tag_of(const mapping::MapItem& item) {
  return item.base == nullptr ? protocol::tag_of(bits(item.begin)) : protocol::ItemTag::none;
}

// Clang's item for a closure's `this` gives the pointer's address in place of its value.
bool is_lost_capture(const mapping::MapItem& item) {
  return item.type.has(MapType::literal) && item.has_pointer() && item.begin == item.base;
}

void add_section(const mapping::MapItem& item, mapping::Mapper mapper, mapping::MapList& maps,
                 DataClauses& clauses) {
  const StridedSection& section = *clauses.sections.emplace_back(take_section(item.begin));
  if (const std::size_t bytes = section.strides.span_bytes(); bytes > 0)
    maps.add({.base = section.first,
              .begin = section.first,
              .bytes = bytes,
              .name = item.name,
              .type = item.type,
              .strides = &section.strides},
             mapper);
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

Result<launch::GridRequest> decode(const KernelArguments& arguments, std::int32_t teams,
                                   mapping::MapList& maps) {
  if (arguments.version != 3)
    return unknown_version(text::format("launch arguments, version {},", arguments.version));
  launch::GridRequest request{arguments.teams, arguments.threads, arguments.trip_count,
                              arguments.dynamic_shared_bytes};
  if (teams < 0) request.teams[0] = 1;
  decode(arguments.maps, arguments.count, maps);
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
    if (item.bytes >= protocol::fortran::Section::first_strided_size) [[unlikely]]
      find_strides(item);
    const mapping::Mapper mapper = arrays.mappers != nullptr ? arrays.mappers[index] : nullptr;
    if ((arrays.types[index] & non_contiguous) != 0)
      fail({Errc::unsupported, "target update has a strided section, which Clang alone describes wrongly",
            "compile the file with this Slipway's slipway-cc or slipway-c++"});
    if (const protocol::ItemTag tag = tag_of(item); tag == protocol::ItemTag::section) {
      add_section(item, mapper, maps, clauses);
    } else if (tag != protocol::ItemTag::none) {
      add_capture(item, maps);
    } else if (!is_lost_capture(item)) {
      if (item.type.has(MapType::returned))
        clauses.returned.emplace_back(maps.items.size(), &arrays.bases[index]);
      maps.add(item, mapper);
    }
  }
  return clauses;
}

void discard(const MapArrays& arrays, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index)
    if (arrays.bases[index] == nullptr &&
        protocol::tag_of(bits(arrays.begins[index])) == protocol::ItemTag::section)
      take_section(as_host_address(arrays.begins[index]));
}

}  // namespace slipway::abi
