// Puts variable names and source lines to the faults of the layers below.
#pragma once

#include <deque>
#include <mutex>

#include "mapping/table.h"
#include "observe/events.h"

namespace slipway::constructs {

struct NamedRange {
  std::string name;
  std::uintptr_t start;
  std::size_t bytes;
};

// The latest mappings to end, kept on a device that checks accesses so that a stale pointer can be named.
class DepartedMappings {
 public:
  void add(const mapping::Mapping& mapping);
  [[nodiscard]] std::optional<NamedRange> find(std::uintptr_t device_address) const;

 private:
  mutable std::mutex mutex_;
  std::deque<NamedRange> ranges_;
};

Error locate(Error error, const observe::Construct& construct, int device);
Error describe(const mapping::MapFault& fault);
Error describe_exhaustion(const Error& error, const mapping::Mapping& wanted, const mapping::Table& table);
// A line to append to a fault at this address.
std::string describe_address(std::uintptr_t address, const mapping::Table& table,
                             const DepartedMappings& departed);
// A line to append to a kernel fault; empty if every pointer was mapped.
std::string describe_unmapped_pointers(const mapping::MapList& maps);
std::string describe_table(const mapping::Table& table);

}  // namespace slipway::constructs
