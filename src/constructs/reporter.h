// Tells listeners of one construct, from its beginning to its end.
#pragma once

#include "constructs/plan.h"
#include "observe/events.h"

namespace slipway::constructs {

class Reporter {
 public:
  Reporter(observe::Events& events, const observe::Construct& construct, int device, unsigned queue)
      : events_(events), construct_(construct) {
    if (!events.is_on() || construct.is_internal) return;
    construct_.device = device;
    construct_.queue = queue;
    construct_.id = events.next_id();
    events.emit(&observe::Listener::began, construct_);
  }
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;
  ~Reporter() {
    if (construct_.id != 0) events_.emit(&observe::Listener::ended, construct_);
  }

  [[nodiscard]] bool is_on() const { return events_.is_on(); }
  [[nodiscard]] bool wants_times() const { return !construct_.is_internal && events_.wants_device_times(); }
  [[nodiscard]] const observe::Construct& construct() const { return construct_; }

  template <class... Event>
  void emit(void (observe::Listener::*call)(const observe::Construct&, const Event&...),
            const Event&... event) const {
    events_.emit(call, construct_, event...);
  }
  // Listeners hear of a copy while the host's side of it can be read: a copy to the host, once it has
  // arrived.
  void copy(const observe::CopyEvent& copy, Plan& plan) const;
  void claims(const mapping::MapList& maps) const;
  void mapping(observe::MappingEvent::Action action, const mapping::Mapping& mapping) const;

 private:
  observe::Events& events_;
  observe::Construct construct_;
};

}  // namespace slipway::constructs
