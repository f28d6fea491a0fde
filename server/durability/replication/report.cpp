// ROLE and INFO replication, in the words that Redis's clients and sentinels parse.
#include "server/durability/replication/manual_failover.h"
#include "server/durability/replication/replication.h"
#include "server/engine/info.h"

namespace redoubt::server {
namespace {

std::string_view name_of(ReplicaFeed::State state) {
  if (state == ReplicaFeed::State::kAwaitingCopy) return "wait_bgsave";
  return state == ReplicaFeed::State::kOnline ? "online" : "send_bulk";
}

std::string_view name_of(PrimaryLink::State state) {
  switch (state) {
    case PrimaryLink::State::kWaiting:
      return "connect";
    case PrimaryLink::State::kConnecting:
      return "connecting";
    case PrimaryLink::State::kGreeting:
    case PrimaryLink::State::kAsking:
      return "handshake";
    case PrimaryLink::State::kAwaitingCopy:
    case PrimaryLink::State::kCopying:
      return "sync";
    case PrimaryLink::State::kStreaming:
      break;
  }
  return "connected";
}

// A node with no role passes for a replica of nobody, so that no client takes it for a primary.
net::Address primary_of(const PrimaryLink* link) {
  return link != nullptr ? link->target().address : net::Address{"?"};
}

}  // namespace

std::int64_t Replication::seconds_since(Instant then) const {
  return std::chrono::floor<Seconds>(clock_.now() - then).count();
}

void Replication::write_role(resp::Writer& reply) const {
  const auto end = static_cast<std::int64_t>(number(stream_.end()));
  reply.array(primary_ ? 3 : 5);
  if (!primary_) {
    const net::Address primary = primary_of(link_.get());
    reply.bulk("slave");
    reply.bulk(primary.host);
    reply.integer(primary.port);
    reply.bulk(link_ ? name_of(link_->state()) : "none");
    reply.integer(link_ && link_->up() ? end : -1);
    return;
  }
  reply.bulk("master");
  reply.integer(end);
  reply.array(feeds_.count([](const ReplicaFeed& feed) { return feed.online(); }));
  feeds_.for_each([&](const ReplicaFeed& feed) {
    if (!feed.online()) return;
    const net::Address& address = feed.request.address;
    reply.bulks({address.host, std::to_string(address.port), std::to_string(number(feed.acknowledged))});
  });
}

void Replication::write_link_info(InfoWriter& info) const {
  const net::Address primary = primary_of(link_.get());
  const bool up = link_ && link_->up();
  const bool copying = link_ && name_of(link_->state()) == "sync";
  info.field("master_host", primary.host);
  info.field("master_port", primary.port);
  info.field("master_link_status", up ? "up" : "down");
  info.field("master_last_io_seconds_ago", up ? seconds_since(link_->last_heard()) : -1);
  info.field("master_sync_in_progress", copying);
  info.field("slave_read_repl_offset", number(stream_.end()) + (up ? link_->unapplied_bytes() : 0));
  info.field("slave_repl_offset", number(stream_.end()));
  if (const CopyReceiver* copy = copying ? link_->copy() : nullptr) {
    info.field("master_sync_total_bytes", copy->total());
    info.field("master_sync_read_bytes", copy->received());
    info.field("master_sync_last_io_seconds_ago", seconds_since(link_->last_heard()));
  }
  if (!up) {
    info.field("master_link_down_since_seconds",
               link_ && link_->down_since() ? seconds_since(*link_->down_since()) : -1);
    if (link_ && !link_->last_error().empty()) info.field("master_link_error", link_->last_error());
  }
  const bool hides = hides_from_sentinels || (managed_ && !link_);
  info.field("slave_priority", hides ? 0 : options.priority);
  info.field("slave_read_only", options.read_only || managed_);
  info.field("replica_announced", options.announced && !hides);
}

void Replication::write_info(InfoWriter& info) const {
  info.field("role", primary_ ? "master" : "slave");
  if (!primary_) write_link_info(info);
  info.field("connected_slaves", feeds_.count([](const ReplicaFeed&) { return true; }));
  if (options.min_replicas > 0 && options.min_replicas_lag_seconds > 0) {
    info.field("min_slaves_good_slaves", good_replicas());
  }
  std::size_t index = 0;
  feeds_.for_each([&](const ReplicaFeed& feed) {
    info.field(fmt::format("slave{}", index++),
               fmt::format("ip={},port={},state={},offset={},lag={}", feed.request.address.host,
                           feed.request.address.port, name_of(feed.state), number(feed.acknowledged),
                           feed.online() ? seconds_since(feed.last_heard) : 0));
  });
  index = 0;
  feeds_.for_each([&](const ReplicaFeed& feed) {
    if (feed.request.standby.empty()) return;
    info.field(fmt::format("standby{}", index++),
               fmt::format("group={},addr={},state={},lag_bytes={},silent_seconds={}", feed.request.standby,
                           to_string(feed.request.address), name_of(feed.state),
                           bytes_between(std::min(feed.acknowledged, stream_.end()), stream_.end()),
                           feed.online() ? seconds_since(feed.last_heard) : 0));
  });
  const History& history = stream_.history();
  const bool branched = !history.previous_id.empty();
  info.field("master_failover_state", failover_->state_name());
  info.field("master_replid", history.id);
  info.field("master_replid2", branched ? history.previous_id : std::string(topology::kIdDigits, '0'));
  info.field("master_repl_offset", number(stream_.end()));
  info.field("second_repl_offset", branched ? static_cast<std::int64_t>(number(history.branched_at)) + 1 : -1);
  info.field("repl_backlog_active", stream_.active());
  info.field("repl_backlog_size", options.backlog_bytes);
  info.field("repl_backlog_first_byte_offset", stream_.active() ? number(stream_.backlog().begin()) + 1 : 0);
  info.field("repl_backlog_histlen", stream_.backlog().size());
}

}  // namespace redoubt::server
