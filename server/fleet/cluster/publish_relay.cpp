#include "server/fleet/cluster/publish_relay.h"

#include "server/features/pubsub/outbox.h"
#include "server/features/pubsub/pubsub.h"
#include "server/fleet/membership/membership.h"
#include "server/fleet/users/shared_users.h"
#include "server/protocol/cluster_map.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kPublishPurpose = "publish";
constexpr std::size_t kMostQueuedBytes = 32 << 20;
constexpr Millis kRedialAfter{100};

}  // namespace

PublishRelay::PublishRelay(net::EventLoop& loop, PubSub& pubsub, Outbox& outbox, Membership& membership,
                           const SharedUsers& users)
    : loop_(loop), pubsub_(pubsub), outbox_(outbox), membership_(membership), users_(users), flusher_(loop, [this] {
        flush();
      }) {
  membership.accept_links(std::string(kPublishPurpose), [this](auto opened) { receive(std::move(opened)); });
}

void PublishRelay::follow(const ClusterMap* map) {
  map_ = map;
  if (!peers_.empty()) list_peers();
  auto& relay = outbox_.relay;
  relay = nullptr;
  if (map != nullptr) relay = [this](std::string_view channel, std::string_view message) { forward(channel, message); };
}

void PublishRelay::list_peers() {
  std::map<topology::Member, Peer> kept;
  for (const MapShard& shard : map_ == nullptr ? std::span<const MapShard>() : map_->shards()) {
    for (const MapNode& node : shard.nodes) {
      if (node.member.node == map_->self()) continue;
      kept.insert(peers_.extract(node.member));
      kept[node.member].address = node.address;
    }
  }
  peers_ = std::move(kept);
}

void PublishRelay::forward(std::string_view channel, std::string_view message) {
  if (peers_.empty()) list_peers();
  const std::string encoded = resp::encode_request({channel, message});
  for (auto& [member, peer] : peers_) {
    if (peer.waiting.size() + (peer.link ? peer.link->queued() : 0) > kMostQueuedBytes) {
      ++stats_.dropped;
      continue;
    }
    peer.waiting.append(encoded);
    ++peer.waiting_messages;
  }
  flusher_.soon();
}

void PublishRelay::flush() {
  for (auto& [member, peer] : peers_) {
    if (peer.waiting.empty()) continue;
    if (peer.link) {
      peer.link->write(peer.waiting.view());
      peer.waiting.clear();
      stats_.sent += std::exchange(peer.waiting_messages, 0);
    } else if (!peer.handshake) {
      dial(member, peer);
    }
  }
}

void PublishRelay::dial(const topology::Member& member, Peer& peer) {
  if (loop_.now() < peer.retry_at) {
    peer.waiting.clear();
    stats_.dropped += std::exchange(peer.waiting_messages, 0);
    return;
  }
  const auto opened = [this, member, &peer](Result<control::Handshake::Opened, net::Disconnect> link) {
    if (!link || link->peer.member().node != member.node) return fail(peer);
    peer.link = std::move(link->connection);
    peer.link->start({.on_data = [this, &peer] { fail(peer); }, .on_close = [this, &peer](auto&) { fail(peer); }});
    flusher_.soon();
  };
  peer.handshake = control::Handshake::dial(loop_, peer.address, kPublishPurpose, membership_.credentials(), opened);
}

void PublishRelay::fail(Peer& peer) {
  stats_.dropped += peer.waiting_messages;
  peer = {.address = peer.address, .retry_at = loop_.now() + kRedialAfter};
}

void PublishRelay::receive(control::Handshake::Opened opened) {
  const auto sender = senders_.insert(senders_.end(), {std::move(opened.connection)});
  // Urgent, or the sender would drop messages for as long as a script runs here.
  sender->link->start({.on_data =
                           [this, sender] {
                             if (!deliver(*sender)) senders_.erase(sender);
                           },
                       .on_close = [this, sender](const net::Disconnect&) { senders_.erase(sender); },
                       .urgency = net::Urgency::kUrgent});
}

bool PublishRelay::deliver(Sender& sender) {
  for (std::vector<std::string_view> words;; words.clear()) {
    const Result<std::size_t> size = sender.parser.parse(sender.link->input().view(), words, resp::kNoLimits);
    if (size && *size == 0) return true;
    if (!size || words.size() != 2) return false;
    if (users_.has_clusters_users()) pubsub_.publish(words[0], words[1]);
    ++stats_.received;
    sender.link->input().consume(*size);
  }
}

}  // namespace redoubt::server
