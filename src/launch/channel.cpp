#include "launch/channel.h"

#include <atomic>

#include "launch/fortran_output.h"

namespace slipway::launch {
namespace {

using namespace std::chrono_literals;
constexpr std::uint64_t packet_count = protocol::Channel::packet_count;

}  // namespace

Channel::Channel(memory::Block ring, memory::Block counters)
    : ring_(std::move(ring)), counters_(std::move(counters)) {
  reader_ = std::thread([this] { watch(); });
}

Channel::~Channel() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_one();
  reader_.join();
}

void Channel::begin_kernel() {
  const std::scoped_lock lock(mutex_);
  ++kernels_;
  if (std::exchange(is_reader_idle_, false)) changed_.notify_one();
}

void Channel::end_kernel(bool has_faulted) {
  const std::scoped_lock lock(mutex_);
  // Another kernel may have yet to write a packet that comes before ours.
  std::uint64_t last = 0;
  if (kernels_-- > 1 && !has_faulted)
    for (std::uint64_t number = 0; number < packet_count; ++number) last = std::max(last, ticket_at(number));
  do read_packets();
  while (ends().channel->packets_read < last);
  // After a fault, nothing else would.
  for (const int unit : std::exchange(written_units_, {})) flush(unit);
}

std::uint64_t Channel::ticket_at(std::uint64_t number) const {
  return std::atomic_ref(ends().channel->packets[number % packet_count].ticket)
      .load(std::memory_order_acquire);
}

// At most one round, so that a kernel that never stops cannot keep the lock.
bool Channel::read_packets() {
  protocol::Channel& ring = *ends().channel;
  const std::uint64_t first = ring.packets_read;
  std::uint64_t number = first;
  for (; number < first + packet_count && ticket_at(number) == number + 1; ++number) {
    const protocol::Packet& packet = ring.packets[number % packet_count];
    unfinished_[packet.message].append(packet.contents, packet.bytes);
    if (packet.bytes == 0) written_units_.insert(print(unfinished_.extract(packet.message).mapped()));
    std::atomic_ref(ring.packets_read).store(number + 1, std::memory_order_release);
  }
  return number > first;
}

void Channel::watch() {
  constexpr auto shortest_pause = 50us;
  constexpr std::chrono::microseconds longest_pause = 50ms;
  std::chrono::microseconds pause = longest_pause;
  for (std::unique_lock lock(mutex_); !is_closing_;) {
    if (kernels_ > 0 && read_packets()) pause = shortest_pause;
    is_reader_idle_ = kernels_ == 0 && pause == longest_pause;
    is_reader_idle_ ? changed_.wait(lock) : void(changed_.wait_for(lock, pause));
    pause = std::min(2 * pause, longest_pause);
  }
}

}  // namespace slipway::launch
