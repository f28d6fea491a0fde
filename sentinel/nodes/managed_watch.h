// The watch of a managed node: its link also carries the node's views and requests.
#pragma once

#include "sentinel/nodes/node_watch.h"
#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class ManagedWatch final : public NodeWatch {
 public:
  using Propose = std::function<void(const NodeId& proposer, control::Propose, Store::Done)>;
  // Of views, on the present link.
  struct Delivery {
    Version sent{};  // The last that showed the node's own group.
    bool sent_whole = false;
    bool is_queued = false;
    std::optional<Version> behind;  // What it lacked when it was found to be behind.
    Instant behind_since;
  };

  ManagedWatch(Io& io, Pacing& pacing, const Propose& propose, const ControlPtr& voters,
               std::shared_ptr<control::AdaptiveTimeout> mistakes, OnNews on_news)
      : NodeWatch(io, pacing, std::move(mistakes), std::move(on_news)), propose_(propose), voters_(voters) {}

  // The right node has answered on the present link, so status() is of its present run.
  bool has_answered() const { return is_open() && reply_to_ && has_status_ && status(); }
  void send(const ControlPtr& message);  // Only to the right node.
  // Keeps sending this ViewUpdate, which says that the node is in no group.
  void dismiss(const ControlPtr& update);
  // True once the node has that view, or is past needing it.
  bool is_dismissed() const;

  Delivery delivery;
  std::function<void(bool is_first)> on_answer;  // From the right node.

 private:
  Dial::Kind kind() const override { return Dial::Kind::kNode; }
  void on_open(const control::Identity& peer) override;
  void on_arrival(const Arrival& arrival) override;
  void send_ping(std::uint64_t sequence) override { channel_.send(control::Ping{sequence, true}); }

  const Propose& propose_;
  const ControlPtr& voters_;  // See GroupServices.
  ControlPtr voters_told_;    // On the present link.
  // Set while the link is to the right node; answers for an earlier link find it expired.
  std::shared_ptr<Channel*> reply_to_;
  bool has_status_ = false;  // From the present link.
  Version dismissal_{};
};

}  // namespace redoubt::sentinel
