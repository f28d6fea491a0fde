// Carries the keys' messages on the links that also carry the topology's votes, and keeps them out of the votes' way.
// - A link has at most one window of them in flight, and one message more. The rest wait here, and long values go in
// pieces.
// - What does not fit in a peer's queue is dropped, as the network might drop it.
#pragma once

#include <deque>

#include "sentinel/io/peers.h"

namespace redoubt::sentinel {

class KeyLinks {
 public:
  using Receiver = std::function<void(const SentinelId& from, const KeyMessage&)>;
  static constexpr std::size_t kWindow = 64 * 1024;

  KeyLinks(Io& io, Peers& peers, Receiver receiver);

  void send(const SentinelId& to, KeyMessage message);  // It may be this sentinel.
  void receive(const SentinelId& from, const PeerMessage& message);
  bool reaches(const SentinelId& id) const { return id == peers_.self() || peers_.find(id) != nullptr; }

 private:
  struct Lane {
    std::deque<KeyParcel> queue;
    std::size_t queued = 0;  // Bytes, like the next two.
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    Instant asked;
    KeyValue arriving;  // The pieces so far.
  };

  void pump(const SentinelId& to, Lane& lane);
  void unpack(const SentinelId& from, const KeyParcel& parcel);
  void do_chores();

  Io& io_;
  Peers& peers_;
  Receiver receiver_;
  std::map<SentinelId, Lane> lanes_;
  std::vector<KeyMessage> to_self_;
  Alarm loopback_;
  Alarm chores_{io_, [this] { do_chores(); }};
};

}  // namespace redoubt::sentinel
