// The host's end of a device's channel. A thread reads it while kernels run, so that they never run out of
// room.
#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_map>

#include "memory/pool.h"
#include "protocol/channel.h"

namespace slipway::launch {

class Channel {
 public:
  // Both blocks must be zero by the time that a kernel starts.
  Channel(memory::Block ring, memory::Block counters);
  ~Channel();

  [[nodiscard]] protocol::ChannelEnds ends() const {
    return {as_pointer<protocol::Channel>(ring_.address()),
            as_pointer<protocol::ChannelCounters>(counters_.address())};
  }
  // Around each kernel that may send. Afterwards the host has acted on all of its messages. A fault may leave
  // packets unwritten.
  void begin_kernel();
  void end_kernel(bool has_faulted);

 private:
  [[nodiscard]] std::uint64_t ticket_at(std::uint64_t number) const;
  bool read_packets();
  void watch();

  memory::Block ring_;
  memory::Block counters_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::unordered_map<std::uint64_t, std::string> unfinished_;
  std::set<int> written_units_;
  unsigned kernels_ = 0;
  bool is_reader_idle_ = false;
  bool is_closing_ = false;
  std::thread reader_;
};

}  // namespace slipway::launch
