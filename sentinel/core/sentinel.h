// One sentinel, as a state machine. Its driver, the daemon or a simulator, repeats this step:
//
//   io.advance(now);
//   one input: io.deliver(), io.synced(), io.ring(), or a call on the Sentinel;
//   carry out io.take_effects(), and see to it that io.ring() is an input at io.next_alarm().
//
// After a crash, make a new one from the Saved that the persisted records add up to.
#pragma once

#include <list>

#include "sentinel/core/voter_locator.h"
#include "sentinel/groups/group_watch.h"

namespace redoubt::sentinel {

class Archiver;
class ClusterdFeed;
class NodeLocator;
class RollCall;
class ViewCollector;
class Seeder;
class Spares;
struct ReportedView;

class Sentinel {
 public:
  Sentinel(Io& io, Options options, const Saved& saved);
  ~Sentinel();

  control::Identity identity() const;
  // A link that another program of the fleet opened, and whose handshake has ended. Its id is from io.new_link().
  void accept(LinkId link, const control::Identity& peer, const std::string& remote_host = {});

  // An operator's change: fills in what only a sentinel knows, checks it against who is alive, and submits it.
  void propose(control::Propose request, Store::Done done);
  // Ordinary failover if the primary is down, even without a quorum of suspicion; otherwise a switchover.
  void fail_over(const GroupWatch& watch, Store::Done done);
  void monitor(Seed seed, Store::Done done);
  // Forgets the stock replicas that were discovered and are gone.
  void reset(const GroupWatch& watch, Store::Done done);
  // Rebuilds the topology from what the nodes have seen, `nodes` included. Without a majority it makes this sentinel
  // the only voter; with one it is refused, unless the topology has gone back or `nodes` names some.
  void recover(const std::vector<net::Address>& nodes, Store::Done done);
  void hear_watcher(const control::Watch& watch);

  Io& io() const { return io_; }
  const Options& options() const { return options_; }
  const Peers& peers() const { return peers_; }
  Store& store() const { return *store_; }
  const std::map<std::string, GroupWatch>& groups() const { return groups_; }
  const Spares& spares() const { return *spares_; }
  const VoterLocator& voter_locator() const { return voter_locator_; }
  const GroupWatch* find(const std::string& group) const;

  std::function<void(const State& before)> on_state;  // After the sentinel itself has dealt with it.
  std::function<void(const control::Entry&)> on_key;  // The same for the other keys: see Store::on_key.

 private:
  struct Retired {
    std::unique_ptr<ManagedWatch> watch;
    Instant until;
  };
  // A change of voters that waits to learn who answers at the newcomer's address.
  struct Admission {
    control::Propose request;
    Store::Done done;
    Instant deadline;
  };

  static constexpr Millis kChorePeriod{250};

  void on_message(const SentinelId& from, const PeerMessage& message);
  void on_change(const State& before);
  void on_key_changed(const control::Entry& entry);
  void follow_groups(const Topology& before, bool loud);
  void index_members(const Topology& before, const Table<Group>& changed, const std::vector<std::string>& removed);
  void list_voters();
  void on_peers_changed();
  void on_liveness(const SentinelId& id, bool live);
  void on_news(const std::string& group, const NodeWatch& watch, NodeWatch::News news);
  void retire(std::unique_ptr<ManagedWatch> watch);
  void note_suspicion(const NodeWatch& watch);
  void do_chores();
  void dial_peers();
  void propose_for_node(const NodeId& node, control::Propose request, Store::Done done);
  void try_to_found();
  void raise_format();
  void check_twin();
  void apply_settings();
  void announce_self();
  void admit();
  Verdict check_voters(const Change& change) const;
  static Voter* newcomer_in(Change& change);
  void refuse(Refusal refusal, Store::Done done);

  // In recovery.cpp.
  void hear_node(const NodeWatch& watch);
  void review_rollback_detector();
  void check_store();
  void finish_recovery(std::vector<ReportedView> reported_views, bool nodes_were_named, const Store::Done& done);

  Io& io_;
  Options options_;
  Peers peers_;
  std::unique_ptr<Store> store_;
  ViewFeed views_{io_, *store_, options_};
  GroupServices services_;
  std::map<std::string, GroupWatch> groups_;
  std::list<Retired> retired_;
  std::list<Admission> admissions_;
  std::vector<std::function<void()>> deferred_;
  std::unique_ptr<ClusterdFeed> feed_;
  VoterLocator voter_locator_{io_, options_, peers_, *store_};
  std::unique_ptr<NodeLocator> node_locator_;
  std::unique_ptr<Spares> spares_;
  std::unique_ptr<Seeder> seeder_;
  std::unique_ptr<Archiver> archiver_;
  std::unique_ptr<RollCall> roll_call_;
  std::unique_ptr<ViewCollector> view_collector_;
  control::Watch newest_watcher_;
  Alarm chores_;
  Table<Suspect> suspects_;
  Alarm sharing_;
  std::optional<std::size_t> rank_;
  bool had_majority_ = false;
  bool announcing_ = false;
  bool raising_ = false;
  bool reading_ = false;  // To learn whether the witnesses up to some turn are right.
  RollbackDetector::Turn doubted_turn_ = 0;
  Instant doubted_at_;
  Instant started_ = io_.now();
  std::optional<control::StoreFault> fault_;
  std::set<SentinelId> down_;
};

// The keys under which SENTINEL CONFIG SET keeps a setting: for every sentinel, or for one.
std::string setting_key(std::string_view name, const SentinelId& only = {});

}  // namespace redoubt::sentinel
