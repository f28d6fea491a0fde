// A replica's link to its primary: dials, resumes or takes a full copy, then applies the stream. It redials by itself.
// - The data always stands at the end of the ReplicationStream: a transaction is applied only once it is whole, and a
//   copy replaces the old data only once it has loaded.
// - If a command of the stream fails here, nothing more is confirmed, and the node takes a full copy.
// - Destroying the link ends its confirmations at once.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "common/control/handshake.h"
#include "common/net/event_loop.h"
#include "common/topology/group.h"
#include "server/durability/replication/full_copy.h"
#include "server/durability/replication/options.h"
#include "server/durability/replication/stream.h"
#include "server/durability/replication/stream_applier.h"
#include "server/protocol/replica_term.h"
#include "server/protocol/source_rules.h"

namespace redoubt::server {

class Tls;

constexpr std::string_view kReplicaPurpose = "replica";  // Of a link within a fleet.

struct PrimaryTarget {
  // Only this run, in this epoch, is followed.
  struct InFleet {
    control::Credentials credentials;
    topology::Member primary;
    topology::Epoch epoch{};
    topology::GroupId group;
    std::function<Millis()> grant_lease;  // Before each new confirmation, which then carries that lease.
  };

  // The source of the group that this node leads.
  struct Outside {
    topology::Login login;  // In place of masteruser and masterauth.
    std::string group;
    bool leaves_behind = false;
  };

  net::Address address;
  std::optional<Outside> outside;
  std::optional<InFleet> fleet;
  // Asked once a full copy has arrived. It replaces the data only if `done` allows.
  std::function<void(const StoredPosition& offered, std::function<void(Status)> done)> before_replacing;
  bool take_over = false;  // FAILOVER: the first PSYNC asks the target to become the primary.
};

class PrimaryLink {
 public:
  enum class State { kWaiting, kConnecting, kGreeting, kAsking, kAwaitingCopy, kCopying, kStreaming };

  struct Services {
    net::EventLoop& loop;
    net::Threads& threads;
    const CommandTable& commands;
    Databases& databases;
    Dispatcher& dispatcher;
    Clients& clients;
    const Tls& tls;
    Storage& storage;
    ReplicationStream& stream;
    const ReplicationOptions& options;
    UpstreamStats& stats;
  };

  // None of these may destroy the link. None runs during a command.
  struct Handlers {
    std::function<void()> on_new_history;  // This node's own replicas can no longer follow.
    std::function<void()> on_change;       // Of state().
    std::function<void()> on_applied;
  };

  PrimaryLink(const Services& services, PrimaryTarget target, Handlers handlers);
  ~PrimaryLink();

  const PrimaryTarget& target() const { return target_; }
  State state() const { return state_; }
  bool up() const { return state_ == State::kStreaming; }
  // The data is ahead of the stream's end. Only a long script in the stream lets anything else run meanwhile.
  bool applying() const { return applying_; }
  Instant last_heard() const { return last_heard_; }
  std::optional<Instant> down_since() const { return down_since_; }  // Nothing if it has never been up.
  const std::string& last_error() const { return last_error_; }
  // Why the node could not apply the stream or use a copy, until it follows again.
  const std::string& fault() const { return fault_; }
  const CopyReceiver* copy() const { return copy_.get(); }
  std::size_t unapplied_bytes() const { return up() ? connection_->input().size() : 0; }

  void acknowledge();
  // The network was down and is back. TCP may not find that out for as long again, so a new connection is quicker.
  void redial_if_stale();
  void set_acknowledgement_period(Micros period);
  void on_client_closed(const Client& client);
  void send(std::string_view request) { connection_->write(request); }  // Only while up().

 private:
  void enter(State state);
  void connect();
  void on_fleet_link(Result<control::Handshake::Opened, net::Disconnect> opened);
  net::Connection::Handlers connection_handlers();
  std::int64_t announced_port() const;
  void greet();
  void ask();
  void on_data();
  void take_waiting_input();
  Status take_input();
  Status take_line(std::string_view line);
  Status take_answer(std::string_view line);
  void feed_copy();
  void on_copy(Result<Snapshot> loaded);
  void install(Snapshot snapshot);
  std::optional<ReplicaTerm::Signature> signature() const;
  void begin_streaming(ReplicaTerm term);
  bool apply();  // False if the link has failed.
  void send_acknowledgement(ReplOffset offset);
  void on_timer();
  void fail(std::string reason, std::optional<CopyPacing::Failure> failure = std::nullopt);
  void fail_here(std::string reason, CopyPacing::Failure failure = CopyPacing::Failure::kUnusable);
  // Runs `task` soon, between commands, unless the connection has gone by then.
  void post(std::function<void()> task);

  const Services services_;
  net::EventLoop& loop_ = services_.loop;
  Storage& storage_ = services_.storage;
  ReplicationStream& stream_ = services_.stream;
  const ReplicationOptions& options_ = services_.options;
  PrimaryTarget target_;
  Handlers handlers_;

  State state_ = State::kWaiting;
  net::Timer retry_;
  net::Timer timer_;
  Micros retry_delay_{};
  Micros period_{};
  Instant last_heard_;
  std::optional<Instant> down_since_;
  std::string last_error_;
  std::string fault_;
  Micros fault_delay_{};
  Instant faulted_at_;
  CopyPacing pacing_;
  std::optional<Instant> copied_at_;  // On this connection.

  // The rest belongs to one connection.
  std::shared_ptr<bool> alive_;
  std::unique_ptr<control::Handshake> handshake_;
  std::unique_ptr<net::Connection> connection_;
  int greetings_unanswered_ = 0;
  bool login_unanswered_ = false;
  StoredPosition offered_;
  std::unique_ptr<CopyReceiver> copy_;
  std::unique_ptr<StreamApplier> applier_;
  bool applying_ = false;
  std::optional<ReplicaTerm> term_;  // While streaming.
  ReplOffset confirmed_{};
  ByteBuffer outgoing_;
};

}  // namespace redoubt::server
