// Turns one construct's map clauses into allocations, copies, pointer patches and releases on one lane.
#pragma once

#include "constructs/device.h"
#include "constructs/stopwatch.h"
#include "constructs/strided.h"

namespace slipway::constructs {

// A failure is not rolled back: the program ends, because the host's data may be stale.
class Plan {
 public:
  Plan(Device& device, LaneLease lane, const observe::Construct& construct);
  ~Plan();

  mapping::MapList& maps() { return work_.maps; }

  // Finds or creates each item's mapping, and gathers what must be uploaded.
  Status enter();
  // Finds the mappings that exist.
  Status find();
  // Gather the copies of `target update`.
  void gather_updates();
  void gather_update(const StridedSection& section);

  void attach(mapping::Mapping& holder, HostAddress pointer, DeviceAddress value);

  void upload();
  void download();
  // Drops this construct's references, and gathers the copies back that this calls for.
  bool leave(mapping::Table::Release which);
  void gather_always_from();
  // Waits for the lane. Then what has arrived is open to other threads, and what has left is gone.
  Status wait();
  // Waits for what earlier constructs left on the lane, and lets other threads' constructs go ahead.
  Status settle();
  // Whether the work so far could stay on the queue, as far as the lane is concerned.
  [[nodiscard]] bool may_leave_work() const;
  [[nodiscard]] bool touches_exposed_memory() const;
  [[nodiscard]] bool has_attached() const { return has_attached_; }
  // As wait(), but in deferred mode it leaves work that the host cannot observe on the queue.
  Status end();
  // Moves what the construct holds to the lane's backlog, and gives up the lane. Nothing may follow.
  LaneLease hand_over();
  // Drops every reference, a chain's too, and completes the copies back that this calls for.
  Status leave_and_wait();

  // The device's form of an address near an item, or the address itself if the item is not mapped.
  [[nodiscard]] DeviceAddress translate(const mapping::MapItem& item, const void* host) const;
  [[nodiscard]] const mapping::Mapping* mapping_of(const mapping::MapItem& item) const;
  // Adds the construct's title and place, and what the data environment knows of the failure.
  [[nodiscard]] Error explain(Error error, const launch::Kernel* kernel = nullptr) const;

  template <class Event>
  void emit(void (observe::Listener::*call)(const observe::Construct&, const Event&),
            const Event& event) const {
    events().emit(call, construct_, event);
  }
  // Listeners hear of a copy while the host's side of it can be read: a copy to the host, once it has
  // arrived.
  void report(const observe::CopyEvent& copy) const;
  [[nodiscard]] const observe::Events& events() const { return device_.process().events; }
  [[nodiscard]] const observe::Construct& construct() const { return construct_; }
  Device& device() { return device_; }
  Lane& lane() { return *lane_; }
  Stopwatch& stopwatch() { return stopwatch_; }
  Workspace& work() { return work_; }

 private:
  Status give_storage();
  void conclude();
  void keep_temporary_blocks();
  void gather_attachment(const mapping::MapItem& item);
  void gather_copy(observe::Direction direction, const mapping::MapItem& item, HostAddress begin,
                   std::size_t bytes);
  void report_copy(observe::Direction direction, const mapping::MapItem& item,
                   const memory::Piece& piece) const;
  void report_claims() const;
  void report(observe::MappingEvent::Action action, const mapping::Mapping& mapping) const;

  Device& device_;
  LaneLease lane_;
  Workspace& work_;
  observe::Construct construct_;
  Stopwatch stopwatch_;
  bool has_uploaded_ = false;
  bool has_attached_ = false;
};

// Where in its block a range goes, so that the struct or array around it is aligned as on the host.
std::size_t alignment_padding(HostAddress base, HostAddress begin);
// The alignment that a copy of this size gets in a block that it shares.
std::size_t alignment_for(std::size_t bytes);

}  // namespace slipway::constructs
