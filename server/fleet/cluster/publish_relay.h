// Carries PUBLISH to every other node of the cluster, each over a link of its own that is dialled on first use.
// Like any Pub/Sub message, one is delivered at most once: what a node cannot take is dropped, and counted.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <string_view>

#include "common/base/byte_buffer.h"
#include "common/control/handshake.h"
#include "common/resp/request_parser.h"

namespace redoubt::server {

class ClusterMap;
class Membership;
class Outbox;
class PubSub;
class SharedUsers;

class PublishRelay {
 public:
  PublishRelay(net::EventLoop& loop, PubSub& pubsub, Outbox& outbox, Membership& membership, const SharedUsers& users);

  void follow(const ClusterMap* map);  // It must last until the next call.

  struct Stats {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::uint64_t dropped = 0;
  };
  const Stats& stats() const { return stats_; }
  PubSub& pubsub() { return pubsub_; }

 private:
  struct Peer {
    net::Address address;
    std::unique_ptr<control::Handshake> handshake;
    std::unique_ptr<net::Connection> link;
    ByteBuffer waiting;
    std::uint64_t waiting_messages = 0;
    Instant retry_at{};
  };
  struct Sender {
    std::unique_ptr<net::Connection> link;
    resp::RequestParser parser;
  };

  void list_peers();
  void forward(std::string_view channel, std::string_view message);
  void flush();
  void dial(const topology::Member& member, Peer& peer);
  void fail(Peer& peer);
  void receive(control::Handshake::Opened opened);
  bool deliver(Sender& sender);

  net::EventLoop& loop_;
  PubSub& pubsub_;
  Outbox& outbox_;
  const Membership& membership_;
  const SharedUsers& users_;
  net::DeferredTask flusher_;
  const ClusterMap* map_ = nullptr;
  std::map<topology::Member, Peer> peers_;  // Empty until the first message.
  std::list<Sender> senders_;
  Stats stats_;
};

}  // namespace redoubt::server
