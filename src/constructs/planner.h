// Turns map clauses into changes of the mapping table, and the copies that these call for. It takes addresses
// from the pool, and touches no queue.
#pragma once

#include "constructs/reporter.h"
#include "mapping/table.h"

namespace slipway::constructs {

// A failure is not rolled back: the program ends, because the host's data may be stale.
class Planner {
 public:
  Planner(Plan& plan, mapping::Table& table, memory::Pool& pool, const Reporter& reporter,
          bool always_attaches)
      : plan_(plan), table_(table), pool_(pool), reporter_(reporter), always_attaches_(always_attaches) {}

  // The data constructs, up to where the host would wait.
  Status enter_data();
  Status exit_data();
  Status update();

  // The parts of those, which a target region arranges around its kernel. They add no command.

  // Finds or creates each item's mapping, and gathers what must be uploaded.
  Status enter();
  // Returns whether anything has changed.
  bool attach(mapping::Mapping& holder, HostAddress pointer, DeviceAddress value,
              std::size_t bounds_hash = 0);
  void gather_always_from();
  // Drops the plan's references, and gathers the copies back that this calls for. Returns whether any
  // mapping ends.
  bool leave(mapping::Table::Release which);

  Plan& plan() { return plan_; }
  mapping::Table& table() { return table_; }
  memory::Pool& pool() { return pool_; }
  [[nodiscard]] const Reporter& reporter() const { return reporter_; }

 private:
  mapping::MapList& maps() { return plan_.maps; }
  Status find();
  Status give_storage();
  void gather_attachment(const mapping::MapItem& item);
  void gather_descriptor(const mapping::MapItem& item);
  void gather_section(observe::Direction direction, const mapping::MapItem& item);
  void gather_copy(observe::Direction direction, const mapping::MapItem& item, HostAddress begin,
                   std::size_t bytes);

  Plan& plan_;
  mapping::Table& table_;
  memory::Pool& pool_;
  const Reporter& reporter_;
  const bool always_attaches_;
};

// The alignment that a copy of this size gets in a block that it shares.
std::size_t alignment_for(std::size_t bytes);

}  // namespace slipway::constructs
