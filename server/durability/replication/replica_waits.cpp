#include "server/durability/replication/replica_waits.h"

#include "server/data/keyspace/context.h"
#include "server/durability/persistence/storage.h"
#include "server/durability/replication/replication.h"
#include "server/engine/clients.h"

namespace redoubt::server {

ReplicaWaits::ReplicaWaits(Server& server, Replication& replication) : server_(server), replication_(replication) {
  replication.feeds().acknowledged.connect([this](const ReplicaFeed&, Argv) { on_acknowledged(); });
  // One request serves every client of a batch.
  server.output_hold().batch_ended.connect([this](const Batch&) {
    ReplicationStream& stream = replication_.stream();
    if (!std::exchange(must_ask_, false) || !stream.recording() || server_.keyspace().write_pauses > 0) return;
    asked_up_to_ = stream.write_ack_request();
  });
  replication.storage().replication.replicas_synced = [this](std::uint64_t offset) {
    const std::size_t synced =
        replication_.feeds().count([&](const ReplicaFeed& feed) { return feed.synced >= ReplOffset{offset}; });
    ask_replicas(ReplOffset{offset});
    return synced;
  };
}

void ReplicaWaits::wait(Call& call, std::int64_t wanted, Timeout timeout) {
  const ReplOffset offset = replication_.stream().last_write_of(call.client.id);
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
    server_.clients().find(id)->resume([](resp::Writer& reply) {
      reply.error("UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)");
    });
  }
}

std::int64_t ReplicaWaits::holders_of(ReplOffset offset) const {
  return static_cast<std::int64_t>(replication_.feeds().count(
      [&](const ReplicaFeed& feed) { return feed.online() && feed.acknowledged >= offset; }));
}

void ReplicaWaits::ask_replicas(ReplOffset offset) {
  if (offset <= asked_up_to_) return;
  must_ask_ = true;
  server_.output_hold().open_ticket();
}

void ReplicaWaits::on_acknowledged() {
  replication_.storage().on_replica_synced();
  for (auto next = waits_.begin(); next != waits_.end();) {
    const auto [id, wait] = *next++;
    const std::int64_t holders = holders_of(wait.offset);
    if (holders >= wait.wanted)
      server_.clients().find(id)->resume([&](resp::Writer& reply) { reply.integer(holders); });
  }
}

}  // namespace redoubt::server
