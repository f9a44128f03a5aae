// Writes a timeline in the JSON format of Chrome and Perfetto, with a track for each host thread and queue.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "observe/events.h"
#include "support/error.h"

namespace slipway::observe {

// Every write ends with the closing brackets, and the next overwrites them. So the file is valid even if the
// program is killed.
class Trace final : public Listener {
 public:
  // Under MPI, the rank goes before the name's extension.
  static Result<std::unique_ptr<Trace>> open(const std::string& path);
  explicit Trace(int file);
  ~Trace() override;

  [[nodiscard]] bool wants_device_times() const override { return true; }
  void began(const Construct& construct) override;
  void copy(const Construct& construct, const CopyEvent& event) override;
  void launch(const Construct& construct, const LaunchEvent& event) override;
  void timed(const Construct& construct, const Span& span) override;
  void ended(const Construct& construct) override;
  void finish() override;

 private:
  using Track = std::pair<int, unsigned>;  // Process 0 is the host, and n + 1 is device n.
  struct Running {
    Clock::time_point start;
    Track thread;
    std::array<std::uint64_t, phase_count> bytes = {};
    std::uint64_t teams = 0;
    std::uint32_t threads = 0;
  };

  Running& running(const Construct& construct) { return running_[{construct.device, construct.queue}]; }
  const std::string& name_of(const Construct& construct);
  void add_slice(Track track, std::string_view name, Clock::time_point start, Duration length,
                 std::string_view arguments);
  void write_out();

  const int file_;
  const int process_;  // A child of fork must not write to its parent's file.
  const Clock::time_point origin_ = Clock::now();
  std::mutex mutex_;
  std::string pending_;
  std::size_t written_bytes_ = 0;
  Clock::time_point last_write_ = origin_;
  bool is_full_ = false;
  std::map<Track, Running> running_;  // A queue serves one construct at a time.
  std::map<SiteKey, std::string> names_;
  std::set<Track> tracks_;
};

}  // namespace slipway::observe
