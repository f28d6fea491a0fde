// The watch of a managed node: it also keeps the node's view current, and takes the node's requests.
#pragma once

#include "sentinel/nodes/node_watch.h"
#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class ManagedWatch final : public NodeWatch {
 public:
  using Propose = std::function<void(const NodeId& proposer, control::Propose, Store::Done)>;

  ManagedWatch(Io& io, const Propose& propose, std::shared_ptr<control::AdaptiveTimeout> mistakes, OnNews on_news)
      : NodeWatch(io, std::move(mistakes), std::move(on_news)), propose_(propose) {}

  // `update` holds a ViewUpdate.
  void show(ControlPtr update);
  // True once the node has that view, or is past needing it.
  bool has_seen_it() const;

 private:
  Dial::Kind kind() const override { return Dial::Kind::kNode; }
  void on_open(const control::Identity& peer) override;
  void on_arrival(const Arrival& arrival) override;
  void send_ping(std::uint64_t sequence) override { channel_.send(control::Ping{sequence}); }
  Version version() const { return std::get<control::ViewUpdate>(*update_).view.version; }

  const Propose& propose_;
  ControlPtr update_;
  // Set while the link is to the right node; answers for an earlier link find it expired.
  std::shared_ptr<Channel*> reply_to_;
};

}  // namespace redoubt::sentinel
