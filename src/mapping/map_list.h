// The map clauses of one construct, with user-defined mappers expanded.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "mapping/mapping.h"
#include "mapping/strides.h"

namespace slipway::mapping {

// The bits are Clang's. Its MEMBER_OF field is not needed: a construct counts each mapping once, however many
// of its items fall in it, as OpenMP 5.2 section 5.8.3 requires.
class MapType {
 public:
  enum Bit : std::uint32_t {
    to = 0x1,
    from = 0x2,
    always = 0x4,
    remove = 0x8,
    pointer_and_object = 0x10,  // `base` is the address of a pointer to the section.
    parameter = 0x20,
    returned = 0x40,  // use_device_ptr or use_device_addr.
    firstprivate = 0x80,
    literal = 0x100,
    implicit = 0x200,
    close = 0x400,
    present = 0x1000,
    hold = 0x2000,
    attach = 0x4000,  // Only attaches the pointer at `base` to whatever holds `begin`.
  };

  constexpr MapType(std::uint32_t bits)
      : bits_(bits) {}  // NOLINT(*-explicit-*): types are written `to | from`.
  [[nodiscard]] constexpr bool has(std::uint32_t any_of) const { return (bits_ & any_of) != 0; }
  [[nodiscard]] constexpr std::uint32_t bits() const { return bits_; }

 private:
  std::uint32_t bits_;
};

struct MapItem {
  static constexpr std::uint32_t unmapped = UINT32_MAX;

  HostAddress base;
  HostAddress begin;
  std::size_t bytes;
  const char* name;
  MapType type;
  // Indices into the list's claims, filled in by the table.
  std::uint32_t claim = unmapped;
  std::uint32_t pointer_claim = unmapped;
  const Strides* strides = nullptr;  // If only some of its bytes are the section's. It outlives the item.

  [[nodiscard]] bool is_data() const {
    return !type.has(MapType::literal | MapType::firstprivate | MapType::attach);
  }
  [[nodiscard]] bool is_private() const {
    return type.has(MapType::firstprivate) && !type.has(MapType::literal);
  }
  // A private pointer or descriptor whose target is mapped lies at `base`; any other item at `begin`.
  [[nodiscard]] HostAddress source() const { return type.has(MapType::attach) ? base : begin; }
  [[nodiscard]] bool has_pointer() const { return type.has(MapType::pointer_and_object | MapType::attach); }
  // The array or struct that the section belongs to.
  [[nodiscard]] HostAddress section_base() const;
};

// A construct's use of one mapping. It keeps the device memory alive even if another thread unmaps it.
struct Claim {
  std::shared_ptr<Mapping> mapping;
  bool counts = false;
  bool holds = false;
  bool deletes = false;
  bool created = false;
  bool is_last = false;  // This construct dropped the last reference.
};

// The signature of the function that Clang generates for `declare mapper`. It calls add_component on `list`.
using Mapper = void (*)(void* list, void* base, void* begin, std::int64_t bytes, std::int64_t type,
                        const void* name);

// Reused from construct to construct, so that it stops allocating.
class MapList {
 public:
  void add(const MapItem& item, Mapper mapper = nullptr);
  void add_component(MapItem component);
  void clear();
  // The device's form of an address near an item, or the address itself if the item is not mapped.
  [[nodiscard]] DeviceAddress translate(const MapItem& item, const void* host) const {
    return item.claim != MapItem::unmapped ? claims[item.claim].mapping->translate(host)
                                           : as_device_address(host);
  }

  std::vector<MapItem> items;
  std::vector<std::uint32_t> by_address;  // The items that are data.
  std::vector<Claim> claims;

 private:
  std::uint32_t inherited_modifiers_ = 0;
  std::size_t container_ =
      0;  // The last component that no earlier one contained, or the item being expanded.
  std::size_t last_member_ = 0;
};

}  // namespace slipway::mapping
