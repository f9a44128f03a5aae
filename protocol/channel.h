// The way from running kernels to the host: a ring of packets in pinned memory. A message is the packets with
// one number, and those of many threads may be mixed.
#pragma once

#include <stdint.h>

namespace slipway::protocol {

struct Packet {
  static constexpr uint32_t capacity = 40;

  uint64_t ticket;  // Counts packets from one. It is written last, so the packet is whole once it matches.
  uint64_t message;
  uint64_t bytes;  // None at the end of a message.
  char contents[capacity];
};

struct Channel {
  static constexpr uint64_t packet_count = 16384;

  uint64_t packets_read;  // A thread waits until its packet's place is free.
  Packet packets[packet_count];
};

// In the device's memory, where kernels can count.
struct ChannelCounters {
  uint64_t tickets;
  uint64_t messages;
};

// Filled in before an image that has this variable first runs.
struct ChannelEnds {
  Channel* channel;
  ChannelCounters* counters;
};
inline constexpr char channel_symbol[] = "__slipway_channel";

}  // namespace slipway::protocol
