#include "server/features/pubsub/pubsub.h"

#include "server/data/keyspace/context.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/proxy_hooks.h"
#include "server/engine/registry.h"
#include "server/features/pubsub/commands.h"

namespace redoubt::server {

PubSub::PubSub(Registry& registry, KeyspaceContext& keyspace, Dispatcher& dispatcher, Clients& clients, Outbox& outbox)
    : outbox_(outbox) {
  add_pubsub_commands(registry.commands, *this);
  enabled = false;
  dispatcher.add_gate(GateOrder::kSubscriber, *this);
  clients.reset.connect([this](Client& client) {
    for (const Kind kind : {Kind::kChannel, Kind::kPattern, Kind::kShard}) {
      for (const std::string_view name : Names(subscriptions(client, kind))) remove(client, kind, name);
    }
  });
  keyspace.keys_leaving.connect([this](Db& db, const SlotMask* doomed) {
    if (doomed != nullptr && db.index() == 0)
      drop_shard_subscribers([&](Slot slot) { return (*doomed)[index_of(slot)]; });
  });
  registry.info.add("Stats", [this](InfoWriter& info) {
    info.field("pubsub_channels", audiences(Kind::kChannel).size());
    info.field("pubsub_patterns", audiences(Kind::kPattern).size());
    info.field("pubsubshard_channels", audiences(Kind::kShard).size());
  });
}

std::size_t PubSub::publish(std::string_view channel, std::string_view message, Source source) {
  const std::string_view plain[] = {"message", channel, message};
  std::size_t receivers = deliver(Kind::kChannel, channel, plain, source);
  for (const auto& [pattern, clients] : audiences(Kind::kPattern)) {
    const std::string_view matched[] = {"pmessage", pattern, channel, message};
    if (glob_match(pattern, channel)) receivers += deliver(Kind::kPattern, pattern, matched, source);
  }
  return receivers;
}

std::size_t PubSub::publish_to_shard(std::string_view channel, std::string_view message) {
  const std::string_view words[] = {"smessage", channel, message};
  return deliver(Kind::kShard, channel, words, Source::kClient);
}

void PubSub::subscribe(Client& client, Kind kind, std::string_view name, resp::Writer& reply) {
  if (subscribers_[&client][static_cast<int>(kind)].emplace(name).second) {
    audiences_[static_cast<int>(kind)][buffer::String(name)].emplace(client.id, &client);
    ++client.subscriptions;
    enabled = true;
  }
  confirm(client, kind, "subscribe", name, reply);
}

void PubSub::unsubscribe(Client& client, Kind kind, std::optional<std::string_view> name, resp::Writer& reply) {
  if (name) remove(client, kind, *name);
  confirm(client, kind, "unsubscribe", name, reply);
}

void PubSub::drop_shard_subscribers(FunctionRef<bool(Slot)> leaving) {
  for (const auto& audience : Audiences(audiences(Kind::kShard))) {
    if (!leaving(slot_of(audience.first))) continue;
    for (const auto& subscriber : audience.second) {
      Client* client = subscriber.second;
      client->push([&](resp::Writer& out) { unsubscribe(*client, Kind::kShard, audience.first, out); });
    }
  }
}

const PubSub::Names& PubSub::subscriptions(const Client& client, Kind kind) const {
  static const Names kNone;
  const auto found = subscribers_.find(&client);
  return found == subscribers_.end() ? kNone : found->second[static_cast<int>(kind)];
}

Verdict PubSub::admit(const Request& request) {
  if (request.client.subscriptions == 0 || request.client.protocol() == resp::Protocol::kResp3) return Verdict::admit();
  const std::string_view name = request.command.name;
  // A proxy keeps this rule for its client, and has requests of its own to make.
  if (request.client.is_proxied() || resp::is_allowed_while_subscribed(name)) return Verdict::admit();
  return Verdict::refuse(resp::not_while_subscribed(name));
}

bool PubSub::remove(Client& client, Kind kind, std::string_view name) {
  Audiences& all = audiences_[static_cast<int>(kind)];
  const auto audience = all.find(name);
  if (audience == all.end() || audience->second.erase(client.id) == 0) return false;
  subscribers_.at(&client)[static_cast<int>(kind)].erase(audience->first);
  if (audience->second.empty()) all.erase(audience);
  if (--client.subscriptions == 0) subscribers_.erase(&client);
  enabled = !subscribers_.empty();
  return true;
}

void PubSub::confirm(Client& client, Kind kind, std::string_view verb, std::optional<std::string_view> name,
                     resp::Writer& reply) {
  constexpr std::string_view kPrefixes[] = {"", "p", "s"};
  const std::size_t sharded = subscriptions(client, Kind::kShard).size();
  reply.push(3);
  reply.bulk(fmt::format("{}{}", kPrefixes[static_cast<int>(kind)], verb));
  reply.bulk_or_null(name);
  reply.integer(static_cast<std::int64_t>(kind == Kind::kShard ? sharded : client.subscriptions - sharded));
}

std::size_t PubSub::deliver(Kind kind, std::string_view name, Argv message, Source source) {
  const auto audience = audiences(kind).find(name);
  if (audience == audiences(kind).end()) return 0;
  for (const auto& [id, client] : audience->second) {
    if (source == Source::kKeyspace && client->is_proxied()) client->proxy->before_notification();
    client->push([&](resp::Writer& out) {
      out.push(message.size());
      for (const std::string_view word : message) out.bulk(word);
    });
  }
  return audience->second.size();
}

}  // namespace redoubt::server
