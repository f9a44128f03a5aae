// Adds up where the time and the bytes went, by place in the source, and prints it as the program ends.
#pragma once

#include <map>
#include <mutex>

#include "observe/events.h"

namespace slipway::observe {

// Its memory grows with the number of places, not with the number of launches.
class Profile final : public Listener {
 public:
  [[nodiscard]] bool wants_device_times() const override { return true; }
  void began(const Construct& construct) override;
  void mapping(const Construct& construct, const MappingEvent& event) override;
  void copy(const Construct& construct, const CopyEvent& event) override;
  void launch(const Construct& construct, const LaunchEvent& event) override;
  void timed(const Construct& construct, const Span& span) override;
  void finish() override;

  [[nodiscard]] std::string report() const;

 private:
  struct Array {
    std::string name;
    std::size_t bytes = 0;
    std::uint64_t times_created = 0;
  };
  struct Row {
    std::string place;
    std::string title;
    std::uint64_t calls = 0;
    std::optional<LaunchEvent> launch = {};  // The latest, without its name.
    std::array<Duration, phase_count> time = {};
    std::array<std::uint64_t, phase_count> bytes = {};
    std::map<const void*, Array> arrays = {};
  };

  Row& row_of(const Construct& construct);
  static std::string advice_for(const Row& row);

  mutable std::mutex mutex_;
  std::map<SiteKey, Row*> sites_;
  // Inlining and unrolling give one line several sites.
  std::map<std::pair<std::string, std::string>, Row> rows_;
};

}  // namespace slipway::observe
