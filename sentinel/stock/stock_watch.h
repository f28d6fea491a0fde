// The watch of a stock Redis or Valkey server. Its heartbeat is INFO, from which a node's status is made up.
#pragma once

#include <deque>

#include "sentinel/watch/node_watch.h"

namespace redoubt::sentinel {

struct StockInfo {
  RunId run;
  bool is_primary = false;
  bool loading = false;
  bool link_up = false;
  bool syncing = false;
  bool announced = true;                 // replica-announced
  std::optional<Seconds> link_down_for;  // Nothing if the link has never been up.
  int priority = kDefaultPriority;
  net::Address source;  // What it replicates.
  std::string history;  // Its replication id.
  ReplOffset offset{};
  std::vector<net::Address> replicas;
  std::size_t replicas_online = 0;
};

StockInfo parse_info(std::string_view text);

// A stock server has no lasting id, so its address stands in.
Node stock_node(const net::Address& address);

class StockWatch final : public NodeWatch {
 public:
  using OnReply = std::function<void(const resp::Value&)>;
  using NodeWatch::NodeWatch;

  void follow(const Group& group, const Node& node) override;
  // `on_reply` is not called if the link closes first.
  void command(std::vector<std::string> words, OnReply on_reply = {});
  void compare_with(const StockWatch& primary) { primary_ = &primary; }

  const StockInfo& info() const { return info_; }
  bool replicates(const StockWatch& other) const;

 private:
  Dial::Kind kind() const override { return Dial::Kind::kStock; }
  void on_open(const control::Identity& peer) override;
  void on_arrival(const Arrival& arrival) override;
  void send_ping(std::uint64_t sequence) override;
  void on_info(std::uint64_t sequence, const resp::Value& reply);

  Login login_;
  Epoch epoch_{};
  Millis down_after_{};
  std::size_t group_size_ = 0;
  const StockWatch* primary_ = nullptr;
  std::deque<OnReply> waiting_;
  StockInfo info_;
};

}  // namespace redoubt::sentinel
