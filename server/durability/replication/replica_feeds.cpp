#include "server/durability/replication/replica_feeds.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "server/engine/args.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"

namespace redoubt::server {

using State = ReplicaFeed::State;

namespace {

constexpr std::size_t kLongestReplicaInput = 64 * 1024;
constexpr Millis kHoldReviewPeriod{2};

bool is_listed(const ReplicaFeed& feed) { return feed.state >= State::kAwaitingCopy && feed.state != State::kDropped; }

// One that has taken all there is of a copy may be silent only because another is slow.
bool awaits_more_copy(const ReplicaFeed& feed) {
  return feed.state == State::kCopying && feed.connection->queued() == 0;
}

}  // namespace

Status ReplicaRequest::read_psync(std::string_view id, std::string_view next_byte) {
  const std::int64_t next = TRY(to_integer(next_byte));
  stream_id = id;
  if (next > 0) offset = ReplOffset{static_cast<std::uint64_t>(next - 1)};
  return {};
}

ReplicaFeed::ReplicaFeed(Clients& clients, std::unique_ptr<net::Connection> opened, ReplicaRequest asked)
    : connection(std::move(opened)), request(std::move(asked)), client(clients, Origin::kUser) {
  client.kind = Client::Kind::kReplica;
  client.remote = connection->remote();
  client.local = connection->local();
  if (request.address.host.empty()) request.address.host = client.remote.host;
}

ReplicaFeeds::ReplicaFeeds(net::Scheduler& scheduler, const CopySender::Services& copy_services,
                           const LatencyEvents& took, const Databases& databases, const Dispatcher& dispatcher,
                           Clients& clients, ReplicationStream& stream, const ReplicationOptions& options)
    : copy_services_(copy_services),
      scheduler_(scheduler),
      took_(took),
      dispatcher_(dispatcher),
      clients_(clients),
      stream_(stream),
      options_(options),
      stock_guard_(databases, dispatcher, stream),
      reaper_(scheduler),
      hold_review_(scheduler) {
  clients.closed.connect([this](Client& client) {
    if (client.kind != Client::Kind::kReplica) return;
    for (ReplicaFeed& feed : feeds_) {
      if (&feed.client == &client) drop(feed, "its client was closed");
    }
  });
}

ReplicaFeeds::~ReplicaFeeds() { std::exchange(feeds_, {}); }

void ReplicaFeeds::enter(ReplicaFeed& feed, State state) const {
  feed.state = state;
  feed.state_since = feed.last_heard = scheduler_.now();
}

ReplicaFeed& ReplicaFeeds::add(std::unique_ptr<net::Connection> connection, ReplicaRequest request) {
  for (ReplicaFeed& old : feeds_) {
    if (request.member && old.request.member && old.request.member->node == request.member->node) {
      drop(old, "it has connected again");
    }
  }
  ReplicaFeed& feed = feeds_.emplace_back(clients_, std::move(connection), std::move(request));
  clients_.enlist(feed.client);
  // Urgent: clients that wrote before a long script began wait for these confirmations, and a replica that was not read
  // during the script would seem silent after it.
  feed.connection->start({.on_data = [this, &feed] { read(feed); },
                          .on_writable = [this, &feed] { on_writable(feed); },
                          .on_close = [this, &feed](const net::Disconnect& why) { drop(feed, why.message); },
                          .urgency = net::Urgency::kUrgent});
  enter(feed, State::kUnasked);
  if (!feed.request.member) answer(feed);
  return feed;
}

void ReplicaFeeds::drop(ReplicaFeed& feed, std::string_view reason) {
  if (feed.state == State::kDropped) return;
  const bool was_listed = is_listed(feed);
  feed.state = State::kDropped;
  feed.connection->start({});
  reaper_.after(Micros(0), [this] {
    // Destroying a feed's client announces it as closed, and the listener walks the list.
    std::list<ReplicaFeed> dropped;
    for (auto next = feeds_.begin(); next != feeds_.end();) {
      if (const auto each = next++; each->state == State::kDropped) dropped.splice(dropped.end(), feeds_, each);
    }
    if (count([](const ReplicaFeed& each) { return each.state == State::kCopying; }) == 0) copy_.reset();
    pace_copy();
    start_copy_if_due();
  });
  if (!was_listed) return;
  log::info("lost replica {}: {}", to_string(feed.request.address), reason);
  lost(feed);
}

void ReplicaFeeds::drop_all(std::string_view reason) {
  for (ReplicaFeed& feed : feeds_) {
    if (is_listed(feed)) drop(feed, reason);
  }
}

void ReplicaFeeds::for_each(FunctionRef<void(const ReplicaFeed&)> visit) const {
  for (const ReplicaFeed& feed : feeds_) {
    if (is_listed(feed)) visit(feed);
  }
}

std::size_t ReplicaFeeds::count(FunctionRef<bool(const ReplicaFeed&)> matches) const {
  return std::ranges::count_if(feeds_, [&](const ReplicaFeed& feed) { return is_listed(feed) && matches(feed); });
}

void ReplicaFeeds::read(ReplicaFeed& feed) {
  ByteBuffer& input = feed.connection->input();
  feed.client.last_active = feed.last_heard = scheduler_.now();
  while (feed.state != State::kDropped) {
    arguments_.clear();
    feed.parser.release();
    const Result<std::size_t> size = feed.parser.parse(input.view(), arguments_);
    if (!size) return drop(feed, size.error().message);
    if (*size == 0) break;
    input.consume(*size);
    if (const Status taken = take_request(feed, arguments_); !taken) return drop(feed, taken.error().message);
  }
  if (input.size() > kLongestReplicaInput) drop(feed, "it sent an overlong request");
}

// A replica gets no replies, since they would corrupt its stream.
Status ReplicaFeeds::take_request(ReplicaFeed& feed, resp::Argv argv) {
  Args args(argv, 0);
  if (feed.state == State::kUnasked) {
    if (!args.accept("psync", 4)) return error("it did not begin with PSYNC");
    const std::string_view id = args.next();
    TRY(feed.request.read_psync(id, args.next()));
    feed.request.epoch = topology::Epoch{static_cast<std::uint64_t>(TRY(args.count()))};
    feed.request.address.port = static_cast<std::uint16_t>(TRY(args.integer_in(0, UINT16_MAX)));
    if (!args.done()) feed.request.address.host = args.next();
    enter(feed, State::kAwaitingPermit);
    answer(feed);
    return {};
  }
  if (!args.accept("replconf") || !feed.reads_backlog()) return {};
  if (feed.request.member && args.accept("files", 3)) {
    constexpr auto kStrongest = static_cast<std::int64_t>(control::Keeping::kSyncedLog);
    feed.files.keeps = static_cast<control::Keeping>(std::min<std::int64_t>(TRY(args.count()), kStrongest));
    feed.files.answered = ReplOffset{static_cast<std::uint64_t>(TRY(args.count()))};
    feed.files.failure = args.next();
    files_reported();
    return {};
  }
  if (!args.accept("ack", 1)) return {};
  feed.acknowledged = ReplOffset{static_cast<std::uint64_t>(TRY(args.count()))};
  if (args.accept("fack", 1)) {
    const std::int64_t synced = TRY(args.integer());
    feed.synced = synced < 0 ? std::nullopt : std::optional(ReplOffset{static_cast<std::uint64_t>(synced)});
  }
  // A quick replica can have loaded the copy before this side has seen the child exit.
  if (feed.state != State::kOnline) {
    log::info("replica {} has loaded its copy", to_string(feed.request.address));
    enter(feed, State::kOnline);
    send(feed);
  }
  acknowledged(feed, args.rest());
  return {};
}

void ReplicaFeeds::reconsider() {
  for (ReplicaFeed& feed : feeds_) {
    if (feed.state == State::kAwaitingPermit) answer(feed);
  }
}

void ReplicaFeeds::answer(ReplicaFeed& feed) {
  const ReplicaRequest& request = feed.request;
  const bool resumes = request.offset && !request.copy_only && stream_.can_resume(request.stream_id, *request.offset) &&
                       !(request.is_stock_replica() && stock_guard_.objection(request.offset));
  if (request.member && !permit(feed, !resumes)) return;
  if (!resumes) {
    log::info("replica {} needs a full copy", to_string(request.address));
    if (!backoff_.may_copy(request.address, scheduler_.now())) {
      log::warn("replica {} keeps falling behind, so its copy waits for a lighter load", to_string(request.address));
    }
    ++stats.full_copies;
    if (request.offset) ++stats.not_resumed;
    enter(feed, State::kAwaitingCopy);
    return scheduler_.post([this] { start_copy_if_due(); });
  }
  log::info("replica {} resumes at offset {}", to_string(request.address), number(*request.offset));
  ++stats.resumed;
  std::string reply = "+CONTINUE";
  if (request.takes_new_id) reply += " " + stream_.history().id;
  if (request.member) reply += fmt::format(" {}", number(stream_.epoch_began_at()));
  feed.connection->write(reply + "\r\n");
  feed.sent = *request.offset;
  enter(feed, State::kOnline);
  send(feed);
}

void ReplicaFeeds::drop_if_stock_would_fail(ReplicaFeed& feed) {
  if (!feed.request.is_stock_replica()) return;
  const auto reason = stock_guard_.objection(feed.reads_backlog() ? std::optional(feed.sent) : std::nullopt);
  if (reason) drop(feed, *reason);
}

void ReplicaFeeds::send(ReplicaFeed& feed) {
  drop_if_stock_would_fail(feed);
  while (feed.online() && feed.sent != stream_.end()) {
    const std::string_view piece = stream_.backlog().read(feed.sent);
    const std::size_t taken = feed.connection->try_write(piece);
    feed.sent = after(feed.sent, taken);
    stats.bytes_out += taken;
    if (taken < piece.size()) return;
  }
}

void ReplicaFeeds::on_writable(ReplicaFeed& feed) {
  if (feed.online()) return send(feed);
  feed.last_heard = scheduler_.now();
  if (feed.state == State::kLoading && feed.request.copy_only) return drop(feed, "it has its copy");
  pace_copy();
}

void ReplicaFeeds::flush() {
  stock_guard_.observe();
  Backlog& backlog = stream_.backlog();
  const auto wanted = static_cast<std::size_t>(options_.backlog_bytes);
  ReplOffset keep_from = after(backlog.begin(), backlog.size() - std::min(backlog.size(), wanted));
  const Instant now = scheduler_.now();
  bool hold = false;
  for (ReplicaFeed& feed : feeds_) {
    send(feed);
    if (!feed.reads_backlog() || feed.request.copy_only) continue;
    hold |= guard_lag(feed, now);
    if (feed.reads_backlog()) keep_from = std::min(keep_from, feed.sent);
  }
  backlog.drop_before(also_needs(keep_from));

  if (hold && !hold_review_.pending()) hold_review_.after(kHoldReviewPeriod, [this] { flush(); });
  if (std::exchange(holds_writers_, hold) == hold) return;
  stats.write_holds += hold ? 1 : 0;
  hold_changed();
}

// Returns whether writers must wait for this replica.
bool ReplicaFeeds::guard_lag(ReplicaFeed& feed, Instant now) {
  using enum LagGuard::Verdict;
  const OutputLimit& limit = clients_.limits.replica;
  // What the backlog keeps anyway costs nothing.
  const auto raised = [&](std::int64_t bytes) {
    return static_cast<std::size_t>(bytes == 0 ? 0 : std::max(bytes, options_.backlog_bytes));
  };
  const bool has_cause_for_silence = feed.state == State::kLoading || awaits_more_copy(feed);
  const LagGuard::Verdict verdict =
      feed.lag_guard.judge({.end = stream_.end(),
                            .sent = feed.sent,
                            .heard = has_cause_for_silence ? now : feed.last_heard,
                            .has_loaded = feed.online() && (feed.acknowledged > ReplOffset{} || feed.request.old_sync)},
                           {raised(limit.hard_bytes), raised(limit.soft_bytes), limit.soft_time}, now);
  if (verdict == kOverHardLimit || verdict == kOverSoftLimit) {
    ++clients_.stats.output_limit_closes;
    backoff_.on_cut_off(feed.request.address, now);
    drop(feed, verdict == kOverHardLimit ? "it lags by more than client-output-buffer-limit"
                                         : "it has lagged by more than client-output-buffer-limit for too long");
  }
  // A standby may be far away, and must never set the pace here.
  return verdict == kHoldWriters && feed.request.standby.empty();
}

void ReplicaFeeds::start_copy_if_due() {
  // The last copy may end during a long script, whose half-done writes the next must not contain.
  if (copy_ || dispatcher_.busy()) return;
  const Instant now = scheduler_.now();
  std::vector<ReplicaFeed*> waiting;
  bool diskless = options_.diskless;
  bool due = false;
  for (ReplicaFeed& feed : feeds_) {
    if (feed.state == State::kAwaitingCopy) drop_if_stock_would_fail(feed);
    if (feed.state != State::kAwaitingCopy || !backoff_.may_copy(feed.request.address, now)) continue;
    waiting.push_back(&feed);
    diskless &= feed.request.takes_diskless;
    // The delay gathers replicas for one fork. A fleet's writes may be waiting for a member; a backup comes alone.
    due |= feed.request.member || feed.request.copy_only ||
           now - feed.state_since >= Seconds(options_.diskless_delay_seconds);
  }
  due |= options_.diskless_max_replicas > 0 && std::ssize(waiting) >= options_.diskless_max_replicas;
  if (waiting.empty() || (diskless && !due)) return;

  if (!stream_.active()) stream_.begin_recording();
  stream_.select_again();
  auto started = CopySender::start(copy_services_, diskless,
                                   {.on_bytes = [this](std::string_view bytes) { send_copy(bytes); },
                                    .on_done = [this, diskless](const Status& end) { end_copy(end, diskless); }});
  took_("fork", scheduler_.now() - now);
  if (started) copy_ = started.take();
  for (ReplicaFeed* feed : waiting) {
    if (!copy_) {
      feed->connection->write("-ERR BGSAVE failed, replication can't continue\r\n");
      drop(*feed, started.error().message);
      continue;
    }
    if (!feed->request.old_sync) {
      feed->connection->write(fmt::format("+FULLRESYNC {} {}\r\n", stream_.history().id, number(stream_.end())));
    }
    feed->sent = stream_.end();
    enter(*feed, State::kCopying);
  }
}

void ReplicaFeeds::send_copy(std::string_view bytes) {
  for (ReplicaFeed& feed : feeds_) {
    if (feed.state != State::kCopying) continue;
    feed.connection->write(bytes);
    feed.last_heard = scheduler_.now();
    feed.lag_guard.on_copy_sent(bytes.size());
    stats.bytes_out += bytes.size();
  }
  pace_copy();
}

void ReplicaFeeds::pace_copy() {
  const auto is_behind = [](const ReplicaFeed& feed) {
    return feed.state == State::kCopying && feed.connection->queued() >= kCopyWindowBytes;
  };
  if (copy_) copy_->set_paused(count(is_behind) > 0);
}

void ReplicaFeeds::end_copy(const Status& outcome, bool diskless) {
  copy_.reset();
  for (ReplicaFeed& feed : feeds_) {
    if (feed.state != State::kCopying) continue;
    if (!outcome) {
      drop(feed, outcome.error().message);
      continue;
    }
    enter(feed, diskless || feed.request.copy_only ? State::kLoading : State::kOnline);
    if (feed.connection->queued() == 0) on_writable(feed);
  }
  start_copy_if_due();
}

void ReplicaFeeds::tick(Instant now) {
  const bool keepalive_due = now >= next_keepalive_;
  if (keepalive_due) next_keepalive_ = now + Seconds(1);
  for (ReplicaFeed& feed : feeds_) {
    const bool awaits_bytes = feed.state == State::kAwaitingPermit || feed.state == State::kAwaitingCopy ||
                              (feed.state == State::kCopying && copy_ && !copy_->has_begun());
    if (!awaits_bytes) {
      check_health(feed, now);
    } else if (keepalive_due) {
      feed.connection->write("\n");
    }
  }
  backoff_.on_tick(stream_.end(), now);
  if (!feeds_.empty()) flush();
  start_copy_if_due();
}

void ReplicaFeeds::check_health(ReplicaFeed& feed, Instant now) {
  const bool may_be_silent = (feed.online() && feed.request.old_sync) || awaits_more_copy(feed);
  if (!may_be_silent && now - feed.last_heard > options_.timeout()) drop(feed, "silent for repl-timeout");
}

// The loop does not turn here, or clients would write more.
void ReplicaFeeds::drain(Instant deadline) {
  const auto push = [&](ReplicaFeed& feed) {
    net::Connection& connection = *feed.connection;
    if (!connection.flush()) return false;
    if (connection.queued() == 0 && feed.sent != stream_.end()) {
      const std::string_view piece = stream_.backlog().read(feed.sent);
      connection.write(piece);
      feed.sent = after(feed.sent, piece.size());
    }
    return feed.sent != stream_.end() || connection.queued() > 0 || connection.undelivered() > 0;
  };
  for (ReplicaFeed& feed : feeds_) drop_if_stock_would_fail(feed);
  for (bool more = true; more; more &= scheduler_.now() < deadline) {
    more = false;
    for (ReplicaFeed& feed : feeds_) more |= feed.online() && push(feed);
    if (more) scheduler_.sleep(Micros(200));
  }
}

}  // namespace redoubt::server
