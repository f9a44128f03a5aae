// The device data environment: which host ranges are on the device, and how many constructs hold each.
#pragma once

#include <absl/container/btree_map.h>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>

#include "mapping/attachments.h"
#include "mapping/map_list.h"

namespace slipway::mapping {

struct MapFault {
  const MapItem* item;
  std::shared_ptr<Mapping> overlapped;  // Null if the item has the present modifier and is absent.
};

// A construct's items are resolved in one step, so constructs that wait for each other's mappings form no
// cycle. Constructs on present data share the lock.
class Table {
 public:
  // Claims a mapping for each item, creating those that are missing, and adds one reference to each.
  // The caller gives the created ones storage and contents, then calls publish.
  [[nodiscard]] std::optional<MapFault> enter(MapList& list);
  void publish(MapList& list);
  // Claims the mappings that exist, and changes no count.
  [[nodiscard]] std::optional<MapFault> find(MapList& list);

  enum class Release : std::uint8_t { all, only_created };
  // Drops the list's references, and marks the claims that were last. The caller copies those back, then
  // calls remove. Returns whether there are any.
  bool leave(MapList& list, Release which);
  void remove(MapList& list);
  // Whether leaving now would drop the claim's last reference.
  [[nodiscard]] static bool is_last_holder(const Claim& claim);
  // Moves the references of `from`, and what it would copy back, to `into`. It takes quadratic time.
  static void merge(MapList& into, MapList& from);

  // The mapping that holds an address, once it has arrived.
  [[nodiscard]] std::shared_ptr<Mapping> locate(const void* host);
  // For lifetimes that are not counted. Returns the mapping in the way, if there is one.
  std::shared_ptr<Mapping> add_permanent(HostAddress begin, std::size_t bytes, DeviceAddress device,
                                         Lifetime lifetime, const char* name);
  std::shared_ptr<Mapping> remove_permanent(HostAddress begin, Lifetime lifetime);
  [[nodiscard]] std::vector<std::shared_ptr<Mapping>> snapshot() const;

  Attachments& attachments() { return attachments_; }
  // Whether a thread has ever had to wait for another's mapping. From then on, constructs should keep
  // mappings arriving or leaving only while they copy, and not while a kernel runs.
  [[nodiscard]] bool is_contended() const { return contended_.load(std::memory_order_relaxed) != 0; }
  // Under unified shared memory only `close` makes a copy.
  void share_host_memory() { shares_host_memory_ = true; }
  [[nodiscard]] bool shares_host_memory() const {
    return shares_host_memory_.load(std::memory_order_relaxed);
  }

 private:
  using Entry = std::shared_ptr<Mapping>;
  enum class Mode : std::uint8_t { find, enter_present, enter_any };
  struct Outcome {
    std::optional<MapFault> fault = {};
    Entry leaving = {};  // Try again when it is gone.
    bool needs_to_create = false;
  };

  std::optional<MapFault> resolve(MapList& list, Mode mode);
  Outcome claim_existing(MapList& list, Mode mode) const;
  void create_missing(MapList& list);
  void claim_pointers(MapList& list) const;
  [[nodiscard]] bool would_create(const MapItem& item) const;
  [[nodiscard]] const Entry* overlapping(HostAddress begin, std::size_t bytes) const;
  [[nodiscard]] const Entry* pointed_into(HostAddress pointer) const;
  void await_change(const Mapping& mapping, Phase phase);
  void wake();
  void retire(Mapping& mapping);

  mutable std::shared_mutex mutex_;
  // Ranges never overlap, so the first one that ends above an address is the only one that can hold it.
  absl::btree_map<HostAddress, Entry> by_end_;
  Attachments attachments_;
  std::atomic<unsigned> contended_ = 0;
  // Waiting on the phase itself would need GCC 16's libstdc++ at run time.
  std::mutex change_mutex_;
  std::condition_variable phase_changed_;
  std::atomic<bool> shares_host_memory_ = false;
};

}  // namespace slipway::mapping
