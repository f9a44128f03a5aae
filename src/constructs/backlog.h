// What constructs left on an executor's queue when they returned without waiting for it.
#pragma once

#include <vector>

#include "launch/image.h"
#include "mapping/map_list.h"
#include "observe/events.h"

namespace slipway::constructs {

class Backlog {
 public:
  struct Entry {
    observe::Construct construct;
    const launch::Kernel* kernel;  // Null if the construct only moved data.
  };

  [[nodiscard]] bool is_empty() const { return constructs_ == 0; }
  // A full backlog must be waited for, which bounds the memory that it keeps from the program.
  [[nodiscard]] bool is_full() const;

  void add(const observe::Construct& construct, const launch::Kernel* kernel);
  // Keeps memory that queued work uses.
  void keep(std::shared_ptr<memory::Block> block);
  // The construct to blame for a fault. `announced` is the environment of the last kernel to start.
  [[nodiscard]] const Entry& culprit(const Error& fault, DeviceAddress announced) const;
  // Once the queue is idle.
  void clear();

  // The references of the regions in a chain of tasks. Whoever waits for the chain drops them.
  mapping::MapList held;

 private:
  std::vector<Entry> entries_;  // One for each kernel.
  std::vector<std::shared_ptr<memory::Block>> blocks_;
  std::size_t constructs_ = 0;
  std::size_t kept_bytes_ = 0;
};

}  // namespace slipway::constructs
