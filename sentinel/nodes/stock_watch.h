// The watch of a stock Redis or Valkey server. Its heartbeat is INFO, from which a node's status is made up.
#pragma once

#include <deque>
#include <map>

#include "sentinel/nodes/node_watch.h"
#include "sentinel/nodes/offset_history.h"
#include "sentinel/options/keyring.h"

namespace redoubt::sentinel {

struct StockInfo {
  RunId run;
  bool is_primary = false;
  bool loading = false;
  bool link_up = false;
  bool syncing = false;
  bool read_only = false;
  bool announced = true;                 // replica-announced
  std::optional<Seconds> link_down_for;  // Nothing if the link has never been up.
  int priority = kDefaultPriority;
  net::Address source;  // What it replicates.
  std::string history;  // Its replication id.
  ReplOffset offset{};
  std::vector<net::Address> replicas;
  std::size_t replicas_online = 0;
  std::map<net::Address, Seconds> silences;  // How long each replica that is online has confirmed nothing.

  // It is a primary that a switchover has made read-only: see StockSwitchover.
  bool is_parked() const { return !is_primary && source.port == 0; }
};

StockInfo parse_info(std::string_view text);

class StockWatch final : public NodeWatch {
 public:
  using OnReply = std::function<void(const resp::Value&)>;
  using NodeWatch::NodeWatch;

  void follow(const Group& group, const Node& node) override;
  // `on_reply` is not called if the link closes first.
  void command(std::vector<std::string> words, OnReply on_reply = {});
  // Asks for INFO, unless the last such request is unanswered.
  void refresh();
  // Makes the server a primary, or a replica of `source`. `done` is given the server's refusal, which is empty if none.
  void set_source(const std::optional<net::Address>& source, std::function<void(const std::string&)> done);
  // Several client libraries notice a change of role only when their connection closes.
  void close_clients();
  void unpause();
  void join(const StockWatch& primary, const Keyring& keyring) {
    primary_ = &primary;
    keyring_ = &keyring;
  }

  const StockInfo& info() const { return info_; }
  bool replicates(const StockWatch& other) const;
  // Why set_source() would fail, naming the server. Empty if it would not.
  const std::string& refusal() const { return refusal_; }
  // It is a replica that was away for too long before the primary was last heard.
  bool is_stale() const { return stale_; }

 private:
  Dial::Kind kind() const override { return Dial::Kind::kStock; }
  void on_open(const control::Identity& peer) override;
  void on_arrival(const Arrival& arrival) override;
  void send_ping(std::uint64_t sequence) override;
  void check_rights(std::size_t spelling, std::function<void()> then);
  void note_refusal(std::string refusal);
  void ask_info(std::uint64_t sequence);
  void on_info(std::uint64_t sequence, const resp::Value& reply);
  bool has_lost_touch();

  Login login_;
  Epoch epoch_{};
  Millis down_after_{};
  std::size_t group_size_ = 0;
  const StockWatch* primary_ = nullptr;
  std::deque<OnReply> waiting_;
  StockInfo info_;
  const Keyring* keyring_ = nullptr;
  bool refreshing_ = false;

  std::size_t spelling_ = 0;  // Of REPLICAOF, that the server takes.
  std::string refusal_;
  Instant rights_checked_at_;

  RunId primary_run_;
  OffsetHistory trail_;                       // As the primary, in this epoch.
  std::map<net::Address, Seconds> silences_;  // Its last, as the primary.
  ReplOffset must_reach_{};                   // As a replica that has been away.
  bool stale_ = false;
};

}  // namespace redoubt::sentinel
