#include "device/channel.h"

#include "protocol/channel.h"

using slipway::protocol::Channel;
using slipway::protocol::Packet;

extern "C" {

SLIPWAY_VISIBLE_TO_HOST slipway::protocol::ChannelEnds SLIPWAY_CONSTANT __slipway_channel = {};

[[gnu::noinline]] void __slipway_send_packet(uint64_t message, const char* contents, uint32_t bytes) {
  using namespace slipway::target;
  Channel& channel = *__slipway_channel.channel;
  const uint64_t number = fetch_add<Scope::device>(__slipway_channel.counters->tickets, 1);
  Packet& packet = channel.packets[number % Channel::packet_count];
  // A lane writes inside the loop, since those that run in lock step with it may be waiting for its packet.
  for (bool is_sent = false; !is_sent;) {
    is_sent = number - load<Scope::system>(channel.packets_read) < Channel::packet_count;
    if (is_sent) {
      fence<Scope::system>();
      packet.message = message;
      packet.bytes = bytes;
      for (uint32_t at = 0; at < bytes; ++at) packet.contents[at] = contents[at];
      fence<Scope::system>();
      store<Scope::system>(packet.ticket, number + 1);
    }
    if (ballot(active_lanes(), !is_sent) != 0) pause();
  }
}

}  // extern "C"

namespace slipway::device {

uint64_t begin_message() {
  return target::fetch_add<Scope::device>(__slipway_channel.counters->messages, 1) + 1;
}

void send(uint64_t message, const void* contents, size_t bytes) {
  for (size_t at = 0; at < bytes; at += Packet::capacity)
    __slipway_send_packet(message, static_cast<const char*>(contents) + at,
                          min<size_t>(bytes - at, Packet::capacity));
}

void end_message(uint64_t message) { __slipway_send_packet(message, nullptr, 0); }

}  // namespace slipway::device
