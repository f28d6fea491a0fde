// Sees what clients are told, and what every node holds in memory and on disk. It stops the world as soon as a rule of
// docs/durability.md or docs/recovery.md is broken.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>

#include "tests/sim/checks/history.h"
#include "tests/sim/checks/topology_watch.h"

namespace redoubt::sim {

class Oracle {
 public:
  // The circumstances in which a node last sent something to a client.
  struct Answer {
    GroupEpoch answered_in;
    bool sync = false;
    std::size_t min_in_sync = 1;
    Instant sent;
  };

  explicit Oracle(Fleet& fleet);

  Moment on_call() { return history_.next_moment(); }
  // `written` is empty for a read. `client` is the address that the reply went to.
  void on_return(std::size_t key, const std::string& written, Moment called, std::string list,
                 const net::Address& client);
  // `answer` is of the moment when the request ran. Its reply may have come from another node, and much later.
  void on_proxied_return(std::size_t key, const std::string& written, Moment called, std::string list, Answer answer);
  void on_proxied_run(std::string_view token) { last_run_[std::string(token)] = world_.now(); }
  void on_refusal(std::size_t key, const std::string& written, std::string_view error);
  void check_at_end();

  std::optional<Answer> circumstances_of(const NodeHost& host) const;  // Nothing if it is in no group.
  const History& history() const { return history_; }

  Tally tally;
  TopologyWatch watch;

 private:
  struct Acknowledged {
    std::size_t key = 0;
    std::size_t moves = 0;  // Of its key, before it.
  };
  struct FoundOnDisk {
    std::string tokens;
    std::size_t replacements = 0;  // Of the disk, before them.
  };

  void watch_node(NodeHost& host, server::Node& node);
  void on_send(const Computer& from, const net::Address& to, std::string_view bytes);
  void check_return(std::size_t key, const std::string& written, Moment called, std::string list, const Answer& answer);
  void on_unheld_read(const NodeHost& host, const Group& group);
  void on_event(const topology::Event& event);
  void on_topology(const Topology& before);
  void announce_loss(const topology::GroupId& group, Epoch epoch, std::set<std::size_t> keys);
  std::set<std::size_t> keys_of(const std::string& group) const;
  void note_holdings(const NodeHost& host, std::size_t key, bool only_last);
  void complain(std::optional<std::string> complaint);
  void check_holders(const std::string& token, const Answer& answer);
  void check_in_sync_nodes();
  void check_discarded(const NodeHost& host, std::size_t key, std::string_view before, std::string_view after);
  void note_snapshot(const NodeHost& host);
  void check_data_is_own(const Group& group);

  Fleet& fleet_;
  World& world_;
  History history_;
  std::map<std::uint16_t, Answer> answers_;  // By the client's port.
  std::map<std::string, std::map<const NodeHost*, Instant>, std::less<>> first_held_;
  std::map<std::string, Instant, std::less<>> last_run_;           // Of writes through a proxy.
  std::map<std::string, Acknowledged, std::less<>> acknowledged_;  // Of `sync` groups.
  std::array<std::string, kKeys> safe_;                            // The longest list that no announced loss covers.
  std::array<std::size_t, kKeys> moves_{};
  std::array<std::string, kKeys> owners_;
  std::map<const NodeHost*, FoundOnDisk> snapshots_;
  // A spare may have been told to discard its copy just before its group lost data, and hear of it only afterwards.
  std::map<const NodeHost*, Instant> discard_in_flight_until_;
  std::map<std::string, Instant> last_leased_read_;  // By group.
  Moment holders_raised_{};                          // When a node last learned that writes need more holders.
  std::set<std::string> overruled_;                  // Groups whose data an operator has chosen.
  // After a fork of the topology, a loss is announced only once a node that knows better is back.
  std::optional<std::string> unannounced_;
  bool announced_since_fork_ = false;
};

}  // namespace redoubt::sim
