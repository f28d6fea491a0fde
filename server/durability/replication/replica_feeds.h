// The replicas that this node feeds. Each is a connection and an offset into the shared backlog.
// - One full copy is made at a time, for all the replicas that are waiting for one.
// - A dropped feed lasts until the loop's next turn, so drop() is safe anywhere.
// - Feeds are read and written during a long script too, so `permit` and the signals may be called inside one.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "common/base/signal.h"
#include "common/resp/request_parser.h"
#include "server/durability/replication/files_report.h"
#include "server/durability/replication/full_copy.h"
#include "server/durability/replication/options.h"
#include "server/durability/replication/stock_guard.h"
#include "server/durability/replication/stream.h"
#include "server/engine/client.h"
#include "server/engine/registry.h"
#include "server/protocol/copy_backoff.h"
#include "server/protocol/lag_guard.h"

namespace redoubt::server {

// What a replica has said of itself, with REPLCONF and then PSYNC or SYNC.
struct ReplicaRequest {
  net::Address address;  // Where it serves clients.
  bool takes_diskless = false;
  bool takes_new_id = false;  // "capa psync2".
  bool is_redoubt = false;    // "capa redoubt".
  bool copy_only = false;
  bool wants_keys = true;  // These two are for "rdb-filter-only".
  bool wants_functions = true;
  bool old_sync = false;  // SYNC: it expects no answer but the copy, and never acknowledges.
  std::string standby;    // The group that it leads, which copies this node as its source.
  std::string stream_id;
  std::optional<ReplOffset> offset;

  std::optional<topology::Member> member;  // Proved, on a fleet's link.
  topology::Epoch epoch{};                 // The one that such a member wants to follow.

  bool is_stock_replica() const { return !is_redoubt && !member && !copy_only; }
  Status read_psync(std::string_view id, std::string_view next_byte);
};

struct ReplicaFeed {
  enum class State {
    kUnasked,  // A fleet's link, before its PSYNC.
    kAwaitingPermit,
    kAwaitingCopy,
    kCopying,
    kLoading,  // A diskless copy is sent. The replica finds its end only if nothing follows until it acknowledges.
    kOnline,
    kDropped,
  };

  ReplicaFeed(Clients& clients, std::unique_ptr<net::Connection> connection, ReplicaRequest request);
  bool reads_backlog() const { return state >= State::kCopying && state <= State::kOnline; }
  bool online() const { return state == State::kOnline; }

  std::unique_ptr<net::Connection> connection;
  ReplicaRequest request;
  Client client;  // For CLIENT LIST and CLIENT KILL.
  resp::RequestParser parser;
  State state = State::kUnasked;
  Instant state_since;
  Instant last_heard;  // During a copy, also when it last took some bytes.
  LagGuard lag_guard;
  ReplOffset sent{};
  ReplOffset acknowledged{};
  std::optional<ReplOffset> synced;  // To its AOF.
  FilesReport files;
};

class ReplicaFeeds {
 public:
  ReplicaFeeds(net::Scheduler& scheduler, const CopySender::Services& copy_services, const LatencyEvents& took,
               const Databases& databases, const Dispatcher& dispatcher, Clients& clients, ReplicationStream& stream,
               const ReplicationOptions& options);
  ~ReplicaFeeds();

  ReplicaFeed& add(std::unique_ptr<net::Connection> connection, ReplicaRequest request);
  void drop(ReplicaFeed& feed, std::string_view reason);
  // Those that have been told of the present stream. Members of a fleet that still await a permit stay.
  void drop_all(std::string_view reason);
  // Sends what the stream has gained.
  void flush();
  // Writes must wait, so that a replica can catch up.
  bool holds_writers() const { return holds_writers_; }
  void tick(Instant now);
  // Blocks until the replicas' machines have the whole stream, or the deadline passes.
  void drain(Instant deadline);

  // Asked before a member of the fleet is fed, and again on reconsider() while the answer is no.
  std::function<bool(ReplicaFeed&, bool needs_copy)> permit;
  void reconsider();
  // Lowers the offset from which the backlog is kept, for readers that are not replicas.
  std::function<ReplOffset(ReplOffset)> also_needs = std::identity();

  // Those that have been answered or await a copy, in order of arrival.
  void for_each(FunctionRef<void(const ReplicaFeed&)> visit) const;
  std::size_t count(FunctionRef<bool(const ReplicaFeed&)> matches) const;
  bool empty() const { return feeds_.empty(); }

  // The arguments are those of REPLCONF ACK that follow the offsets.
  Signal<const ReplicaFeed&, resp::Argv> acknowledged;
  Signal<const ReplicaFeed&> lost;  // Only for one that had been permitted.
  Signal<> hold_changed;
  Signal<> files_reported;

  struct Stats {
    std::uint64_t full_copies = 0;
    std::uint64_t resumed = 0;
    std::uint64_t not_resumed = 0;
    std::uint64_t bytes_out = 0;
    std::uint64_t write_holds = 0;
  };
  Stats stats;

 private:
  void enter(ReplicaFeed& feed, ReplicaFeed::State state) const;
  void read(ReplicaFeed& feed);
  Status take_request(ReplicaFeed& feed, resp::Argv argv);
  void answer(ReplicaFeed& feed);
  void drop_if_stock_would_fail(ReplicaFeed& feed);
  void send(ReplicaFeed& feed);
  void on_writable(ReplicaFeed& feed);
  void start_copy_if_due();
  void send_copy(std::string_view bytes);
  void pace_copy();
  void end_copy(const Status& outcome, bool diskless);
  bool guard_lag(ReplicaFeed& feed, Instant now);
  void check_health(ReplicaFeed& feed, Instant now);

  const CopySender::Services copy_services_;
  net::Scheduler& scheduler_;
  const LatencyEvents& took_;
  const Dispatcher& dispatcher_;
  Clients& clients_;
  ReplicationStream& stream_;
  const ReplicationOptions& options_;
  StockGuard stock_guard_;
  std::list<ReplicaFeed> feeds_;
  std::unique_ptr<CopySender> copy_;
  std::vector<std::string_view> arguments_;
  net::Timer reaper_;
  Instant next_keepalive_;
  CopyBackoff backoff_;
  bool holds_writers_ = false;
  net::Timer hold_review_;
};

}  // namespace redoubt::server
