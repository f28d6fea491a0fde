#include "server/durability/replication/replica_waits.h"

#include "server/data/keyspace/context.h"
#include "server/durability/persistence/storage.h"
#include "server/durability/replication/replica_feeds.h"
#include "server/engine/clients.h"
#include "server/engine/output_hold.h"

namespace redoubt::server {

ReplicaWaits::ReplicaWaits(const KeyspaceContext& keyspace, const Clients& clients, OutputHold& output_hold,
                           Storage& storage, ReplicationStream& stream, ReplicaFeeds& feeds)
    : clients_(clients), output_hold_(output_hold), storage_(storage), stream_(stream), feeds_(feeds) {
  feeds.acknowledged.connect([this](const ReplicaFeed&, Argv) { on_acknowledged(); });
  // One request serves every client of a batch.
  output_hold.batch_ended.connect([this, &keyspace](const Batch&) {
    if (!std::exchange(must_ask_, false) || !stream_.recording() || keyspace.write_pauses > 0) return;
    asked_up_to_ = stream_.write_ack_request();
  });
  storage.hooks().replicas_synced = [this](std::uint64_t offset) {
    const std::size_t synced = feeds_.count([&](const ReplicaFeed& feed) { return feed.synced >= ReplOffset{offset}; });
    ask_replicas(ReplOffset{offset});
    return synced;
  };
}

void ReplicaWaits::wait(Call& call, std::int64_t wanted, Timeout timeout) {
  const ReplOffset offset = stream_.last_write_of(call.client.id);
  const std::int64_t holders = holders_of(offset);
  if (holders >= wanted || !call.may_block()) return call.reply.integer(holders);
  waits_[call.client.id] = {offset, wanted};
  call.client.suspend({.timeout = timeout,
                       .on_timeout = [this, offset](resp::Writer& reply) { reply.integer(holders_of(offset)); },
                       .on_end = [this, id = call.client.id] { waits_.erase(id); }});
  ask_replicas(offset);
}

void ReplicaWaits::fail_all() {
  asked_up_to_ = {};
  for (const auto& [id, wait] : std::exchange(waits_, {})) {
    clients_.find(id)->resume([](resp::Writer& reply) {
      reply.error("UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)");
    });
  }
}

std::int64_t ReplicaWaits::holders_of(ReplOffset offset) const {
  return static_cast<std::int64_t>(
      feeds_.count([&](const ReplicaFeed& feed) { return feed.online() && feed.acknowledged >= offset; }));
}

void ReplicaWaits::ask_replicas(ReplOffset offset) {
  if (offset <= asked_up_to_) return;
  must_ask_ = true;
  output_hold_.open_ticket();
}

void ReplicaWaits::on_acknowledged() {
  storage_.on_replica_synced();
  for (auto next = waits_.begin(); next != waits_.end();) {
    const auto [id, wait] = *next++;
    const std::int64_t holders = holders_of(wait.offset);
    if (holders >= wait.wanted) clients_.find(id)->resume([&](resp::Writer& reply) { reply.integer(holders); });
  }
}

}  // namespace redoubt::server
